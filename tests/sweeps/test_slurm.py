"""Sweeps on a real SLURM with two nodes, started here on loopback."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.commands import finish
from tests.sweeps.cluster import Cluster, slurm
from tests.sweeps.planted import BEARER, KEY, PASSWORD, leaks, plant
from untrained.cli import main
from untrained.sweeps.choices import config_folder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd"])) or os.geteuid() != 0:
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    cluster = Cluster(tmp_path_factory.mktemp("slurm"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(cluster.config))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(autouse=True)
def on_slurm(sweep):
    sweep.keys = ["launcher=slurm", "launcher.cpus=1", "launcher.memory_gb=3"]
    yield
    slurm("scancel", "--me", "--signal=KILL")


@pytest.fixture
def limit(cluster):
    if not cluster.has_accounting:
        pytest.skip("needs Debian's slurmdbd, mariadb-server-core and mariadb-client-core")
    yield cluster.limit_submitted_jobs
    cluster.limit_submitted_jobs(-1)


def setup_lines(*lines):
    quoted = ",".join(f"'{line}'" for line in lines)
    return f"hydra.launcher.setup=[{quoted}]"


def test_arrays_run_on_two_nodes_with_the_config_that_they_were_submitted_with(sweep, tmp_path):
    conf = shutil.copytree(config_folder(), tmp_path / "conf")
    sweep.store = sweep.store_at(tmp_path / "mes résultats?")
    sweep.keys += ["launcher.array_size=2", "launcher.gpus=2", "launcher.partition=main"]
    sweep.keys += [setup_lines(f"echo $SLURMD_NODENAME >> {tmp_path}/nodes")]
    sweep.keys += ["--config-path", str(conf)]
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")  # accepts jobs, starts none
    try:
        driver = sweep.start()
        output = "".join(driver.stdout.readline() for _ in range(4))
        assert output.count("Submitted") == 2 and "3 pending" in output
        assert slurm("squeue", "-h", "-r", "-o", "%b").count("gpu:2") == 3
        shutil.rmtree(conf)
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")
    finish(driver)
    assert set((tmp_path / "nodes").read_text().split()) == {"one", "two"}
    sweep.check()


def test_a_driver_inside_an_allocation_and_under_a_limit(sweep, limit):
    limit(3)  # of which the driver takes one
    command = ["srun", "--mem-per-cpu=2G", "--cpu-bind=none", sys.executable, "-m", "untrained"]
    driver = subprocess.Popen(
        [*command, "run", *sweep.arguments], stdout=-1, stderr=subprocess.STDOUT, text=True
    )
    assert "AssocMaxSubmitJobLimit" in finish(driver)
    sweep.check()


def test_the_papers_number_of_jobs_gets_through_a_limit_of_50(sweep, limit, tmp_path, monkeypatch):
    """The paper's first sweep has 361 jobs. These stand-ins note their number and end."""
    limit(50)
    note = "echo $(($(echo $SLURM_JOB_NAME | cut -d. -f3) + SLURM_ARRAY_TASK_ID))"
    sweep.keys = ["launcher=slurm", "launcher.cpus=1", "hydra.launcher.mem_per_cpu=100M"]
    sweep.keys += ["seed=range(361)", "tasks=CR", setup_lines(f"{note} >> {tmp_path}/ran", "exit")]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite://nowhere")  # 361 failed runs take long
    assert sweep.run_here() == 1
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(361))


def test_a_job_is_requeued_by_hand_and_at_its_time_limit(sweep):
    sweep.keys += ["launcher.minutes=5", "seed=1"]
    driver, worker, job = sweep.start_and_hold()
    (first,) = sweep.store.results()
    slurm("scontrol", "requeue", job)
    assert sweep.held(2, driver)[0].pid != worker.pid
    slurm("scancel", "--signal=USR2", job)  # SLURM's warning; a real limit would take a minute
    assert sweep.held(3, driver)[1] == job
    sweep.gate.unlink()
    finish(driver)
    assert sweep.store.read(first.cell.id).finished == first.finished
    sweep.keys = []
    sweep.finish_and_check()


def test_a_new_driver_follows_a_killed_ones_jobs_until_they_are_cancelled(sweep):
    sweep.keys += ["seed=1"]
    killed, _, job = sweep.start_and_hold()
    killed.kill()
    driver = sweep.start(env={"SQUEUE_STATES": "pending"})
    assert "1 already queued, 0 to run" in driver.stdout.readline()
    slurm("scancel", "--signal=KILL", job)
    output = finish(driver, code=1)
    assert "cancelled" in output and "Submitted" not in output
    sweep.keys = []
    sweep.finish_and_check()


def test_jobs_get_secrets_that_no_script_pickle_or_log_holds(sweep, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("COPIED_TOKEN", BEARER)
    checked = "printenv SET_PASSWORD | grep -q ^planted || exit"
    keys = [*plant(monkeypatch), *sweep.keys, "tasks=CR", "data.rows=100", "protocol=converged"]
    keys += [f"+hydra.job.env_set.API_KEY={KEY}", "hydra.job.env_copy=[COPIED_TOKEN]"]
    keys += [setup_lines(f"export SET_PASSWORD={PASSWORD}", checked)]
    assert main(["run", *keys, f"store={sweep.store.folder}"]) == 0
    assert len(list(sweep.store.results())) == 1
    assert {".pkl", ".sh", ".out"} <= {path.suffix for path in tmp_path.glob("**/slurm/*")}
    assert not leaks(tmp_path, *capsys.readouterr())


def test_a_refused_submission_is_explained(sweep, capsys):
    sweep.keys += ["launcher.partition=absent"]
    assert sweep.run_here() == 1
    assert "invalid partition" in capsys.readouterr().err.lower()
