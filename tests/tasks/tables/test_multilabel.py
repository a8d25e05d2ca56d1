"""However a table writes its rows' labels, it is the same task."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.texts import sentences
from untrained.errors import InputError, UntrainedWarning
from untrained.tasks.stored import read_task, write_task
from untrained.tasks.tables import task_from_frame

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")

NAMES = ("billing", "café", "login")
TARGETS = np.array([[number >> place & 1 for place in range(3)] for number in range(8)] * 2)
LISTS = [[name for name, bit in zip(NAMES, row, strict=True) if bit][::-1] for row in TARGETS]
TEXTS = sentences(len(TARGETS))
COLUMNS = dict(zip(NAMES, TARGETS.T, strict=True))


def labelled(columns, **options):
    columns = columns if isinstance(columns, dict) else {"labels": columns}
    frame = pd.DataFrame(columns)
    return task_from_frame(frame.assign(text=TEXTS[: len(frame)]), kind="multilabel", **options)


def columns_of(no, yes):
    return {name: [(no, yes)[bit] for bit in own] for name, own in COLUMNS.items()}


WAYS = {
    "lists": {"labels": LISTS},
    "tags": {"tags": LISTS},
    **{
        f"joined by {mark!r}": {"labels": [*map(mark.join, LISTS)]}
        for mark in (",", "; ", "|", " ", "/", " and ")
    },
    "JSON": {"labels": [*map(json.dumps, LISTS)]},
    "NumPy": {"labels": [str(np.array(own)) for own in LISTS]},
    "NumPy's scalars": {"labels": [str([*np.array(own)]) for own in LISTS]},
    "tuples": {"labels": [*map(tuple, LISTS)]},
    "capitals and repeats": {"labels": [*LISTS[:-1], [*LISTS[-1], "LOGIN", "login."]]},
    "0 and 1": {"id": range(16), **COLUMNS, "stars": [1, 2, 3, 4] * 4},
    "true and false": columns_of(False, True),
    "1.0 or nothing": columns_of(None, 1.0),
    "exponents": columns_of("0.00E+00", "1.00E+00"),
    "ticks": columns_of("", "x"),
    "ticks and dashes": columns_of("", "x") | {"login": columns_of("-", "x")["login"]},
    "beside flags": {**COLUMNS, "checked": [True] * 16, "is_valid": [False, True] * 8},
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_writing_labels_gives_one_task(read, tmp_path, way):
    frame = pd.DataFrame({"text": TEXTS, **WAYS[way]})
    tasks = [
        labelled(WAYS[way]),
        read(frame.to_csv(index=False), kind="multilabel"),
        read(frame.to_json(orient="records", lines=True), "task.jsonl", kind="multilabel"),
    ]
    tasks.append(read_task(write_task(tasks[0], tmp_path)))
    for task in tasks:
        assert (task.kind, task.classes) == ("multilabel", NAMES)
        assert task.tested_targets.tolist() == TARGETS.tolist()
    assert len({task.fingerprint for task in tasks}) == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1,0", "2,1", "2"],
        ["[0]", "[1 0]", "[2, 1]", "[2.0]"],
        [[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]],
        ["1,0,0", "1,1,0", "0,1,1", "0,0,1"],
        ["[1. 0. 0.]", "[1. 1. 0.]", "[0. 1. 1.]", "[0. 0. 1.]"],
    ],
)
def test_numbers_are_labels_but_lists_of_bits_are_not(labels):
    task = labelled(labels)
    assert task.classes == ("0", "1", "2")
    assert task.tested_targets.tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]]


def test_the_options_choose_the_columns_and_the_separator(capsys):
    assert labelled({**COLUMNS, "is_new": [0, 1] * 8}, label=NAMES[1:]).classes == NAMES[1:]
    shown = "16 rows, 4 of them with none of the 2 labels: 'café' (8), 'login' (8)."
    assert shown in capsys.readouterr().err
    assert labelled(["a, b|c", "c"], separator="|").classes == ("a, b", "c")


def test_a_rare_labels_column_is_found_below_many_blanks(read):
    texts = sentences(300)
    lines = [f"{text},{'1' * (row > 0)},{'1' * (row > 290)}" for row, text in enumerate(texts)]
    task = read("\n".join(["text,usual,rare", *lines]), kind="multilabel")
    assert task.tested_targets.sum(0).tolist() == [9, 299]


@pytest.mark.parametrize(
    ("way", "last"), [("0 and 1", "Total,,8,8,8,40"), ("ticks", "```"), ("joined by '|'", "Total,")]
)
def test_a_last_line_of_totals_or_markdown_is_no_row(read, way, last):
    written = pd.DataFrame({"text": TEXTS, **WAYS[way]}).to_csv(index=False)
    assert read(written + last, kind="multilabel").tested_targets.tolist() == TARGETS.tolist()


def test_labels_joined_by_unquoted_commas_are_named_as_the_cause(read):
    with pytest.raises(InputError, match=r"line 3: .*fields"):
        read("text,labels\none,a\ntwo,a,b\nthree,b\n", kind="multilabel")


def test_a_slip_stops_a_run_only_where_it_would_weigh_like_a_label():
    slipped = [*LISTS[:-1], ["billing", "logn"]]
    with pytest.raises(InputError, match=r"(?s)may be slips.*'logn': .*position 15"):
        labelled(slipped)
    with pytest.warns(UntrainedWarning, match="'logn'"):
        labelled(slipped, metric="micro_f1")
    assert labelled(slipped, drop_labels=["logn"]).classes == NAMES
    assert labelled(slipped, drop_labels=[]).classes == (*NAMES, "logn")


def test_dicts_of_labels_are_not_taken_for_classes(read):
    with pytest.raises(InputError, match="no list of labels"):
        read("text,labels\none,\"{'a': 0, 'b': 1}\"\ntwo,\"{'a': 1, 'b': 1}\"\n")


def test_dropping_a_label_drops_the_rows_that_have_no_other():
    task = labelled(["a,b", "b,c", "c", "", "a"], drop_labels="C")
    assert task.tested_targets.tolist() == [[1, 1], [0, 1], [0, 0], [1, 0]]


def test_a_datasets_lists_of_classes_have_their_names():
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_dict({"text": TEXTS, "labels": [*map(np.flatnonzero, TARGETS)]})
    data = data.cast_column("labels", datasets.Sequence(datasets.ClassLabel(names=[*NAMES])))
    task = task_from_frame(data, kind="multilabel")
    assert (task.classes, task.fingerprint) == (NAMES, labelled(LISTS).fingerprint)


def test_an_id_is_a_group_though_every_row_has_other_labels():
    labels = [[f"a{row % 8}", f"b{row // 8}"] for row in range(64)]
    frame = pd.DataFrame({"text": sentences(64), "labels": labels, "user": np.arange(64) // 4})
    assert len(set(task_from_frame(frame, kind="multilabel").groups("train"))) == 16


SPLIT = {"split": ["train", "train", "test"]}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["a,b|c", "a"], {}, "',' or '\\|'. Set `separator`"),
        (["a", "b"], {}, "no row seems to have two labels"),
        ([["a", "b"], None], {}, "position 1: the label is missing.*`skip_incomplete"),
        ({"a": [1, 0, None], "b": [0, 1, 1]}, {}, "position 2: the label is missing"),
        ({"a": [1, 0, -1], "b": [0, 1, 1]}, {}, "position 2: the label '-1'.*If 'a' is no label"),
        ({"a": [1, 0], "b": ["u", "v"]}, {}, "no column of labels, nor two of 0 and 1"),
        (COLUMNS, {"label": ["login", "logout"]}, "no column 'logout'"),
        ([[0.1, 0.9], [0.7, 0.3]], {}, "look like fractions"),
        (["a,b", "NA", "b"], {}, "(?s)usually mark unlabelled rows.*'NA': .*position 1"),
        (["{'a': 0, 'b': 1}", "{'a': 1, 'b': 1}"], {}, "position 0: .* no list of labels"),
        (["[{'name': 'a'}, {'name': 'b'}]", "[]"], {}, "position 0: .* no list of labels"),
        (["['a', 'b']", "['b', 'a"], {}, "position 1: .* is cut short"),
        ({**COLUMNS, "customer": [0, 1] * 8}, {}, "'customer' could be a label or an id"),
        ({"labels": ["a,b", "", "a"], "split": ["train", "dev", "test"]}, {}, "no dev row has"),
        ([["a"], []], {}, "fewer than two different labels"),
        ({"labels": ["a,b", "a", "c,d"], **SPLIT}, {}, "position 2: .* label 'c', 'd'"),
        ({"labels": ["a,b", "a", ""], **SPLIT}, {}, "no test row has a label"),
        (LISTS, {"metric": "accuracy"}, "`metric: accuracy` is for classes"),
        (LISTS, {"combine_labels": True}, "`combine_labels` does not apply"),
    ],
)
def test_refusals_name_the_cause(columns, options, message):
    with pytest.raises(InputError, match=message):
        labelled(columns, **options)
