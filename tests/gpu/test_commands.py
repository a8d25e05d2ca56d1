"""A sweep and an audit, from the command line to the store, on a GPU and on the CPU."""

import pytest

from untrained.cli import main
from untrained.results.store import Store

pytestmark = [pytest.mark.gpu, pytest.mark.slow]
QUICK = ["data=demo", "data.rows=100", "dim=16", "protocol.kfold=2", "launcher=serial"]


@pytest.fixture(autouse=True)
def needs_mlflow():
    pytest.importorskip("mlflow")  # which `make gpu-bundle` leaves out


def assert_alike(cpu, gpu):
    """The same cells, with the same scores but for rounding."""
    expected, found = (
        # An audit's timings have no metrics, and are kept for each device.
        {result.cell.id: result for result in Store(store).results() if result.metrics}
        for store in (cpu, gpu)
    )
    assert found.keys() == expected.keys()
    assert {result.provenance["device"] for result in expected.values()} == {"cpu"}
    assert {result.provenance["device"] for result in found.values()} == {"cuda"}
    for cell, result in found.items():
        for metric, wanted in zip(result.metrics, expected[cell].metrics, strict=True):
            assert metric == pytest.approx(wanted, abs=0.1)


def sweep(store, *keys):
    assert not main(["run", "-m", *QUICK, "pooling=mean,max", f"store={store}", *keys])
    return store


def test_a_sweep_gives_the_cpus_scores(tmp_path):
    grid = ["encoder=borep,randlstm", "tasks=[CR,MRPC,SICK-E]", "protocol.max_epoch=4"]
    expected = sweep(tmp_path / "expected", *grid, "device=cpu")
    for place in ("cpu", "cuda"):
        found = sweep(tmp_path / place, *grid, "device=cuda", f"probe_device={place}")
        assert_alike(expected, found)


@pytest.mark.gpu(capability=(9, 0))
def test_a_jobs_variants_share_the_triton_kernels_launches(tmp_path, monkeypatch):
    trainer = pytest.importorskip("untrained.probes.cuda.trainer")
    shared = []

    def counting(orders, train_together=trainer.train_together):
        shared.append(len(orders))
        return train_together(orders)

    monkeypatch.setattr(trainer, "train_together", counting)
    grid = ["encoder=borep", "tasks=[SST2]", "protocol.max_epoch=0", "protocol.epoch_size=2"]
    found = sweep(tmp_path / "cuda", *grid, "device=cuda", "probe_device=cuda")
    assert_alike(sweep(tmp_path / "cpu", *grid, "device=cpu"), found)
    assert shared[-1] == 2


def test_an_audit_gives_the_cpus_scores(tmp_path):
    for device in ("cpu", "cuda"):
        keys = ["encoder=randlstm", "dim=16", f"device={device}", f"probe_device={device}"]
        options = [
            "--tasks",
            "SICK-E",
            "--data",
            "demo",
            "--baselines",
            "borep",
            "--quick",
        ]
        places = ["--store", str(tmp_path / device), "--out", str(tmp_path / f"{device}-audit")]
        assert not main(["audit", *keys, "data.rows=100", *options, *places])
    assert_alike(tmp_path / "cpu", tmp_path / "cuda")
