"""A column that could change the task stops a run. The rest of an ordinary export does not."""

import pandas as pd
import pytest

from untrained.errors import InputError
from untrained.tasks.tables import task_from_frame

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")

WORDS = ["apple", "bridge", "candle", "desert", "engine", "forest"]
WORDS += ["garden", "harbour", "island", "jacket", "kettle", "ladder"]
SENTENCES = [f"they spoke of the {word}" for word in WORDS]
REVIEWS = {"text": WORDS, "label": ["pos", "neg"] * 6}
SEARCH = {"query": WORDS, "document": SENTENCES}
EXPORT = {
    "id": range(12),
    "url": [f"https://example.org/{word}" for word in WORDS],
    "posted": [f"Mon Apr {day} 22:19:45 PDT 2024" for day in range(1, 13)],
    "written_by": [f"Mary Ann {word.title()}" for word in WORDS],
    "town": [f"New {word.title()}, NY" for word in WORDS],
    "Title": SENTENCES,
    "annotatorNotes": SENTENCES,
    "text_clean": SENTENCES,
    "comments": [SENTENCES[0], SENTENCES[1]] + [None] * 10,
    "label_text": ["the buyer liked it a great deal", "the buyer did not like it at all"] * 6,
    "lang": ["tr", "en"] * 6,
    "plan": ["trial", "dev"] * 6,
    "travel": ["train", "bus", "dev"] * 4,
    "page": [0, 1, 2] * 4,
    "year": [2023, 2024] * 6,
}


def of(columns, **options):
    return task_from_frame(pd.DataFrame(columns), **options)


@pytest.mark.parametrize("columns", [REVIEWS, SEARCH, {**REVIEWS, "text2": WORDS[::-1]}])
def test_the_other_columns_of_an_export_change_nothing(columns, capsys):
    assert of(EXPORT | columns).fingerprint == of(columns).fingerprint
    assert "the text in 'Title', 'annotatorNotes', " in capsys.readouterr().err


@pytest.mark.parametrize(
    "columns",
    [
        {**REVIEWS, "user_reply": SENTENCES},
        {**REVIEWS, "claim": ["the parcel came on the day", "the parcel never came at all"] * 6},
        {**REVIEWS, "回答": [f"他们谈到了这件事{n}" for n in range(12)]},
        {"text": WORDS, "title": SENTENCES, "similarity": range(12)},
        {"question": WORDS, "answer": WORDS, "passage": SENTENCES, "label": [0, 1] * 6},
        {"query": WORDS, "positive": SENTENCES, "negative_1": SENTENCES[::-1]},
    ],
)
def test_other_sentences_stop_a_run(columns):
    with pytest.raises(InputError, match="would not be used"):
        of(columns)


def test_a_column_of_queries_stops_a_run_only_beside_relevance():
    columns = {"query": SENTENCES, "text": WORDS, "label": [0, 1] * 6}
    with pytest.raises(InputError, match="For a search, set `kind`"):
        of(columns)
    assert of({**columns, "query": ["a", "b", "c"] * 4}, kind="classes").kind == "classes"
    assert of({**REVIEWS, "query": ["#a", "#b", "#c"] * 4}).kind == "classes"


def relevance(task):
    return sorted(task.splits["test"].judgements[:, 2].tolist())


JUDGED = {"query": list("qqrr"), "document": list("abab")}


@pytest.mark.parametrize("name", ["labels", "is_selected", "is_match", "Relevance score", "rel"])
def test_relevance_is_read_under_its_usual_names(name):
    assert relevance(of({**JUDGED, name: [1, 0, 0, 2]})) == [0, 0, 1, 2]
    assert relevance(of({**JUDGED, name: [1, 0, 0, 2]}, label=False)) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("grade", [1, 0, 0, 1]),
        ("rating", [5, 1, 2, 4]),
        ("clicked", [True, False, False, True]),
        ("outcome", ["good", "bad", "bad", "good"]),
        ("esci_label", ["E", "I", "S", "E"]),
        ("is_gold", ["x", None, None, "x"]),
        ("bm25_score", [7.5, 0.3, 1.1, 6.2]),
    ],
)
def test_what_may_be_relevance_stops_a_run(name, values):
    with pytest.raises(InputError, match=f"`label: {name}`.*`label: false`"):
        of({**JUDGED, name: values})
    assert relevance(of({**JUDGED, name: values}, label=False)) == [1, 1, 1, 1]


def test_a_split_is_found_by_its_values():
    marks = ["train"] * 8 + ["val"] * 2 + ["test"] * 2
    task = of({**REVIEWS, "fold": marks})
    assert task.fingerprint == of({**REVIEWS, "split": marks}).fingerprint
    assert list(of({**REVIEWS, "fold": marks}, split=False).splits) == ["train"]
    assert list(of({**REVIEWS, "use": ["train"] * 8 + ["holdout"] * 4}).splits) == ["train", "test"]
    with pytest.raises(InputError, match="Unknown split 'unsup'"):
        of({**REVIEWS, "use": ["train", "test", "unsup"] * 4})
    with pytest.raises(InputError, match="position 11: Unknown split 'tset'"):
        of({**REVIEWS, "fold": [*marks[:-1], "tset"]})
    with pytest.raises(InputError, match="the split could be 'first' or 'second'"):
        of({**REVIEWS, "first": marks, "second": marks[::-1]})
