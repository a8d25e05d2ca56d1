"""Which baselines a task gets, and which of them are worth more work."""

from dataclasses import replace

import numpy as np
import pytest

import untrained
from tests.auditing.test_comparison import CONVERGED, scoring, tables, task_called
from untrained.auditing import choosing, forecast
from untrained.auditing.baselines import Baselines, combined
from untrained.auditing.lineup import names_on
from untrained.auditing.runs import ARCHITECTURE, ENCODER, JOINED, Model, by_model
from untrained.auditing.subjects import subjects_of
from untrained.evaluation.kinds import kind_of
from untrained.results.predictions import read_predictions
from untrained.results.store import Store
from untrained.sweeps.plan import Planner
from untrained.sweeps.request import Request
from untrained.tasks.sources import DemoData, load_tasks

BOE, SIF = Model("BOE mean", "BOE"), Model("SIF", "SIF")
ESN, ESN_MAX, LSTM = (
    Model(title, title.split()[0], varies_by_run=True)
    for title in ("ESN mean", "ESN max", "LSTM mean")
)
TWIN = Model("random weights", ARCHITECTURE, varies_by_run=True)
NGRAMS = Model("NGrams", "NGrams", matched=False, lexical=True)
BOTH = combined(JOINED, NGRAMS, BOE)
TASK = task_called("one")


def on_dev(scores):
    """Their test scores are in the opposite order."""
    return by_model(r for one, dev in scores.items() for r in scoring(TASK, one, dev, 100 - dev))


@pytest.mark.parametrize(
    ("task", "given", "quick", "names"),
    [
        ("CR", None, True, "boe ngrams joined"),
        ("SciFact", None, False, "boe tfidf sif ngrams bm25 fused"),
        ("StackOverflow", ["usual", "dan"], False, "boe tfidf sif ngrams lsa dan joined"),
        ("StackOverflow", ["joined", "fused"], False, "boe lsa joined"),
        ("SciFact", ["fused", "sif", "architecture"], True, "sif bm25 fused architecture"),
    ],
)
def test_each_kind_has_its_own_baselines(task, given, quick, names):
    kind = kind_of(load_tasks(task, DemoData(100))[0], CONVERGED)
    assert names_on(kind, given, quick) == names.split()


@pytest.mark.parametrize(
    ("scores", "seeded"),
    [
        ({BOE: 80, ESN: 79.9, TWIN: 79.9}, set()),
        ({BOE: 80, ESN: 81, LSTM: 80.7, ESN_MAX: 80.6}, {ESN, LSTM}),
        ({BOE: 80, ESN: 81, TWIN: 80.9}, {ESN}),
        ({BOE: 80, ESN: 80.2, TWIN: 81}, {TWIN}),
    ],
)
def test_further_seeds_go_to_the_best_matched_baselines_even_behind_ngrams(scores, seeded):
    chosen = choosing.contenders(on_dev(scores | {NGRAMS: 90, BOTH: 91}))
    assert {model for model in chosen if model.varies_by_run} == seeded


def test_what_is_dropped_could_not_have_led():
    scores = {BOE: 80, SIF: 60, ESN: 79.5, ESN_MAX: 70, LSTM: 75}
    assert {*choosing.past_the_sample(on_dev(scores))} == {BOE, SIF, ESN, LSTM}
    assert ESN_MAX in choosing.past_the_sample(on_dev(scores | {ESN_MAX: 79.2}))
    assert {*choosing.worth_standardising(on_dev(scores | {NGRAMS: 50}))} == {BOE, ESN, NGRAMS}
    scores |= {TWIN: 95, NGRAMS: 95}
    assert choosing.part_to_combine(on_dev(scores | {ESN: 80.9})) == BOE
    assert choosing.part_to_combine(on_dev(scores | {ESN: 81.1})) == ESN


def test_a_part_that_was_picked_on_test_counts_among_the_choices():
    def row(other_part):
        scores = {ENCODER: 80, BOTH: 80.3, NGRAMS: 60, BOE: 70, SIF: other_part}
        runs = [run for one, test in scores.items() for run in scoring(TASK, one, None, test)]
        return tables(runs, [TASK])["average"].iloc[0]

    clear, lucky = row(50), row(69.9)
    assert clear["high"] < lucky["high"] and clear["low"] == lucky["low"]
    assert (clear["baseline_score"], clear["matched_score"], clear["lexical_score"]) == (
        80.3,
        70,
        60,
    )


def test_the_forecast_grows_with_the_classes():
    """N-grams on 2,695 rows of 770 classes take about ten minutes, and of two classes seconds."""
    two = task_called("two", rows=2695)
    two = replace(two, splits={"train": two.splits["train"]})
    split = replace(two.splits["train"], targets=np.arange(2695) % 770)
    many = replace(two, splits={"train": split}, classes=tuple(map(str, range(770))))
    few, lots = (
        forecast.Scoring(kind_of(task, CONVERGED), 60).seconds(ngrams=True) for task in (two, many)
    )
    assert 1 < few < 10 and 300 < lots < 3000


def test_for_distances_a_models_table_is_summed_over_pieces_and_still_matched(tiny_bert, tmp_path):
    (task,), planner = load_tasks("SciFact", DemoData(100)), Planner()
    (subject,) = subjects_of(str(tiny_bert), [], planner, Request([], [task], [CONVERGED], [1]))
    found = Baselines(subject, planner, None, tmp_path).on(kind_of(task, CONVERGED), 8, ["boe"])
    assert [(m.title, m.matched, b.vectors.settings.get("pieces")) for m, b in found.items()] == [
        ("BOE mean", True, None),
        ("BOE mean centred", True, "sum"),
    ]


@pytest.mark.slow
def test_an_audit_builds_on_the_best_baselines_of_each_kind(tmp_path, demo_vectors, monkeypatch):
    monkeypatch.setattr(forecast, "_SAMPLE", 12)
    monkeypatch.setattr(forecast, "_SAMPLE_FOR_A_CLASS", 1)
    tasks, options = ["SST2", "StackOverflow", "SciFact"], {"data": "demo", "store": tmp_path}
    encoder, keys = untrained.DAN(demo_vectors, dim=8), ["data.rows=100", "seed=1"]
    export = tmp_path / "results.jsonl.bz2"
    result = untrained.audit(encoder, tasks, overrides=keys, export=export, **options)
    scores = result.main(result.scores).set_index(["task", "model"])
    cells = {
        key: Store(tmp_path).read(one).cell.setup for key, one in scores["cell_id"].dropna().items()
    }
    for task, first in {"SST2": "ngrams", "StackOverflow": "lsa", "SciFact": "bm25"}.items():
        own = {model: setup for (name, model), setup in cells.items() if name == f"demo/{task}"}
        ((title, both),) = (item for item in own.items() if "+" in item[1].encoder)
        parts = [model for model, setup in own.items() if setup.vectors]
        chosen = max((model for model in parts if title.endswith(model)), key=len)
        assert both.encoder == f"{first}+{own[chosen].encoder}"
        merits = scores.loc[f"demo/{task}"].eval("dev.fillna(test)")
        assert merits[chosen] >= merits[parts].max() - 1
    assert cells["demo/StackOverflow", "TFIDF centred"].settings["centre"]
    assert not result.gains["matched_baseline"].str.contains("NGrams|LSA|BM25").any()
    assert set(result.gains["lexical_baseline"]) <= {"NGrams", "LSA", "LSA wide", "BM25"}

    sampled = [one for one in Store(tmp_path).results() if "train_size" in one.cell.setup.protocol]
    tried = result.scores.query("task == 'demo/SST2'").groupby("standardised")["model"].agg(set)
    assert {one.cell.id for one in sampled} <= read_predictions(export).keys()
    assert len(sampled) == 12 and len(tried[True]) < len(tried[False])
    assert {"BOE", "BOREP", "RandLSTM", "ESN"} <= {model.split()[0] for model in tried[False]}
    assert set(result.costs["model"]) == {ENCODER, "BOE", "NGrams"}
