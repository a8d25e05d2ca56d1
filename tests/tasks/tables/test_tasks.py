"""From a table and its options to a task: columns, splits, classes and names."""

import json
import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from untrained.errors import InputError, UntrainedWarning
from untrained.tasks.sources import DemoData, Reference, find_tasks
from untrained.tasks.tables import fields, task_from_frame

TABLE = "text,label\ngood,1\nbad,0\n"


def with_splits(*names):
    return "text,label,split\n" + "".join(f"{n} {y},{y},{n}\n" for n in names for y in "01")


def only_task(tasks):
    (reference,) = find_tasks(tasks, DemoData())
    return Reference(**json.loads(json.dumps(asdict(reference)))).read()


@pytest.mark.parametrize(
    "header",
    [
        "text,text_b,label",
        "sentence1,sentence2,label",
        "Premise,Hypothesis,gold_label",
        "Text A,text-b,CLASS",
    ],
)
def test_pairs_are_found_by_their_usual_names(header, read, rows):
    assert rows(read(f"{header}\na,b,y\nc,d,n\n")) == [("a", "b", "y"), ("c", "d", "n")]


def test_columns_can_be_named(read, rows):
    task = read(
        "text,Q,2024,part\nx,a,7,tr\ny,b,-1.5,tr\n",
        sentence1="q",
        sentence2="text",
        score=2024,
        split="part",
    )
    assert rows(task) == [("a", "x", 7), ("b", "y", -1.5)]
    assert (task.kind, task.rules.rescales_scores) == ("scores", True)


def test_a_title_and_a_body_can_be_one_text(read, rows):
    content = "body,label,title\nIt broke.,0,Bad\n,1,Good\nFine.,1,\n"
    expected = [("Bad It broke.", "0"), ("Good", "1"), ("Fine.", "1")]
    assert rows(read(content, text=["title", "body"])) == expected
    search = read("query,title,text\ncats?,Cats,purr\n", document=["title", "text"])
    assert search.fingerprint == read("query,document\ncats?,Cats purr\n").fingerprint


def test_kind_chooses_between_a_label_and_a_score(read, rows):
    content = "text,label,score\na,y,1\nb,n,2\n"
    assert rows(read(content, kind="scores")) == [("a", 1), ("b", 2)]
    assert rows(read(content, kind="classes")) == [("a", "y"), ("b", "n")]
    assert rows(read("text,label\na,0.5\nb,2\n", kind="scores")) == [("a", 0.5), ("b", 2)]


@pytest.mark.parametrize(
    ("marks", "splits"),
    [
        (["train"], ["train"]),
        (["Test", "TRAINING"], ["train", "test"]),
        (["test", "validation", "train"], ["train", "dev", "test"]),
        (["tr", "val", "te"], ["train", "dev", "test"]),
    ],
)
def test_a_split_column_decides_the_scheme(marks, splits, read):
    task = read(with_splits(*marks))
    assert [(name, len(split)) for name, split in task.splits.items()] == [(s, 2) for s in splits]
    assert list(read(None, split=False).splits) == ["train"]


def test_dev_rows_are_the_test_set_when_there_is_no_other(read, rows):
    with pytest.warns(UntrainedWarning, match="the dev rows are the test set"):
        task = read(with_splits("train", "dev"))
    assert list(task.splits) == ["train", "test"]
    assert rows(task, "test") == [("dev 0", "0"), ("dev 1", "1")]


def test_a_row_of_totals_is_left_out(read, rows):
    assert rows(read("text,score\na,1\nb,2\nTotal,3\nMean,1.5\n")) == [("a", 1), ("b", 2)]
    assert rows(read("text,score\na,1\nb,2\nAverage,2\n"))[-1] == ("Average", 2)


def test_an_unlabelled_score_can_be_dropped(read, rows):
    content = "text,score\na,-1.0\nb,NA\nc,1.5\nd,2\n"
    assert rows(read(content, drop_labels=[-1, "NA"])) == [("c", 1.5), ("d", 2)]


def test_the_rules_say_whose_table_it_is_and_what_is_measured(read):
    assert (read(TABLE).rules.is_user_table, read(None).rules.metric) == (True, None)
    assert read(None, metric="macro_f1").rules.metric == "macro_f1"


def test_incomplete_rows_can_be_dropped(read, rows):
    with pytest.warns(UntrainedWarning, match=r"line 4: the label is missing.*\(2 of 4\)"):
        task = read(TABLE + "unlabelled,\n,1\n", skip_incomplete=True)
    assert rows(task) == [("good", "1"), ("bad", "0")]


def test_each_distinct_text_is_tokenised_once(read, monkeypatch):
    seen, tokenise = [], fields.tokenise
    monkeypatch.setattr(fields, "tokenise", lambda text: seen.append(text) or tokenise(text))
    task = read("s1,s2,label\nIt's on.,No!,0\nNo!,It's on.,1\n")
    assert seen == ["It's on.", "No!"]
    assert next(task.sentences()) == ("It", "'s", "on", ".")
    assert next(read(None, tokenised=True).sentences()) == ("It's", "on.")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "Title\nbody,label\na,1\n",
            {},
            "no column of sentences among 'body', 'label'. Set `text`",
        ),
        ("text,y\na,1\n", {}, "no column of labels or scores"),
        ("body,label\na,1\n", {}, "Options go in a YAML file"),
        (TABLE, {"label": "stars"}, "no column 'stars' among 'text', 'label'"),
        ("text,label,score\na,1,1\n", {}, "could be 'label' or 'score'. Set `label` or `score`"),
        ("question,sentence,label\na,b,1\n", {}, "could be 'question' or 'sentence'"),
        ("text,label,label\na,1,0\n", {}, "has 'label' twice"),
        (TABLE, {"label": "text"}, "one column is given two roles"),
        ("text,label\na,0.5\nb,2\n", {}, "the labels look like scores. Set `kind`"),
        ("text,label\na,yes\nb,YES\n", {}, "every training row has the label 'yes'"),
        ("text,score\na,2\nb,2.0\n", {}, "every train score is 2"),
        (TABLE + "meh,\n", {}, "line 4: the label is missing. To drop such rows (1 of 3)"),
        (with_splits("train") + "c,2,test\n", {}, "line 4: the label '2' is in no training row"),
        (with_splits("train", "tset"), {}, "line 4: Unknown split 'tset'. Did you mean 'test'?"),
        (with_splits("test"), {}, "has no train rows"),
        ("text,score\na,1\nb,2\n", {"metric": "macro_f1"}, "`metric: macro_f1` is for classes"),
        (TABLE, {"metric": "f1"}, "'accuracy', 'macro_f1' or"),
        (TABLE, {"drop_labels": [0, 1]}, "has no rows left"),
        (TABLE, {"lable": "x"}, "Did you mean 'label'?"),
        (TABLE, {"sheet": "data"}, "`sheet` does not apply"),
        (TABLE, {"encoding": "utf-9"}, "not a known text encoding"),
        (TABLE, {"delimiter": "::"}, "give one character"),
        (TABLE, {"sentence1": "text"}, "needs both `sentence1` and `sentence2`"),
        (TABLE, {"test": "other.csv"}, "not both"),
        (TABLE, {"label": ["a", "b"]}, "are for `kind: multilabel`"),
        (TABLE, {"text": ["text", "label"]}, "one column is given two roles"),
        (TABLE, {"text": []}, "may not be empty"),
        (None, {}, "task.csv does not exist"),
    ],
)
def test_refusals_name_the_cause(content, options, message, read):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content, **options)


def test_a_yaml_entry_finds_its_files_beside_itself(tmp_path, rows):
    (tmp_path / "a.csv").write_text("body;label\ngood;1\nbad;0\n")
    (tmp_path / "b.jsonl").write_text('{"body": ["As", "it-is."], "label": 1.0}\n')
    (tmp_path / "reviews.yaml").write_text("train: a.csv\ntest: b.jsonl\ntext: body\n")
    task = only_task(str(tmp_path / "reviews.yaml"))
    assert (task.name, task.classes) == ("reviews", ("0", "1"))
    assert task.splits["test"].columns == ([("As", "it-is.")],)
    assert rows(task, "test") == [("As it-is.", "1")]


def test_yaml_never_builds_objects(tmp_path):
    (tmp_path / "task.yaml").write_text("path: !!python/object/apply:os.getcwd []\n")
    with pytest.raises(InputError, match="as YAML"):
        only_task(tmp_path / "task.yaml")


@pytest.mark.parametrize(
    ("test_file", "message"),
    [
        ("text,label\na,1\nb,2\n", "test.csv, line 3: the label '2' is in no training row"),
        ("s1,s2,label\na,b,1\n", "test.csv has pairs with a label"),
        (with_splits("test", "dev"), "test.csv, line 4: a dev row is in the test file"),
    ],
)
def test_separate_files_must_agree(test_file, message, tmp_path):
    (tmp_path / "train.csv").write_text(TABLE)
    (tmp_path / "test.csv").write_text(test_file)
    with pytest.raises(InputError, match=re.escape(message)):
        only_task({"train": tmp_path / "train.csv", "test": tmp_path / "test.csv"})


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ({"path": "reviews.csv"}, "reviews"),
        ({"path": "समीक्षा.csv"}, "समीक्षा"),
        ({"path": "cafe\u0301.csv"}, "café"),
        ({"path": "classification.csv"}, "classification"),
        ({"path": "cr.csv"}, "own/cr"),
        ({"path": "SICKEntailment.csv"}, "own/SICKEntailment"),
        ({"path": "a.csv", "name": "demo/CR"}, "demo_CR"),
        ({"path": "a (1).csv"}, "a _1_"),
        ({"train": "spam_train.csv"}, "spam"),
        ({"train": "spam/train.csv"}, "spam"),
    ],
)
def test_names_are_never_those_of_built_in_tasks(entry, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spam").mkdir()
    (tmp_path / (entry.get("path") or entry["train"])).write_text(TABLE)
    (reference,) = find_tasks(entry, DemoData())
    monkeypatch.chdir(tmp_path / "spam")  # a queued job starts elsewhere
    assert reference.read().name == name


def test_files_mix_with_names_but_may_not_share_one(tmp_path):
    paths = [tmp_path / "data.csv", tmp_path / "data.tsv"]
    for path in paths:
        path.write_text(TABLE)
    assert [r.data for r in find_tasks(["CR", str(paths[0])], DemoData())] == ["demo", "file"]
    with pytest.raises(InputError, match="Two tasks are called 'data'"):
        find_tasks(paths, DemoData())


def test_a_frame_is_read_like_a_file(rows):
    frame = pd.DataFrame(
        {0: [np.array(["a", "b"]), "c."], 1: pd.array([2, 1], "Int64")}, index=[9, 4]
    )
    task = task_from_frame(frame, text=0, label=1, name="TREC")
    assert (task.name, rows(task)) == ("own/TREC", [("a b", "2"), ("c.", "1")])
    frame.loc[4, 1] = pd.NA
    with pytest.raises(InputError, match="position 1: the label is missing"):
        task_from_frame(frame, text=0, label=1)
    with pytest.raises(InputError, match="`encoding` does not apply to a DataFrame"):
        task_from_frame(frame, encoding="utf-8")


def test_tasks_load_no_heavy_library():
    script = "import sys, untrained.tasks.sources; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "pyarrow", "openpyxl", "sacremoses", "torch"}.intersection(loaded)
