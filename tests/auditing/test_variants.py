"""Smaller and fused variants of a model, and the metric that is compared."""

import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

import untrained
from tests.evaluation.test_joined import scores
from tests.evaluation.test_kinds import Noise, demo, with_metric
from untrained import UntrainedError
from untrained.auditing.measured import Measured
from untrained.auditing.runs import ENCODER, Evidence, Model, Run
from untrained.auditing.sections import variants
from untrained.auditing.variants import Variant
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.results.store import Store

CONVERGED = Protocol.named("converged")
DEMO = {"data": "demo", "overrides": ["data.rows=100"], "baselines": "ngrams", "quick": True}


class Trained:
    """Word vectors with a training run's own noise. Its first 8 features say all."""

    def __init__(self, vectors, seed):
        self.words, self.noise, self.asked = untrained.BOE(vectors), Noise(seed), Counter()

    def encode(self, texts):
        self.asked.update(texts)
        telling = self.words.encode(texts)[:, :8] + 0.01 * np.array(self.noise.encode(texts))[:, :8]
        return np.hstack([telling, np.zeros((len(texts), 24))])


def test_an_audit_says_what_to_ship(demo_vectors, tmp_path):
    runs, tasks = [Trained(demo_vectors, seed) for seed in range(2)], ["SciFact", "STSB-cosine"]
    options = {"smaller": True, "fuse": True, "within": 50, "metric": "recall_at_3"}
    result = untrained.audit({"Ours": runs}, tasks, store=tmp_path, **options, **DEMO)
    assert result.gains["metric"].tolist() == ["recall_at_3", "spearman"]
    assert {one.cell.task for one in Store(tmp_path).results() if one.metrics} == {
        "demo/SciFact by recall_at_3",
        "demo/STSB-cosine",
    }
    assert set(runs[1].asked.values()) <= {1, 2}  # one text also shows the width
    assert np.median([*runs[1].asked.values()]) == 1

    table = result.variants.fillna({"task": ""}).set_index(["task", "variant"]).sort_index()
    assert table.groupby("task").size().tolist() == [18, 9, 18]
    average, search = table.loc[""], table.loc["demo/SciFact"]
    names = ["32 × float32", "16 × int8", "8 × binary + BM25"]
    assert average["bytes"][names].tolist() == [128, 16, 1]
    assert average["score"][names[0]] == pytest.approx(result.average["score"].item())
    assert average["gain"]["8 × float32"] == pytest.approx(0, abs=1e-3)
    assert average["gain"]["32 × float32 + BM25"] == pytest.approx(
        search["gain"]["32 × float32 + BM25"] / 2
    )
    small = [untrained.Compressed(one, truncate=8, precision="binary") for one in runs]
    task = with_metric(demo("SciFact", 100), "recall_at_3")
    expected = [scores(task, untrained.Fused([one, untrained.BM25()]))[0].main[1] for one in small]
    assert search["score"][names[2]] == pytest.approx(np.mean(expected))

    passing = average[average["at_most"] <= 50].sort_values(["bytes", "fused"])
    assert f"within 50 points of Ours are {passing.index[0]}," in " ".join(str(result).split())
    page = result.save(tmp_path / "out")
    assert "What to ship, on each task" in page.read_text()
    assert len(json.loads(page.with_name("audit.json").read_text())["variants"]) == 45


def simulated(task, seed, lead, count=8, spread=10):
    """Three training runs far apart, each with variants that are `lead` behind it in truth."""
    draw, queries = np.random.default_rng(seed), len(task.splits["test"])
    forms = [Variant(64 - number, "float32") for number in range(1 + count)]
    evidence = Evidence("model", [0, 1, 2], variants=forms)
    shared = draw.normal(0, 10, (count, queries))  # what a variant does to a query, in every run
    for number in range(3):
        own = draw.normal(50, spread) + draw.normal(0, 20, queries)
        each = own + shared - lead + draw.normal(0, 5, shared.shape)
        titles = [ENCODER, *(one.title for one in forms[1:])]
        for title, values in zip(titles, [own, *each], strict=True):
            run = Run(Model(title, varies_by_run=True), task.name, False, number, None, 0, values)
            role = "score" if title == ENCODER else "variant"
            evidence.runs.append(replace(run, test=values.mean(), role=role, training=str(number)))
    rows = variants.SECTION.tables["variants"](Measured([evidence], [task], CONVERGED))
    return [row for row in rows if row["task"] is None and row["verdict"]]


def test_the_luck_of_a_training_run_cancels_and_choosing_among_many_is_allowed_for():
    task = demo("SciFact", 200)
    near, far = (simulated(task, 0, 3, spread=spread) for spread in (0, 30))
    assert [row["low"] for row in near] == pytest.approx([row["low"] for row in far])
    # Every variant is 2 behind, so none should be shown to be within 2.
    audits = [simulated(task, seed, lead=2) for seed in range(30)]
    assert sum(any(row["at_most"] <= 2 for row in rows) for rows in audits) <= 1
    assert all(row["at_most"] < 12 for row in audits[0])


@pytest.mark.parametrize(
    ("name", "metric", "protocol"),
    [
        ("SciFact", "mrr_at_10", "converged"),
        ("WikiQA", "ndcg_at_10", "converged"),
        ("Tatoeba-deu", "accuracy", "converged"),
        ("STSB-cosine", "pearson", "converged"),
        ("SICK-R", "spearman", "converged"),
        ("MRPC", "f1", "converged"),
        ("TREC", "macro_f1", "converged"),
        ("TREC", "f1:LOC", "converged"),
        ("TREC", "f1:LOC", "mteb"),
    ],
)
def test_any_metric_has_a_guess_and_predictions_that_give_it(name, metric, protocol, demo_vectors):
    usual = demo(name)
    task, encoder = with_metric(usual, metric), untrained.BOE(demo_vectors)
    kind = kind_of(task, Protocol.named(protocol))
    assert kind_of(usual, kind.protocol).can_compare(metric)
    assert task.fingerprint != usual.fingerprint
    (found,), way = scores(task, encoder, protocol=protocol), kind.resampling()
    assert next(iter(found.metrics)) == next(iter(kind.guess().metrics)) == metric
    for own in (one for one in (found, kind.guess()) if one.predictions is not None):
        again = [
            way.metric(np.ones((1, len(rows))), own.predictions[None, rows], way.targets[rows])
            for rows in way.strata
        ]
        assert np.mean(again) == pytest.approx(own.main[1], abs=0.01)
    if not kind.task.classes:
        assert found.main[1] == scores(usual, encoder)[0].metrics[metric][1]
    elif metric == "f1:LOC" and protocol == "converged":
        each = f1_score(found.targets, found.predictions, average=None)
        assert found.main[1] == pytest.approx(100 * each[task.classes.index("LOC")])


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        (Noise(), {"metric": "recall_at_10"}, "Choices: accuracy, macro_f1"),
        (Noise(), {"metric": ["macro_f1", "f1:nothing"]}, "f1:nothing"),
        (Noise(), {"fuse": True}, "needs a task of retrieval"),
        (untrained.NGrams(), {"smaller": True}, "one dense vector"),
    ],
)
def test_what_cannot_be_done_is_refused_first(encoder, options, message, tmp_path):
    with pytest.raises(UntrainedError, match=message):
        untrained.audit(encoder, "TREC", store=tmp_path, **options, **DEMO)
    assert not [*Store(tmp_path).results()]


def test_models_of_different_widths_stand_side_by_side(demo_vectors, tmp_path):
    wide = Trained(demo_vectors, 0)
    models = {"w16": untrained.Compressed(wide, truncate=16), "w32": wide}
    options = DEMO | {"smaller": True, "fuse": True, "within": 0, "quick": False}
    result = untrained.audit(models, "SciFact", store=tmp_path, **options)
    table, text = result.variants.dropna(subset="task"), " ".join(str(result).split())
    first, second = table.query("precision == 'int8' and not fused").iloc[[1, 4]]["score"]
    assert re.search(f"1/2 width, int8 8 {first:.1f}†? 16 {second:.1f}", text)
    assert "Test scores (ndcg_at_10)" in text
    assert result.gains["standardised"].any()
    assert not [one for one in result._sheets("paper", "page") if "standardised" in one.title]

    # Cutting the zeros off changes no answer, but so few queries cannot show that.
    floats = result.variants.query("precision == 'float32' and not fused")
    sentences = variants.SECTION.sentences(replace(result, tables={"variants": floats}))
    assert "of w32. The closest are 8 × float32. They change the score by 0.0," in [*sentences][1]
