"""What a dry run says about time, memory, SLURM and the data."""

import re

import pytest
import torch

from untrained.cli import main
from untrained.evaluation.memory import GB, Workspace, host_bytes
from untrained.results.store import Result
from untrained.results.table import results_table, write_export
from untrained.sweeps.hydra.embedded import configs
from untrained.sweeps.plan import Planner

SMALL = ["data.rows=100", "protocol.kfold=2", "tasks=CR", "encoder=borep"]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    """At width 64, a pass of BOREP over CR took an hour, and each fit six minutes."""
    works = Planner().plan(configs([*SMALL, "dim=64", "seed=0", "pooling=max,mean"], 9))
    metrics = [{"name": "accuracy", "dev": 1.0, "test": 1.0}]
    results = [
        Result(work.cell, metrics, seconds={"encoding": encoding, "scoring": 360.0})
        for work, encoding in zip(works, (3600.0, 1.0), strict=True)
    ]
    write_export(results_table(results), path := tmp_path_factory.mktemp("known") / "r.csv")
    return f"known={path}"


@pytest.fixture
def dry_run(tmp_path, capsys):
    def printed(*keys):
        assert main(["run", "--dry-run", f"store={tmp_path}", *SMALL, *keys]) == 0
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # Two passes, and three fits on each.
        ("dim=64 seed=1,2 pooling=max,mean,min", "2.6 hours of jobs, and 1.3 hours for the long"),
        ("dim=256 seed=1", "about 4.4 hours of jobs, at"),
        ("dim=64 seed=1 tasks=[CR,MR]", r"only 1 of the 2 .* 1.1 hours .* for borep on demo/MR\."),
        ("dim=1024", "Time: unknown"),
        ("dim=64 encoder=esn", "Time: unknown"),
    ],
)
def test_hours_follow_from_earlier_times(dry_run, known, keys, expected):
    assert re.search(expected, dry_run(known, *keys.split()))


def test_the_largest_job_and_the_generated_data_are_named(dry_run):
    printed = dry_run("encoder=borep,randlstm", "dim=64,24576")
    # Two directions of 4 x 12,288 x 12,288 recurrent weights, of four bytes.
    size = re.search(r"about ([\d.]+) GB for the largest job, randlstm 24576 on demo/CR", printed)
    assert 4.8 < float(size[1]) < 2 * 4.8
    assert "Data: generated" in printed and "SLURM" not in printed


def test_a_job_with_that_memory_keeps_its_features_in_it(monkeypatch):
    monkeypatch.setattr(Workspace, "_on_disk", lambda *_: None)
    cpu, limit = torch.device("cpu"), host_bytes(GB, 4e6) / GB
    assert Workspace(cpu, GB, limit + 1e-6).allocate(1000, 1000) is not None
    assert Workspace(cpu, GB, limit - 1e-4).allocate(1000, 1000) is None


def test_under_slurm_it_shows_the_request(dry_run):
    keys = "launcher=slurm launcher.gpus=1 launcher.memory_gb=8 hydra.launcher.qos=long"
    (line,) = re.findall("SLURM: .*", dry_run(*keys.split()))
    expected = {"--qos=long", "--cpus-per-task=4", "--mem=8G", "--time=240", "--gres=gpu:1"}
    assert set(re.findall(r"--[^ ,]+", line)) == expected
