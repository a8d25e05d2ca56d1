"""The second release's files open whole, and give the same numbers."""

import json
import pickle
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import untrained
from tests.released.program import TEXTS, command, exported
from tests.released.record_second import SWEEPS, audit, features
from tests.released.recorded import HERE, differences
from untrained.results.table import read_export
from untrained.tasks.stored import read_task

SEEN = json.loads((HERE / "written/second/seen.json").read_bytes())

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # tiny inputs earn many


def scores_in(export):
    return {key: [row["dev"], row["test"]] for key, row in exported(export).items()}


@pytest.fixture
def store(tmp_path):
    return shutil.copytree("second/store", tmp_path / "store")


@pytest.mark.parametrize("name", SEEN["saved"])
def test_a_saved_encoder(name):
    vectors = untrained.load_vectors("vectors.txt")
    encoder = untrained.load_encoder(f"second/encoders/{name}.safetensors", vectors)
    assert list(differences(features(encoder), SEEN["saved"][name])) == []


@pytest.mark.parametrize("is_pickled_again", [False, True])
def test_pickled_pipelines(is_pickled_again):
    pipelines, seen = pickle.loads(Path("second/pipelines.pickle").read_bytes()), {}
    for name, pipeline in pipelines.items():
        # Not through the Pipeline, which works only in the scikit-learn that pickled it.
        steps = [step for _, step in pipeline.steps]
        vectorizer, classifier = pickle.loads(pickle.dumps(steps)) if is_pickled_again else steps
        probabilities = classifier.predict_proba(vectorizer.transform(TEXTS))
        seen[name] = [features(vectorizer.encoder_), probabilities.tolist()]
    assert list(differences(seen, SEEN["pickled"])) == []


def test_an_export_keeps_every_row():
    written, read = pd.read_csv("second/results.csv"), read_export(Path("second/results.csv"))
    both = written.merge(read, on=["cell_id", "metric"], suffixes=("", "_read"))
    assert len(both) == len(written) == len(read)
    assert both["test_read"].tolist() == pytest.approx(both["test"].tolist())


@pytest.mark.parametrize("source", ["", "--mlflow"])
def test_a_store_gives_the_same_export(store, source, tmp_path):
    command(f"export --store {store} {source} --out {tmp_path}/now.csv")
    now, then = exported(tmp_path / "now.csv"), exported("second/results.csv")
    assert now.keys() == then.keys()
    assert list(differences(now, then)) == []


def test_its_sweeps_are_finished(store):
    for keys in SWEEPS:
        plan = command(f"run -m --dry-run --store {store} {keys}")
        planned, done = re.search(r"(\d+) cells?, (\d+) done", plan).groups()
        assert planned == done, keys


@pytest.mark.slow
def test_its_cells_get_the_same_scores_again(store, tmp_path):
    shutil.rmtree(store / "results")
    for keys in SWEEPS[1:]:  # SentEval's classifier is held to the first release's scores
        command(f"run -m --store {store} {keys} launcher=serial")
    command(f"export --store {store} --out {tmp_path}/now.csv")
    now, then = scores_in(tmp_path / "now.csv"), scores_in("second/results.csv")
    shared = {key: then[key] for key in then.keys() & now.keys()}  # metrics may have been added
    assert {key.split()[0] for key in shared} == {key.split()[0] for key in now}
    assert list(differences(now, shared)) == []


def test_a_copied_task_keeps_its_rows():
    reviews = pd.read_csv("reviews.csv")
    tasks = [*map(read_task, Path("second/store/tables").glob("*.json"))]
    (task,) = [one for one in tasks if one.rules.is_user_table]
    rows = [
        (sentence.text, task.classes[target])
        for split in task.splits.values()
        for sentence, target in zip(split.columns[0], split.targets, strict=True)
    ]
    assert sorted(rows) == sorted(zip(reviews["text"], reviews["label"], strict=True))


@pytest.mark.slow
def test_an_audit_replaces_an_old_one_and_keeps_its_keys_and_scores(store, tmp_path):
    def by_run(written):
        keys = "standardised", "task", "model", "seed"
        return {tuple(row[key] for key in keys): row["test"] for row in written["scores"]}

    result = audit(store)
    for release in ("audit.json", "second/audit.json"):
        (out := tmp_path / str(len(release))).mkdir()
        shutil.copy(release, out)
        result.save(out)
        now, then = (json.loads(Path(path).read_bytes()) for path in (out / "audit.json", release))
        assert now.keys() >= then.keys() and now["about"].keys() >= then["about"].keys()
        for table in ("gains", "average", "scores"):
            assert now[table][0].keys() >= then[table][0].keys()
    now, then = by_run(now), by_run(then)
    # Only the best baselines are now scored a second time, with standardised features.
    then = {run: score for run, score in then.items() if run in now or not run[0]}
    assert list(differences(now, then)) == []
