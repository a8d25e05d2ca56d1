import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import untrained
from untrained import UntrainedError
from untrained.errors import UntrainedWarning
from untrained.tasks.sources import DemoData, load_tasks
from untrained.tasks.tables.lists import as_list
from untrained.text import as_text

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")

PAIRS = {"sentence1": ["It's a.", "b", "c"], "sentence2": ["x", "y", "z"]}
LONG = {"query": list("qqqrr"), "candidate": list("abcad"), "label": [1, 0, 0, "no", "yes"]}
LISTS = {"query": list("qr"), "positives": [["a"], ["d"]], "negatives": [["b", "c"], ["a"]]}


def read(item):
    return load_tasks(item, DemoData())[0]


def of(columns, **settings):
    return read({"frame": pd.DataFrame(columns), **settings})


def judged(task):
    queries, documents = (task.splits[name].columns[0] for name in ("test", "documents"))
    rows = task.splits["test"].judgements
    return sorted((as_text(queries[q]), as_text(documents[d]), value) for q, d, value in rows)


def test_every_way_to_write_candidates_gives_one_task(tmp_path):
    task = of(LONG)
    assert task.kind == "reranking"
    assert judged(task) == [
        ("q", "a", 1),
        ("q", "b", 0),
        ("q", "c", 0),
        ("r", "a", 0),
        ("r", "d", 1),
    ]
    lists = pd.DataFrame(LISTS)
    lists.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    lists.to_parquet(tmp_path / "a.parquet")
    in_json = lists.assign(positives=["a", "d"], negatives=lists["negatives"].map(json.dumps))
    in_json.to_csv(tmp_path / "a.csv", index=False)
    for item in (lists, *(tmp_path / f"a.{suffix}" for suffix in ("jsonl", "parquet", "csv"))):
        assert read(item).fingerprint == task.fingerprint
    for frame in (lists, pd.read_parquet(tmp_path / "a.parquet")):  # lists, then NumPy's arrays
        frame.to_csv(tmp_path / "a.csv", index=False)
        assert read(tmp_path / "a.csv").fingerprint == task.fingerprint


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]))))
def test_lists_are_read_as_python_and_json_write_them(texts):
    for written in (str(texts), json.dumps(texts), f"[{' '.join(map(repr, texts))}]"):
        assert as_list(written) == texts


@pytest.mark.parametrize("written", ["['a' ... 'b']", "['a', open('b')]", "['a', 'b]"])
def test_a_list_that_holds_anything_else_is_refused(written):
    with pytest.raises(UntrainedError, match="this list of texts is cut short"):
        as_list(written)


def test_queries_and_documents_make_a_corpus():
    task = of({"query": list("qqr"), "document": list("aba")})
    assert (task.kind, len(task.splits["documents"])) == ("retrieval", 2)
    assert judged(task) == [("q", "a", 1), ("q", "b", 1), ("r", "a", 1)]
    named = of({"x": list("qqr"), "y": list("aba")}, query="x", document="y")
    usual = of({"question": list("qqr"), "answer": list("aba")}, kind="retrieval")
    assert named.fingerprint == usual.fingerprint == task.fingerprint
    with pytest.warns(UntrainedWarning, match="1 rows repeat an earlier query and document"):
        assert of({"query": list("qqrr"), "document": list("abaa")}).fingerprint == task.fingerprint


def test_a_query_finds_itself_only_if_that_is_relevant():
    def ndcg(columns, **settings):
        task = {"frame": pd.DataFrame(columns), **settings}
        return untrained.evaluate(untrained.BM25(), task)["test"][0]

    texts = ["red fox", "red fox runs", "blue owl", "blue owl flies"]
    both_ways = {"query": texts, "document": [texts[n] for n in (1, 0, 3, 2)]}
    assert ndcg(both_ways) == ndcg(both_ways, ignore_identical_ids=True) == 100
    assert ndcg(both_ways, ignore_identical_ids=False) == pytest.approx(63.09, abs=0.01)
    assert ndcg({"query": texts, "document": texts}) == 100
    mined = {"query": ["a b"], "positive": ["a c"], "negatives": [["A  b", "d"]]}
    assert judged(of(mined)) == [("a b", "a c", 1), ("a b", "d", 0)]


def test_a_query_without_a_relevant_candidate_is_left_out(capsys):
    more = {"query": ["s", "s"], "candidate": ["e", "f"], "label": [0, 0]}
    assert of({name: LONG[name] + more[name] for name in LONG}).fingerprint == of(LONG).fingerprint
    assert "1 (such as 's') of 3 queries have no relevant candidate" in capsys.readouterr().err


def test_each_sentence_keeps_one_translation():
    pairs = {"sentence1": list("abcdeE"), "sentence2": list("xyxzwz")}
    kept = of(pairs, kind="bitext").splits["test"].columns
    assert ["".join(map(as_text, column)) for column in kept] == ["abd", "xyz"]


@pytest.mark.parametrize(
    "columns",
    [
        {"document": ["a", "d"], "negatives": LISTS["negatives"]},
        {"positive": ["a", "d"], "hard_negatives": LISTS["negatives"]},
        {"positive": ["a", "d"], "negatives": ['[ "b", "c" ]', '[\n  "a"\n]']},
    ],
)
def test_negatives_are_candidates_however_they_are_written(columns):
    assert of({"query": list("qr"), **columns}).fingerprint == of(LONG).fingerprint


@pytest.mark.parametrize("none", [[], None, "", "[ ]"])
def test_a_query_without_negatives_is_left_out(none):
    assert judged(of({**LISTS, "negatives": [none, ["a"]]})) == [("r", "a", 0), ("r", "d", 1)]


def test_the_splits_share_one_corpus():
    task = of({"query": list("pqr"), "document": list("abc"), "split": ["train", "dev", "test"]})
    assert judged(task) == [("r", "c", 1)]
    assert sorted(map(as_text, task.splits["documents"].columns[0])) == ["a", "b", "c"]


def test_the_other_kinds_keep_their_text_raw():
    similarity = of({**PAIRS, "score": [1, 2.5, 3]}, kind="similarity")
    assert (similarity.rules.metric, as_text(next(similarity.sentences()))) == (
        "spearman",
        "It's a.",
    )
    duplicates = of({**PAIRS, "is_duplicate": ["No", "yes", "1"]}, kind="duplicates")
    assert duplicates.tested_targets.tolist() == [0, 1, 1]
    assert len(of(PAIRS, kind="bitext").splits["test"]) == 3
    assert of({"text": list("abc"), "label": list("xyx")}, kind="clustering").classes == ("x", "y")
    excel = of({**PAIRS, "label": ["WAHR", "FALSCH", "VRAI"]}, kind="duplicates")
    assert excel.tested_targets.tolist() == [1, 0, 1]


def test_only_test_rows_count_where_there_are_any(tmp_path):
    marked = of({**PAIRS, "split": ["train", "test", "test"]}, kind="bitext")
    pd.DataFrame(PAIRS)[1:].to_csv(tmp_path / "test.csv", index=False)
    assert read({"test": tmp_path / "test.csv", "kind": "bitext"}).fingerprint == marked.fingerprint


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        (PAIRS, {}, "for translations, set `kind: bitext`"),
        (PAIRS, {"kind": "retrieval"}, "no column for the query"),
        (PAIRS, {"kind": "bitext", "label": "x"}, "`label` does not apply to `kind: bitext`"),
        (PAIRS, {"kind": "bitext", "metric": "accuracy"}, "`metric: accuracy` is for classes"),
        (PAIRS, {"kind": "bitext", "drop_labels": ["x"]}, "has no labels"),
        ({**PAIRS, "label": [0, 1, 2]}, {"kind": "duplicates"}, "position 2: the label '2' is not"),
        ({**PAIRS, "label": [1, 1, 1]}, {"kind": "duplicates"}, "needs yeses and noes"),
        ({**PAIRS, "label": [1, 0, 1]}, {"kind": "clustering"}, "needs one text"),
        ({"text": ["a", "b"], "label": [0, 1]}, {"kind": "clustering"}, "no two rows"),
        ({"text": ["a", "b"], "score": [0, 1]}, {"kind": "similarity"}, "needs pairs"),
        ({"query": ["q"], "candidate": ["a"]}, {}, "of labels or negatives"),
        ({**LONG, "label": [0] * 5}, {}, "no query has a relevant document"),
        ({**LONG, "label": [0.5] * 5}, {}, "'0.5' is not yes, no or a whole number"),
        ({**LISTS, "positives": [[], ["a"]]}, {}, "skip_incomplete"),
        (
            {**LISTS, "negatives": [["b"], ["a", " "]]},
            {},
            "position 1: a query or document is empty",
        ),
        ({**LISTS, "x": [0, 1]}, {"label": "x"}, "`label` does not apply to positives"),
        ({**LONG, "label": [1, 2, 3, 1, 2]}, {}, "no candidate has the relevance 0"),
        (PAIRS, {"kind": "bitext", "ignore_identical_ids": True}, "does not apply to `kind: bi"),
        ({**PAIRS, "label": [0, 1, 1]}, {"label": False}, "is for queries and documents"),
    ],
)
def test_what_does_not_fit_the_kind_is_refused(columns, settings, message):
    with pytest.raises(UntrainedError, match=message):
        of(columns, **settings)


def test_hugging_face_datasets_are_tables():
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["bad", "good"])
    )

    def part(texts, labels):
        return datasets.Dataset.from_dict({"text": list(texts), "label": labels}, features)

    parts = {"train": part("abc", [1, 0, 1]), "validation": part("de", [0, 1])}
    with pytest.warns(UntrainedWarning) as caught:
        task = read(datasets.DatasetDict(**parts, test=part("f", [-1]), extra=part("g", [0])))
    assert ["hidden" in str(one.message) for one in caught] == [True, False, False]
    assert task.classes == ("bad", "good") and task.tested_targets.tolist() == [0, 1]
    assert list(map(as_text, read(parts["train"].select([2, 1])).sentences())) == ["c", "b"]
    assert read(datasets.Dataset.from_dict(LISTS)).fingerprint == of(LONG).fingerprint
    assert read({"frame": datasets.Dataset.from_dict(PAIRS), "kind": "bitext"}).kind == "bitext"
    with pytest.raises(UntrainedError, match="is a stream"):
        read(parts["train"].to_iterable_dataset())


@pytest.mark.parametrize("hidden", [{"label": [-1.0] * 3}, {"label": [None] * 3}, {}])
def test_a_split_with_hidden_labels_is_left_out(hidden):
    datasets = pytest.importorskip("datasets")
    parts = {"test": PAIRS | hidden, "validation": {**PAIRS, "label": [1.0, 2.5, 3.0]}}
    data = datasets.DatasetDict({k: datasets.Dataset.from_dict(v) for k, v in parts.items()})
    with pytest.warns(UntrainedWarning, match="'test' is left out"):
        task = read({"frame": data, "kind": "similarity"})
    assert task.tested_targets.tolist() == [1.0, 2.5, 3.0]


def test_two_named_classes_are_no_and_yes():
    datasets = pytest.importorskip("datasets")

    def answers(names):
        data = datasets.Dataset.from_dict({**PAIRS, "label": [0, 1, 1]})
        data = data.cast_column("label", datasets.ClassLabel(names=names))
        return read({"frame": data, "kind": "duplicates"}).tested_targets.tolist()

    assert answers(["yes", "no"]) == [1, 0, 0]
    assert answers(["other", "same"]) == [0, 1, 1]
    assert answers(["paraphrase", "not_paraphrase"]) == [1, 0, 0]
    with pytest.raises(UntrainedError, match="which of the classes 'red' and 'blue' means yes"):
        answers(["red", "blue"])
