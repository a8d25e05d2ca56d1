import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.auditing import flawed
from untrained.cli import main
from untrained.cli.audit import _encoders_and_keys
from untrained.reporting.markup import latex_document
from untrained.results.store import Store
from untrained.tasks.demo import demo_data_folder
from untrained.tasks.sources import DemoData, load_tasks, on_disk

QUICK = {"data": "demo", "overrides": ["data.rows=100"]}
SMALL = ["--data=demo", "data.rows=100"]
NAME = "<b>50% & $x_1$"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("audits") / "the store"


@pytest.fixture(scope="module")
def reviews():
    (task,) = load_tasks("CR", DemoData())
    split = task.splits["train"]
    table = pd.DataFrame({"text": map(" ".join, split.columns[0]), "label": split.targets})
    return table.drop_duplicates("text")


def command(store, out, *arguments):
    return main(["audit", *arguments, *SMALL, f"--store={store}", f"--out={out}"])


@pytest.mark.slow
def test_another_draw_of_borep_gains_nothing_over_borep(store, demo_vectors, capfd):
    encoder = untrained.BOREP(demo_vectors, dim=64, seed=6)
    options = {"baselines": "borep", "store": store, **QUICK}
    result = untrained.audit(encoder, ["CR", "TREC", "CR"], **options)
    assert "better" not in {*result.gains["verdict"], *result.average["verdict"]}
    own = result.scores.query("model == 'encoder' and not standardised")
    alone = untrained.evaluate(
        encoder, ["CR", "TREC"], data=demo_data_folder(100), protocol="converged"
    )
    assert list(own["test"]) == list(alone["test"])

    # All four settings get one seed, the best three are standardised, and two at most get five.
    tried = result.scores[result.scores["model"].str.startswith("BOREP")]
    for (view, task), own in tried.groupby(["standardised", "task"]):
        seeds = own.groupby("model").size()
        chosen = result.gains.set_index(["standardised", "task"])["baseline"][view, task]
        assert len(seeds) <= 3 if view else len(seeds) == 4
        assert set(seeds) <= {1, 5} and 1 <= (seeds == 5).sum() <= 2
        assert chosen == "majority class" or seeds[chosen] == 5

    capfd.readouterr()
    assert untrained.audit(encoder, ["CR", "TREC"], **options).gains.equals(result.gains)
    assert set(re.findall(r"(\d+) to run", capfd.readouterr().err)) == {"0"}
    keys = ["dim=64", "pooling=mean,max", "protocol=converged", "tasks=CR", "data.rows=100"]
    assert main(["run", *keys, f"store={store}", "--dry-run"]) == 0
    assert "2 cells, 2 done" in capfd.readouterr().out


@pytest.mark.slow
def test_encoders_that_do_and_do_not_know_the_labels(store, reviews, tmp_path):
    labels = dict(zip(reviews["text"], reviews["label"], strict=True))

    class Oracle(flawed.Clean):
        def encode(self, texts):
            return super().encode(texts) + [[20 * labels.get(text, 0) - 10] for text in texts]

    options = {"vectors": "demo", "baselines": ["boe", "ngrams"], "store": store, "out": tmp_path}
    result = untrained.audit(
        {NAME: Oracle(), "hashed": flawed.Clean()},
        {"frame": reviews, "name": "my_reviews"},
        **options,
        curve=True,
        within=1,
        overrides=["seed=1,2"],
    )
    gains = result.main(result.gains).set_index("encoder")
    assert list(gains["verdict"] == "better") == [True, False]
    assert gains["bits_low"][NAME] > 0.1 > gains["bits_high"]["hashed"]
    assert list(result.pairs[["encoder", "other", "verdict"]].iloc[0]) == [NAME, "hashed", "better"]
    assert list(result.classes.query("encoder == @NAME")["f1"]) == [100, 100]
    curve = result.curve.query("encoder == @NAME")
    assert list(curve["train_size"].unique()[:2]) == [32, 128]
    assert curve["rows_to_match"].isna().all()
    text = " ".join(str(result).split())
    assert f"On my_reviews, {NAME} is better than" in text
    assert f"No faster baseline is shown to be within 1 point of {NAME}" in text
    assert result.costs.query("encoder == 'hashed'")["at_most"].min() < 1
    pages = (tmp_path / "index.html").read_text() + (tmp_path / "audit.md").read_text()
    assert "<b>50" not in pages
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"audit", "cost", "curve", "slices"}
    labels = re.findall(r"\\label{(.*)}", (tmp_path / "audit.tex").read_text())
    assert len(labels) == len(set(labels)) > 4
    if shutil.which("pdflatex"):
        (tmp_path / "all.tex").write_text(latex_document(["audit"]))
        latex = ["pdflatex", "-halt-on-error", "all.tex"]
        subprocess.run(latex, cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)


def test_a_quick_audit_says_what_it_left_out_and_can_fail_a_build(store, tmp_path, capfd):
    keys = ["encoder=ngrams", "encoder.char_range=null", "--tasks=CR", "--quick"]
    assert command(store, tmp_path, *keys, "--fail-under=50") == 3
    output, errors = capfd.readouterr()
    assert "--fail-under: the average gain may be as low as" in errors
    assert errors.index("That takes roughly") < errors.index("Trying every baseline")
    assert "leaves out" in output and "borep" in output
    for text in (
        output,
        *((tmp_path / n).read_text() for n in ("index.html", "audit.tex", "audit.md")),
    ):
        assert "SYNTHETIC" in text and "demo/CR" in text
    saved = json.loads((tmp_path / "audit.json").read_text())
    assert (saved["format"], saved["about"]["protocol"]["name"]) == (3, "converged")
    models = {"encoder", "BOE mean", "BOE max", "NGrams", "majority class"}
    (joined,) = {row["model"] for row in saved["scores"]} ^ models
    assert joined in ("NGrams + BOE mean", "NGrams + BOE max")


@pytest.mark.slow
def test_noise_on_repeated_rows_does_not_pass(store, tmp_path, capfd):
    labels = np.random.default_rng(0).choice(["a", "b"], 100)
    (task,) = load_tasks("MR", DemoData(100))
    texts = [" ".join(sentence) for sentence in dict.fromkeys(task.sentences())][:100]
    table = pd.DataFrame({"text": texts, "label": labels[: len(texts)]})
    pd.concat([table] * 5).to_csv(tmp_path / "dup.csv", index=False)
    keys = ["encoder=custom", "encoder._target_=tests.auditing.flawed.Noise", "vectors=demo"]
    assert (
        command(store, tmp_path, *keys, f"--tasks={tmp_path}/dup.csv", "--quick", "--fail-under=0")
        == 3
    )
    assert "is better" not in " ".join(capfd.readouterr().out.split())


def test_keys_belong_to_the_model_that_they_follow():
    words = ["dim=8", "a", "pooling=max", "seed=1,2", "encoder=esn", "encoder.sparsity=0", "b"]
    encoders, shared = _encoders_and_keys(words)
    assert shared == ["dim=8", "seed=1,2"]
    assert [(one.model, one.keys) for one in encoders] == [
        ("a", ["pooling=max"]),
        (None, ["encoder=esn", "encoder.sparsity=0"]),
        ("b", []),
    ]


def test_a_large_download_is_announced_first(tmp_path, reviews, capfd):
    with pytest.raises(untrained.UntrainedError, match="Offline mode"):
        untrained.audit(flawed.Clean(), reviews, store=tmp_path)
    assert "(2.2 GB). To avoid that" in " ".join(capfd.readouterr().err.split())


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


@pytest.mark.slow
def test_a_model_gets_its_own_table_its_architecture_and_its_layers(tiny_bert, store, tmp_path):
    keys = ["protocol.standardise=true", "data.rows=100", "seed=1,2"]
    model = {"tiny": {"model": tiny_bert, "pooling": "max", "prefix": "a "}}
    options = {"data": "demo", "store": store, "overrides": keys, "layers": True, "out": tmp_path}
    with pytest.warns(UserWarning, match="very wide"):
        result = untrained.audit(model, "TREC", **options)
    assert "coverage" in {finding.kind for finding in result.findings}
    assert "cover only" in str(result)
    cells = result.scores.dropna(subset="cell_id").groupby("model")["cell_id"].first()
    setups = {model: Store(store).read(cell).cell.setup for model, cell in cells.items()}
    twins = [setups.pop(f"random weights{end}").settings for end in ("", ", table kept")]
    assert [
        (t["weights"], t["keep_word_embeddings"], t["pooling"], t["prefix"]) for t in twins
    ] == [
        ("random", False, "max", "a "),
        ("random", True, "max", "a "),
    ]
    setups = {model: one for model, one in setups.items() if not re.match("NGrams|encoder", model)}
    assert len(setups) == 12 and {setup.settings["dim"] for setup in setups.values()} == {8}
    assert all("tiny" in setup.vectors["model"] for setup in setups.values())
    assert set(result.scores["seed"]) <= {1, 2}
    layers = result.layers.pivot(index="layer", columns="model", values="test")
    assert layers.shape == (3, 3) and layers["encoder"][2] == result.gains["score"].item()
    assert result.layers.eval("0 <= low <= test < high <= 100").all()
    guessed = result.scores.query("model == 'majority class'")["test"].item()
    assert set(result.layers["guess"]) == {guessed}
    for text in (
        str(result),
        *((tmp_path / n).read_text() for n in ("index.html", "audit.tex", "audit.md")),
    ):
        assert "New table" in text and "Kept table" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "found"), [("PoolsOverPadding", "batch mates"), ("HasDropout", "second call")]
)
def test_a_leak_is_reported_with_its_worth_and_fails_the_command(
    name, found, store, tmp_path, capfd
):
    keys = ["encoder=custom", f"encoder._target_=tests.auditing.flawed.{name}", "seed=1"]
    options = ["--tasks=TREC", "--data=demo", "--baselines=boe", "--quick", "--fail-under=-100"]
    assert main(["audit", *keys, *options, f"--store={store}", f"--out={tmp_path}"]) == 3
    assert "failed a leak check" in capfd.readouterr().err
    kinds = [one["kind"] for one in json.loads((tmp_path / "audit.json").read_text())["findings"]]
    assert (kinds[0], kinds[-1]) == (found, "worth")


@pytest.mark.slow
def test_a_retrained_encoder_is_scored_again_and_an_unchanged_one_is_not(store, tmp_path):
    path = tmp_path / "weights.npy"
    keys = ["encoder=custom", "encoder._target_=tests.auditing.flawed.Retrained", "seed=10"]
    keys += [f"+encoder.args.path={path}", "data.rows=100"]

    def cells(weight):
        np.save(path, weight)
        options = {"data": "demo", "baselines": "boe", "quick": True, "overrides": keys}
        result = untrained.audit(None, "TREC", store=store, **options)
        return set(result.scores.query("model == 'encoder'")["cell_id"])

    first = cells(1.0)
    assert cells(1.0) == first
    assert not cells(2.0) & first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the encoder"),
        ("encoder=boe encoder=boe", "Two of the encoders are called BOE"),
        ("encoder=boe --baselines hub", "Unknown baseline 'hub'"),
        ("encoder=boe protocol=mteb --curve", "train_size"),
        ("encoder=boe --layers", "no layers to plot"),
        ("encoder=boe --within -1", "no number of points"),
        ("encoder=boe protocol=converged protocol.nhid=5", "does not use nhid"),
        ("sif", "write encoder=sif"),
        (f"encoder=boe vectors={__file__}", "write vectors=file vectors.path="),
        ("encoder=boe,borep", "each key but seed one value"),
        ("encoder=boe experiment=demo", "Cannot use 'experiment=demo'"),
        ("encoder=boe tasks=[CR,TREC]", "Write --tasks CR,TREC"),
        ("name=A encoder=boe", "after the model that it names"),
        ("encoder=boe name=A encoder=sif name=A", "Two of the encoders are called A"),
        ("encoder=boe --baselines lstm", "Did you mean 'randlstm'"),
        ("encoder=boe --baselines architecture", "cannot be built with random weights"),
        ("encoder=boe --tasks=CR,SciFact --baselines bm25", "bm25 cannot score demo/CR"),
        ("encoder=boe --tasks=TREC --baselines bm25", "bm25 cannot score demo/TREC"),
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


@pytest.mark.slow
def test_under_sentevals_classifier_the_best_baselines_get_every_seed(store, demo_vectors):
    options = {"baselines": "boe", "store": store, "protocol": "paper", "quick": True, **QUICK}
    result = untrained.audit(untrained.DAN(demo_vectors, dim=8), "TREC", **options)
    seeds = result.scores.groupby("model").size()
    assert seeds[result.gains["matched_baseline"].item()] == seeds["encoder"] == 5
