"""A row's own score and its answer, for each kind of task."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import pearsonr, spearmanr

from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.duplicates import best_accuracy
from untrained.evaluation.rows import Rows
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.results.store import pack, unpack
from untrained.tasks.tables.assembly import task_from_frame
from untrained.tasks.task import Rules, Split, Task
from untrained.text import as_text


def kind_with(name, targets, protocol="converged", classes=(), trains=False, **rules):
    texts = [(str(row),) for row in range(len(targets))]
    split = Split((texts, texts), np.array(targets))
    splits = {"train": split, "test": split} if trains else {"test": split}
    return kind_of(Task("t", name, splits, classes, Rules(**rules)), Protocol.named(protocol))


def scored(frame, vectors, **options):
    kind = kind_of(task_from_frame(pd.DataFrame(frame), **options), Protocol())
    rows = Rows(kind.task)
    matrix = torch.tensor([vectors[as_text(one)] for one in rows.sentences], dtype=torch.float32)
    first, second = np.arange(len(rows)), np.arange(len(rows), len(matrix))
    return kind, kind.score(rows, Features(matrix, first, second if len(second) else None), 0)


@pytest.mark.parametrize(
    ("name", "metric", "plain"),
    [
        ("scores", None, pearsonr),
        ("similarity", None, pearsonr),
        ("similarity", "spearman", spearmanr),
    ],
)
def test_the_rows_of_a_correlation_average_to_it(name, metric, plain):
    generator = np.random.default_rng(0)
    targets = generator.integers(6, size=200) * 1.0
    predictions = 7 + (targets + generator.normal(size=200)).round(1)
    kind = kind_with(name, targets, trains=name == "scores", metric=metric)
    assert kind.row_scores(predictions).mean() == pytest.approx(
        100 * plain(predictions, targets)[0]
    )
    assert kind.row_scores(np.ones(200)) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_duplicate_is_right_or_wrong_at_the_best_threshold(seed):
    generator = np.random.default_rng(seed)
    targets = generator.integers(2, size=50)
    predictions = (seed * targets / 2 + generator.normal(size=50)).round()
    best = best_accuracy(np.ones((1, 50)), predictions[None], targets).item()
    assert kind_with("duplicates", targets).row_scores(predictions).mean() == pytest.approx(best)


def test_the_share_of_draws_that_were_right_is_not_read_as_a_class():
    options = {"protocol": "mteb", "classes": ("a", "b"), "trains": True, "mteb": {"draws": 3}}
    shares, kind = np.array([0.0, 100.0]), kind_with("classes", [0, 1], **options)
    assert (kind.row_scores(shares).tolist(), kind.answers(shares, {})) == ([0, 100], None)
    draws = np.array([0.0, 0, 1, 0, 0, 1])
    kind = kind_with("classes", [0, 1], metric="macro_f1", **options)
    assert kind.row_scores(draws) == pytest.approx([200 / 3, 100 / 3])
    assert kind.answers(draws, {}) == ["a", "a"]


def test_a_translation_is_right_even_if_another_row_chose_it_too():
    frame = {
        "sentence1": ["one", "one", "two", "three"],
        "sentence2": ["un", "une", "deux", "trois"],
    }
    vectors = {"one": [1, 0], "un": [1, 0], "two": [1, 0.1], "deux": [-1, 0]}
    kind, scores = scored(frame, vectors | {"three": [0, 1], "trois": [0, 1]}, kind="bitext")
    assert kind.task.tested_ids == [0, 2, 3]
    assert kind.row_scores(unpack(pack(scores.predictions))).tolist() == [100, 0, 100]
    assert kind.answers(scores.predictions, scores.details) == ["un", "un", "trois"]
    assert not kind.row_scores(kind.guess().predictions).any()


def test_a_query_keeps_its_place_in_the_table_and_what_it_found_first():
    frame = {"query": ["cat", "dog", "eel", "fox"], "document": ["miaow", "woof", "zap", "yip"]}
    vectors = {"cat": [1, 0, 0], "miaow": [1, 0, 0], "dog": [1, 0.1, 0], "woof": [0, 1, 0]}
    vectors |= {"eel": [0, 0, 0], "zap": [0, 0, 1], "fox": [0, 0, 1], "yip": [0, 0, 1]}
    kind, scores = scored(frame, vectors, kind="retrieval")
    found = kind.answers(scores.predictions, scores.details)
    each = zip(kind.right_answers(), found, scores.predictions == 100, strict=True)
    rows = dict(zip(kind.task.tested_ids, each, strict=True))
    assert [rows[n] for n in range(3)] == [
        ("miaow", "miaow", True),
        ("woof", "miaow", False),
        ("zap", "", False),
    ]
    assert (rows[3][1] == "yip") == rows[3][2]  # a tie, broken as in the score
    assert kind.answers(scores.predictions, {}) is None  # a result of an earlier version


def test_a_row_with_several_labels_scores_their_f1():
    targets, given = [[1, 1, 0], [0, 0, 0], [0, 0, 1]], np.array([[1, 0, 0], [0, 0, 0], [0, 1, 0]])
    options = {"classes": ("a", "b", "c"), "trains": True}
    kind = kind_with("multilabel", targets, **options)
    assert kind.row_scores(given) == pytest.approx([200 / 3, 100, 0])
    assert (kind.right_answers(), kind.answers(given, {})) == (["a; b", "", "c"], ["a", "", "b"])
    exact = kind_with("multilabel", targets, metric="accuracy", **options)
    assert exact.row_scores(given).tolist() == [0, 100, 0]
    drawn = kind_with("multilabel", targets, "mteb", mteb={"draws": 2}, **options)
    assert drawn.row_scores(np.hstack([given, targets])) == pytest.approx([250 / 3, 100, 50])
