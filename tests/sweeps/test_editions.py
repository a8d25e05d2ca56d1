"""A stored score is never reused for an encoder that has changed, and one pass serves all seeds."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.endpoint import endpoint_fixture, hashed_words  # noqa: F401
from tests.texts import sentences
from untrained.cli import main
from untrained.results.store import Store

FROM_A_FILE = ["encoder=custom", f"encoder._target_={__name__}.FromAFile"]


class FromAFile:
    """No hash sees the number of characters that it reads."""

    seen = 0

    def __init__(self):
        self.most = json.loads(Path("most.json").read_text())

    def encode(self, texts):
        FromAFile.seen += len(texts)
        return [[text[: self.most].count(word) for word in ("yes", "no", "a")] for text in texts]


class Versioned(FromAFile):
    def version(self):
        return self.most


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a sweep on a table whose texts end in their label, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    labels = ["yes", "no"] * 50
    texts = [f"{text} {label * 3}" for text, label in zip(sentences(100), labels, strict=True)]
    splits = ["train"] * 40 + ["dev"] * 10 + ["test"] * 50
    pd.DataFrame({"text": texts, "label": labels, "split": splits}).to_csv("task.csv", index=False)
    Path("most.json").write_text("1000")

    def run(*keys):
        assert main(["run", "tasks=task.csv", "store=store", *keys]) == 0
        return capsys.readouterr().out

    return run


def scores():
    """By edition and seed."""
    return {
        (one.cell.setup.settings.get("edition", 1), one.cell.setup.seed): one.metrics[0]["test"]
        for one in Store("store").results()
        if one.metrics
    }


def test_a_changed_encoder_is_scored_again_and_its_earlier_results_are_kept(run):
    run(*FROM_A_FILE)
    assert "1 done" in run(*FROM_A_FILE)
    Path("most.json").write_text("20")
    assert "0 done" in run(*FROM_A_FILE, "seed=1")  # even a new seed does not join the old results
    assert "1 done" in run(*FROM_A_FILE, "seed=1,10")
    Path("most.json").write_text("1000")
    assert "1 done" in run(*FROM_A_FILE)
    found = scores()
    assert found.keys() == {(1, 10), (2, 1), (2, 10)} and found[1, 10] == 100 > 70 > found[2, 10]


def test_a_report_does_not_choose_the_better_edition_on_dev(run):
    run(*FROM_A_FILE)
    Path("most.json").write_text("20")
    run(*FROM_A_FILE)
    assert main(["report", "--store", "store", "--out", "report"]) == 0
    shown = Path("report/index.html").read_text()
    assert "edition=2" in shown and "dev scores of 2 settings" not in shown


@pytest.mark.parametrize(
    ("most", "is_moved", "edition"), [(1000, False, 1), (20, False, 2), (1000, True, 1)]
)
def test_a_new_task_joins_the_earlier_ones_only_for_the_same_encoder(run, most, is_moved, edition):
    run(*FROM_A_FILE)
    pd.read_csv("task.csv")[2:].to_csv("new.csv", index=False)
    Path("most.json").write_text(str(most))
    if is_moved:
        Path("task.csv").unlink()
    assert main(["run", "tasks=new.csv", "store=store", *FROM_A_FILE]) == 0
    editions = {
        one.cell.task: one.cell.setup.settings.get("edition", 1) for one in Store("store").results()
    }
    assert editions == {"task": 1, "new": edition}


def test_a_result_without_a_witness_is_not_trusted(run):
    run(*FROM_A_FILE)
    (result,) = Store("store").results()
    Store("store").write(replace(result, details={}))
    assert "0 done" in run(*FROM_A_FILE)


def test_a_version_is_taken_at_its_word(run):
    run(*FROM_A_FILE, "encoder.version=1")
    Path("most.json").write_text("20")
    assert "1 done" in run(*FROM_A_FILE, "encoder.version=1")


def test_a_new_version_is_seen_in_the_same_process(run):
    keys = ["encoder=custom", f"encoder._target_={__name__}.Versioned"]
    assert "100.0" in run(*keys)
    Path("most.json").write_text("20")
    assert "0 done" in (printed := run(*keys)) and "100.0" not in printed


def test_a_service_may_wobble_but_not_change(run, endpoint):
    generator = np.random.default_rng(0)
    endpoint.embed = lambda text: hashed_words(text) * (1 + 0.001 * generator.normal(size=32))
    arguments = ["audit", *endpoint.keys, "--tasks", "task.csv", "--quick", "--baselines", "ngrams"]
    assert main([*arguments, "--fail-under", "-100"]) == 0
    assert "1 done" in run(*endpoint.keys)
    endpoint.embed = lambda text: hashed_words(text[:20])
    assert "0 done" in run(*endpoint.keys)
    assert scores()[2, 10] < 70


def test_a_wobble_is_no_leak():
    class Wobbles:
        def encode(self, texts):
            return [hashed_words(text) * np.random.normal(1, 0.001, 32) for text in texts]

    assert untrained.check_leaks(Wobbles(), [*sentences(50), *sentences(50, words=3)]) == []


def test_a_deterministic_encoder_is_encoded_once_for_all_seeds(run, monkeypatch):
    monkeypatch.setenv("UNTRAINED_VECTOR_CACHE_GB", "0")
    FromAFile.seen = 0
    assert "5 to run in 1 job" in run(*FROM_A_FILE, "seed=1,2,3,4,5")
    assert FromAFile.seen < 130
    plan = run("encoder=boe,ngrams,borep", "vectors=demo", "seed=1,2,3,4,5", "--dry-run")
    assert "15 to run in 7 jobs" in plan
