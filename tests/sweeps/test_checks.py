"""Checks of an encoder run in jobs, and the store keeps what they found apart from its results."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.commands import ROOT
from untrained.encoders.adapters.foreign import as_encoder
from untrained.errors import CellsFailed
from untrained.sweeps.checks import Check
from untrained.sweeps.hydra.embedded import Runner, single_config


class Counts:
    """It has no version, and a variable changes it."""

    def encode(self, texts):
        letters = os.environ.get("LETTERS", "ae")
        return np.array([[text.count(letter) for letter in letters] for text in texts], float)


class Noting(Check):
    name = "noting"

    def run(self, encoder, tasks, protocol):
        with Path(os.environ["CALLS"]).open("a") as calls:
            calls.write(".")
        if os.environ.get("FAILS_ON") == tasks[0].name:
            raise OSError("it broke")
        return {"vector": encoder.encode(["a bee"])[0].tolist(), "task": tasks[0].name}


class Timing(Noting):
    name, is_timing = "timing", True


@pytest.fixture
def check(tmp_path, monkeypatch):
    """What it found on CR and on MR, and how often it has run in all."""
    monkeypatch.setenv("CALLS", str(calls := tmp_path / "calls"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    keys = ["encoder=custom", f"encoder._target_={__name__}.Counts", "tasks=[CR,MR]"]
    config = single_config([*keys, "data.rows=100", "protocol=converged"])

    def run(*overrides, kind=Noting, **changes):
        runner = Runner(overrides, tmp_path)
        (request,) = runner.planner.requests(config)
        requests = [replace(request, tasks=[task], **changes) for task in request.tasks]
        found = runner.checker.run(kind, requests, "test")
        assert [one["task"] for one in found] == ["demo/CR", "demo/MR"]
        return found[0]["vector"], len(calls.read_text())

    return run


def test_a_check_is_made_once_until_the_encoder_changes(check, tmp_path, monkeypatch):
    assert check() == check() == ([1, 2], 2)
    assert not (tmp_path / "results").exists() and not (tmp_path / "mlflow.db").exists()
    min(tmp_path.glob("checks/*.json")).write_text("{")
    assert check() == ([1, 2], 3)
    monkeypatch.setenv("LETTERS", "ea")
    assert check() == ([2, 1], 5)


def test_after_a_failure_only_the_rest_is_checked(check, monkeypatch):
    monkeypatch.setenv("FAILS_ON", "demo/MR")
    with pytest.raises(CellsFailed, match=r"noting failed on .*demo/MR: .*it broke"):
        check()
    monkeypatch.delenv("FAILS_ON")
    assert check() == ([1, 2], 3)


def test_only_a_timing_is_made_again_on_another_machine(check, monkeypatch):
    assert [check()[1], check(kind=Timing)[1]] == [2, 4]
    monkeypatch.setattr("socket.gethostname", lambda: "another")
    assert [check()[1], check(kind=Timing)[1]] == [4, 6]


def test_an_object_is_checked_here_and_not_kept(check, tmp_path):
    assert check(encoders=[as_encoder(Counts())]) == ([1, 2], 2)
    assert not (tmp_path / "checks").exists()


@pytest.mark.slow
def test_workers_make_checks_too(check):
    assert check("launcher=local") == check() == ([1, 2], 2)
