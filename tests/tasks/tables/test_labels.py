"""Labels that are no classes stop a run, and ordinary ones do not."""

import re

import pandas as pd
import pytest

from untrained.errors import InputError, UntrainedWarning
from untrained.tasks.tables import task_from_frame

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")


def labelled(labels, column="label", **options):
    texts = [f"row {number}" for number in range(len(labels))]
    return task_from_frame(pd.DataFrame({"text": texts, column: [*labels]}), **options)


def test_classes_have_their_commonest_spelling_and_are_counted(capsys):
    assert labelled(["CARD", "card", "card.", "card", "Loan", "Loan"]).classes == ("card", "Loan")
    assert "6 rows in 2 classes: 'card' (4), 'Loan' (2)." in capsys.readouterr().err
    labelled([*range(32)] * 2 + [*range(31)])
    assert "' (3), and 2 more (2 to 3 each)." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("classes", "mark"),
    [("012", "-1"), ("ab", "-"), ("01", "#N/A"), ("01", "NA"), ("ab", "?"), ("01", "unknown")],
)
def test_a_mark_of_unlabelled_rows_stops_a_run_until_it_is_dropped_or_kept(classes, mark):
    labels = [mark, *classes] * 3
    with pytest.raises(InputError, match=rf"(?s)`drop_labels`.*'{re.escape(mark)}': .*position 0"):
        labelled(labels)
    assert mark in labelled(labels, drop_labels=[]).classes
    assert labelled(labels, drop_labels=mark.lower()).classes == tuple(classes)


@pytest.mark.parametrize(("scores", "mark"), [([0, 2.5, 5], -1), ([1, 2], 999), ([3, 70], -999)])
def test_a_mark_of_unscored_rows_stops_a_run_too(scores, mark):
    with pytest.raises(InputError, match=f"position 0: the score {mark}, in 1 of"):
        labelled([mark, *scores], "score")
    assert labelled([mark, *scores], "score", drop_labels=mark).tested_targets.tolist() == scores
    assert labelled([mark, *scores], "score", drop_labels=[]).tested_targets[0] == mark


@pytest.mark.parametrize("scores", [[-1, 0, 1], [-2, -1, 0, 3], [-1, 4, 250], [5, 60, 99]])
def test_ordinary_scales_are_read(scores):
    assert labelled(scores, "score").tested_targets.tolist() == scores


@pytest.mark.parametrize(
    ("classes", "slip"),
    [("01" * 20, "-1"), ("0011", "about 0"), ("aab", "but worth it"), (["pos", "neg"] * 9, "neh")],
)
def test_a_slip_is_located_and_may_not_weigh_on_macro_f1(classes, slip):
    with pytest.warns(UntrainedWarning, match=f"'{slip}': The DataFrame, position 0"):
        labelled([slip, *classes])
    with pytest.raises(InputError, match="macro-F1 would weigh each"):
        labelled([slip, *classes], metric="macro_f1")


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", "a,b", "b, a"],
        ["a|b", "b|c", "a|c", "c|a"],
        ["6", "27", "6,27", "27,6"],
        ['["a"]', '["b"]', '["a", "b"]', '["b", "a"]'],
        ["['a']", "['b']", "['a', 'b']", "['b', 'a']"],
        ["[a x]", "[b]", "[a x, b]", "[b, a x]"],
        ["[3]", "[4]", "[3 4]", "[4 3]"],
        [["a"], ["b"], ["a", "b"], ["b", "a"]],
        ["a", "b", "a b", "b a"],
        ["a", "b", "a/b", "b/a"],
    ],
)
@pytest.mark.parametrize("kind", [None, "classes", "clustering"])
def test_several_labels_in_a_field_stop_a_run_until_they_are_combined(labels, kind):
    if kind is None and str(labels[0]).startswith("["):  # lists need no option
        assert labelled(labels * 2).kind == "multilabel"
    else:
        with pytest.raises(
            InputError, match=r"several.*`kind: multilabel`.*`combine_labels: true`"
        ):
            labelled(labels * 2, kind=kind)
    task = labelled(labels * 2, kind=kind, combine_labels=True)
    assert len(task.classes) == 3 and task.tested_targets[2] == task.tested_targets[3]


def test_the_order_of_zeros_and_ones_counts():
    assert len(labelled([[0, 1], [1, 0], [1, 1]] * 2, combine_labels=True).classes) == 3


@pytest.mark.parametrize(
    "classes",
    [
        [-1, 1],
        [-1, 0, 1],
        range(-2, 3),
        "+-0",
        ["none", "unknown", "a", "b"],
        ["Paris, France", "Lyon, France", "Rome, Italy"],
        ["Yes, fully", "Yes, partly", "Yes", "No"],
        ["Phones", "Phones|Cases", "Phones|Other", "Books|Maps", "Books|Art", "Toys|Cars", "Other"],
        ["very bad", "bad", "good", "very good"],
        ["World", "Sci/Tech", "C", "C++", "C#", "R&D", "[deleted]"],
        [["a"], ["b"]],
        ["(0, 5]", "(5, 10]", "[11-15]"],
    ],
)
def test_ordinary_classes_are_read(classes):
    assert len(labelled([*classes] * 5).classes) == len(classes)
