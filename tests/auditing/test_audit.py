import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import untrained
from tests import commands
from tests.auditing import flawed
from untrained.cli import main
from untrained.reporting.markup import latex_document
from untrained.results.store import Store
from untrained.tasks.sources import DemoData, load_tasks, on_disk

QUICK = {"data": "demo", "protocol": {"kfold": 3}}
NAME = "<b>50% & $x_1$"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("audits") / "the store"


@pytest.fixture(scope="module")
def reviews():
    (task,) = load_tasks("CR", DemoData())
    split = task.splits["train"]
    return pd.DataFrame({"text": map(" ".join, split.columns[0]), "label": split.targets})


@pytest.fixture(scope="module")
def sixth_seed(store):
    """The command's output, and the folder that it wrote."""
    keys = ["encoder=borep", "dim=64", "seed=6", "protocol.kfold=3", "--baselines", "borep"]
    options = ["--tasks", "CR,TREC,SICK-R", "--data", "demo", "--store", store]
    out = store.parent / "sixth"
    return commands.untrained(
        "audit", *keys, *options, "--out", out, "--fail-under", 0, code=3
    ), out


def test_a_sixth_seed_of_borep_gains_nothing_over_borep(sixth_seed):
    output, out = sixth_seed
    saved = json.loads((out / "audit.json").read_text())
    assert (saved["format"], saved["findings"], saved["about"]["seeds"]) == (1, [], [6])
    verdicts = [row["verdict"] for row in saved["gains"] + saved["average"]]
    assert len(verdicts) == 8
    assert "better" not in verdicts
    assert "--fail-under: the average gain may be as low as -" in output
    for text in (output, *((out / n).read_text() for n in ("index.html", "audit.tex", "audit.md"))):
        assert "SYNTHETIC" in text
        assert "demo/TREC" in text


def test_an_object_reuses_the_baselines_of_the_command(sixth_seed, store, demo_vectors, capfd):
    encoder = untrained.BOREP(demo_vectors, dim=64, seed=6)
    result = untrained.audit(encoder, ["CR", "TREC", "CR"], baselines="borep", store=store, **QUICK)
    assert "Plan: 40 cells, 40 done, 0 to run" in capfd.readouterr().err
    assert "better" not in {*result.gains["verdict"], *result.average["verdict"]}
    own = result.scores.query("model == 'encoder' and seed == 100 and not standardised")
    assert list(own["test"]) == list(
        untrained.evaluate(encoder, ["CR", "TREC"], seed=100, **QUICK)["test"]
    )


def test_a_sweep_finds_the_cells_of_an_audit_done(sixth_seed, store):
    keys = ["dim=64", "seed=10,100", "pooling=mean,max", "protocol.standardise=true,false"]
    output = commands.untrained(
        "run", *keys, "tasks=CR", "protocol.kfold=3", f"store={store}", "--dry-run"
    )
    assert "8 cells, 8 done" in output


def test_an_encoder_that_knows_the_labels_is_better(store, reviews, tmp_path):
    labels = dict(zip(reviews["text"], reviews["label"], strict=True))

    class Oracle(flawed.Clean):
        def encode(self, texts):
            return super().encode(texts) + [[20 * labels.get(text, 0) - 10] for text in texts]

    Oracle.__name__ = NAME
    options = {"vectors": "demo", "baselines": ["boe"], "store": store, "out": tmp_path}
    result = untrained.audit(Oracle(), {"frame": reviews, "name": "my_reviews"}, **options, **QUICK)
    assert set(result.gains["verdict"]) == {"better"}
    assert f"On my_reviews, {NAME} is better than" in " ".join(str(result).split())
    assert (
        "<b>50" not in (tmp_path / "index.html").read_text() + (tmp_path / "audit.md").read_text()
    )
    if shutil.which("pdflatex"):
        (tmp_path / "all.tex").write_text(latex_document(["audit"]))
        command = ["pdflatex", "-halt-on-error", "all.tex"]
        subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("tokenised", [False, True])
@pytest.mark.parametrize("name", ["CR", "TREC", "SICK-R"])
def test_a_dataframe_reaches_the_jobs_unchanged(name, tokenised, tmp_path):
    (task,) = load_tasks(name, DemoData())
    columns = ["sentence1", "sentence2", "score"] if name == "SICK-R" else ["text", "label"]
    rows = [
        (*(" ".join(sentence) + " it's\u2028so." for sentence in sentences), target * 5, split_name)
        for split_name, split in task.splits.items()
        for *sentences, target in zip(*split.columns, split.targets, strict=True)
    ]
    item = {"frame": pd.DataFrame(rows, columns=[*columns, "split"]), "tokenised": tokenised}
    (direct,) = load_tasks(item, DemoData())
    stored = on_disk(direct, tmp_path).origin.read()
    assert (stored.fingerprint, stored.classes) == (direct.fingerprint, direct.classes)
    assert list(stored.sentences()) == list(direct.sentences())


def test_a_model_gets_baselines_on_its_own_table_and_its_own_architecture(tiny_bert, store):
    keys = ["protocol.standardise=true"]
    with pytest.warns(UserWarning, match="cover only"):
        result = untrained.audit(tiny_bert, "TREC", store=store, overrides=keys, **QUICK)
    kinds = [f"{k} {p}" for k in ("BOE", "BOREP", "RandLSTM", "ESN") for p in ("mean", "max")]
    seeds = result.scores.groupby("model")["seed"].nunique().to_dict()
    assert seeds == dict.fromkeys(["encoder", "majority class", "random weights", *kinds], 5)
    cells = result.scores.dropna(subset="cell_id").groupby("model")["cell_id"].first()
    setups = {model: Store(store).read(cell).cell.setup for model, cell in cells.items()}
    assert {setup.settings["dim"] for setup in setups.values()} == {8}
    assert all("tiny" in setups[kind].vectors["model"] for kind in kinds)
    assert setups["random weights"].settings["weights"] == "random"
    assert [finding.kind for finding in result.findings] == ["coverage"]


@pytest.mark.parametrize(
    ("name", "found"), [("PoolsOverPadding", "batch mates"), ("HasDropout", "second call")]
)
def test_a_leak_is_reported_with_its_worth_and_fails_the_command(
    name, found, store, tmp_path, capfd
):
    keys = ["encoder=custom", f"encoder._target_=tests.auditing.flawed.{name}", "protocol.kfold=3"]
    options = ["--tasks=TREC", "--data=demo", "--baselines=boe", "--fail-under=-100"]
    assert main(["audit", *keys, *options, f"--store={store}", f"--out={tmp_path}"]) == 3
    assert "failed a leak check" in capfd.readouterr().err
    kinds = [one["kind"] for one in json.loads((tmp_path / "audit.json").read_text())["findings"]]
    assert (kinds[0], kinds[-1]) == (found, "worth")


def test_a_retrained_encoder_is_scored_again_and_an_unchanged_one_is_not(store, tmp_path):
    path = tmp_path / "weights.npy"
    keys = ["encoder=custom", "encoder._target_=tests.auditing.flawed.Retrained", "seed=10,100"]
    keys += [f"+encoder.args.path={path}"]

    def cells(weight):
        np.save(path, weight)
        with pytest.warns(UserWarning, match="only 2 seeds"):
            result = untrained.audit(
                None, "TREC", baselines="boe", store=store, overrides=keys, **QUICK
            )
        return set(result.scores.query("model == 'encoder'")["cell_id"])

    first = cells(1.0)
    assert cells(1.0) == first
    assert not cells(2.0) & first


def test_fail_under_passes_a_gain_above_it(sixth_seed, store, tmp_path):
    keys = ["encoder=borep", "dim=64", "seed=6", "protocol.kfold=3", "--baselines=borep"]
    options = ["--tasks=CR", "--data=demo", f"--store={store}", f"--out={tmp_path}"]
    assert main(["audit", *keys, *options, "--fail-under=-50"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the encoder"),
        ("one two", "one model, but got one and two"),
        ("one encoder=boe", "not both"),
        ("sif", "write encoder=sif"),
        (f"encoder=boe vectors={__file__}", "write vectors=file vectors.path="),
        ("encoder=boe,borep", "give each key but seed one value"),
        ("encoder=boe experiment=demo", "Cannot use 'experiment=demo'"),
        ("encoder=boe --baselines lstm", "Did you mean 'randlstm'"),
        ("encoder=boe --baselines architecture", "cannot be built with random weights"),
        ("encoder=boe --fail-under nan", "no number"),
        (f"encoder=boe --out {__file__}/below", "is a file"),
        ("encoder=borep dim=30000", "go up to 24,576"),
        ("encoder=custom encoder._target_=tests.auditing.flawed.FailsOnLongTexts", "NaN"),
    ],
)
def test_bad_input_is_refused_before_any_cell_runs(arguments, message, tmp_path, capfd):
    assert (
        main(["audit", "--data=demo", "--tasks=CR", f"--store={tmp_path}", *arguments.split()]) == 1
    )
    assert message in capfd.readouterr().err
    assert not any(result.metrics for result in Store(tmp_path).results())


def test_similarity_tasks_take_the_baseline_that_is_best_on_the_others(real_data, tmp_path):
    vectors = untrained.load_vectors(real_data / "vectors/glove.840B.300d.sick.txt")
    options = {"data": real_data / "senteval", "baselines": "boe", "store": tmp_path}
    encoder = untrained.DAN(vectors, dim=8)
    with pytest.raises(untrained.UntrainedError, match="chosen on dev scores"):
        untrained.audit(encoder, "STS13", **options)
    with pytest.warns(UserWarning, match="cover only"):
        result = untrained.audit(encoder, ["STS13", "SICK-E"], **options)
    assert result.gains.groupby("standardised")["baseline"].nunique().tolist() == [1, 1]
