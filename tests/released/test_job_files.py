"""A job that version 0.1.0 left in a queue still computes the cells that it was planned for."""

import json
import shutil

from untrained.results.store import Store
from untrained.sweeps.job import run_job
from untrained.sweeps.jobfile import JobFile
from untrained.tasks.demo import demo_data_folder


def test_a_queued_job_gives_the_same_cells_and_scores(users_folder, tmp_path):
    released = Store(users_folder / "store")
    sweep = min(released.folder.glob("sweeps/*"))
    job = JobFile(shutil.copytree(sweep, tmp_path / "sweeps" / sweep.name) / "jobs" / "4.json")
    content = json.loads(job.path.read_text())
    for entry in content["cells"]:  # the demo's files lie in another cache here
        entry["task"]["location"]["root"] = str(demo_data_folder(entry["config"]["data"]["rows"]))
    job.path.write_text(json.dumps(content))
    assert run_job(job) == {}
    assert [cell.setup.encoder for cell in job.cells()] == ["borep"] * 2
    for cell in job.cells():
        assert job.store.read(cell.id).predictions == released.read(cell.id).predictions
