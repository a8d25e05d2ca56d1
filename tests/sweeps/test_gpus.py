"""Jobs on a GPU: a pretend one, which computes on the CPU."""

import subprocess
import sys

import psutil
import pytest
import torch

import untrained
from tests.commands import finish
from tests.gpu.pretend import environment
from tests.sweeps.sweeps import outcomes
from untrained.encoders.adapters.projected import Projected
from untrained.errors import UntrainedError
from untrained.evaluation import loop
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.loop import Loop, Machine
from untrained.evaluation.memory import GB, Workspace
from untrained.evaluation.trial import Scores, Trial
from untrained.io.files import cache_folder
from untrained.probes.protocol import Protocol
from untrained.tasks.sources import DemoData, find_tasks

CUDA, CPU = torch.device("cuda"), torch.device("cpu")


def is_held():
    """Whether another process would have to wait for the GPU."""
    script = "import sys, filelock; filelock.FileLock(sys.argv[1]).acquire(timeout=0)"
    locks = cache_folder("gpus").glob("*0.lock")  # some versions of filelock remove a free one
    return any(subprocess.call([sys.executable, "-c", script, lock], stderr=-3) for lock in locks)


@pytest.mark.parametrize(
    ("device", "probe_device", "held"),
    [("cuda", "cpu", False), ("cuda", "cuda", True), ("cpu", "cuda", True)],
)
def test_a_gpu_is_held_for_encoding_and_for_classifiers_that_use_it(
    device, probe_device, held, pretend_gpu, demo_vectors
):
    card, seen = pretend_gpu(gigabytes=0.1), {}

    class Watched(untrained.BOREP):
        def prepare(self, training, everything):
            seen["encoding"] = is_held()

    class Watching(Builtin):
        def score(self, trial, rows, features):
            seen["scoring"] = is_held(), features.vectors.device.type
            seen["bytes"] = card.live
            return Scores()

    encoder = Watched(demo_vectors, dim=20_000, device=device)
    trial = Trial(encoder, find_tasks("CR", DemoData(rows=100))[0].read(), Protocol(), 0)
    Loop(Watching(), Machine(device, probe_device), lambda *_: None).run([trial])
    assert (seen["encoding"], seen["scoring"]) == (True, (held, probe_device))
    assert held or seen["bytes"] < encoder.memory([])[0] / 10  # large weights leave the card
    assert not is_held()


def test_a_jobs_variants_train_together_on_a_gpu_and_score_as_they_do_alone(
    pretend_gpu, demo_vectors, monkeypatch
):
    pretend_gpu()
    sizes, real = [], loop.side_by_side
    monkeypatch.setattr(loop, "side_by_side", lambda calls: sizes.append(len(calls)) or real(calls))
    task = find_tasks("TREC", DemoData(rows=100))[0].read()
    # They write their features into one matrix, in turn.
    variants = [
        Projected(untrained.BOREP(demo_vectors, dim=8, device="cuda", **own), dim=6)
        for own in ({"pooling": "mean"}, {"pooling": "max"})
    ]
    brief = Protocol(kfold=2, optim="adam,lr=0.3", max_epoch=1)
    trials = [Trial(one, task, brief, 0) for one in variants]
    together, alone, machine = {}, {}, Machine("cuda", "cuda")
    Loop(Builtin(), machine, together.__setitem__).run(trials)
    for trial in trials:
        Loop(Builtin(), machine, alone.__setitem__).run([trial])
    assert sizes == [2]
    first, second = (together[trial].metrics for trial in trials)
    assert first != second and [first, second] == [alone[trial].metrics for trial in trials]


def test_features_too_large_for_the_card_go_to_the_host_within_memory_gb(pretend_gpu):
    pretend_gpu(gigabytes=0.001)
    space = Workspace(CUDA, 0, limit_gb=0.602)
    first, second, third = (space.allocate(rows, 250) for rows in (800, 1000, 1000))
    assert [tensor.device.type for tensor in (first, second, third)] == ["cuda", "cpu", "cpu"]
    mapped = {part.path for part in psutil.Process().memory_maps()}
    assert sum("spill" in path for path in mapped) == 1
    with pytest.raises(UntrainedError, match=r"about 2\.6 GB on cpu .* only 1\.0 GB"):
        Workspace(CUDA, 0, limit_gb=1, probe_device=CPU, scoring=2 * GB)


@pytest.mark.slow
def test_workers_that_share_a_gpu_give_the_cpus_scores(sweep, tmp_path):
    sweep.keys = ["launcher=local", "launcher.workers=2", "device=cuda", "probe_device=cpu"]
    log = tmp_path / "users"
    driver = sweep.start(env=environment(gpus=1, log=log))
    finish(driver)
    assert outcomes(sweep.store.results()) == sweep.undisturbed
    assert {result.provenance["device"] for result in sweep.store.results()} == {"cuda"}
    users = dict(line.split() for line in log.read_text().splitlines())
    users.pop(str(driver.pid), None)
    assert list(users.values()) == ["0", "0"]
