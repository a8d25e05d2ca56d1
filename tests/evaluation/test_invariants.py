"""What must hold for every kind of task, on generated tables and under default settings."""

import zlib
from functools import cache

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.texts import REWORDINGS, sentences
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.tasks.tables import task_from_frame
from untrained.tasks.tables.kinds import KINDS

FITTED = [name for name, kind in KINDS.items() if kind.trains]
ROWS = 200
pytestmark = pytest.mark.filterwarnings("ignore::untrained.errors.UntrainedWarning")


@cache
def word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=128)


class Words:
    """Wide enough to learn these tables by heart, and blind to case and punctuation."""

    def __init__(self, scale=1):
        self.scale = scale

    def encode(self, texts):
        split = ([word.strip(",.!") for word in text.lower().split()] for text in texts)
        return self.scale * np.array([sum(map(word_vector, words)) for words in split])


def bits_of(number):
    return [f"bit {place}" for place in range(3) if number >> place & 1]


def table_of(kind, seed, related):
    """If the texts are not `related` to the labels or to each other, nothing can be learnt."""
    generator = np.random.default_rng(seed)
    first, second, third = (sentences(ROWS, 3 * seed + part) for part in range(3))
    levels = {"clustering": 8, "scores": 4, "multilabel": 8}.get(kind, 2)
    grades = generator.integers(levels, size=ROWS)

    def sharing(counts):
        """The second texts, which start with so many words of the first."""
        parts = zip(first, second, counts * related, strict=True)
        return [" ".join(a.split()[:count] + b.split()[count:]) for a, b, count in parts]

    hints = np.where(generator.random(ROWS) < 0.75, grades, generator.permutation(grades))
    hinted = [text + related * f" sign{hint}" * 3 for text, hint in zip(first, hints, strict=True)]
    single = {"text": hinted, "label": grades}
    pair = {"text": first, "text2": sharing(2 * hints), "label": grades}
    matched = sharing(generator.integers(1, 6, size=ROWS))
    columns = {
        **dict.fromkeys(["classes", "scores", "clustering"], single),
        **dict.fromkeys(["similarity", "duplicates"], pair),
        "multilabel": {"text": hinted, "label": [bits_of(grade) for grade in grades]},
        "bitext": {"text": first, "text2": matched},
        "retrieval": {"query": first, "document": matched},
        "reranking": {"query": first, "positive": matched, "negative": third},
    }
    return pd.DataFrame(columns[kind])


def repeated(table, seed):
    """Each row two to four times, in other words, in any order."""
    generator, ways = np.random.default_rng(seed), [*REWORDINGS.values()][:6]
    rows = table.loc[table.index.repeat(generator.integers(2, 5, size=len(table)))]
    texts = {
        name: [generator.choice(ways)(text) for text in rows[name]]
        for name in rows.columns.drop("label", errors="ignore")
    }
    return rows.assign(**texts).sample(frac=1, random_state=seed).reset_index(drop=True)


def with_splits(table, seed):
    marks = np.random.default_rng(seed).choice(
        ["train", "dev", "test"], len(table), p=[0.6, 0.1, 0.3]
    )
    return table.assign(split=marks)


def score(table, kind, scale=1):
    return untrained.evaluate(Words(scale), {"frame": table, "kind": kind})["test"][0]


def scorer(table, kind):
    return kind_of(task_from_frame(table, kind=kind), Protocol.named("converged"))


@pytest.mark.parametrize(
    ("kind", "is_split"), [*((kind, False) for kind in KINDS), *((kind, True) for kind in FITTED)]
)
def test_random_labels_score_near_guessing_however_rows_are_repeated(kind, is_split):
    table = repeated(table_of(kind, 0, related=False), 0)
    table = with_splits(table, 0) if is_split else table
    own = scorer(table, kind)
    way = own.resampling()
    assert way.unit_count - way.added <= ROWS
    # Three standard errors, of a correlation or of a share, with each row counted once.
    error = (100 if own.main_metric in ("pearson", "spearman") else 50) / np.sqrt(way.unit_count)
    limit = 2 if kind in ("clustering", "bitext", "retrieval") else 3 * error
    # With several labels, guessing gives them all. A classifier that knows nothing may give none.
    guess = own.guess().main[1]
    assert (0 if kind == "multilabel" else guess - limit) <= score(table, kind) <= guess + limit


@pytest.mark.parametrize("kind", KINDS)
def test_scale_order_and_names_move_no_score(kind):
    table = table_of(kind, 1, related=True).assign(user_id=np.arange(ROWS) // 2)
    if kind in FITTED:  # other folds would be noise of several points
        table["split"] = np.repeat(["train", "dev", "test"], [100, 30, 70])
    renamed = table.assign(user_id=[f"user {ROWS - number}" for number in table["user_id"]])
    if kind in ("classes", "clustering"):
        renamed["label"] = [f"topic {9 - number}" for number in table["label"]]
    if kind == "multilabel":
        renamed["label"] = [[f"{9 - int(one[-1])}th" for one in own] for own in table["label"]]
    if kind in ("scores", "similarity"):
        renamed["label"] = 10 * table["label"] - 7
    expected = score(table, kind)
    assert scorer(table, kind).guess().main[1] + 10 < expected < 99
    found = [score(table, kind, 0.001), score(table, kind, 1000), score(renamed, kind)]
    assert found == pytest.approx([expected] * 3, abs=0.1)
    # k-means draws its rows and its first centres by their places.
    noise = 5 if kind == "clustering" else 0.1
    assert score(table.sample(frac=1, random_state=0), kind) == pytest.approx(expected, abs=noise)
