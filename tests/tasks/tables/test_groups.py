"""Nothing crosses from training to test: copies, and the rows of one customer or document."""

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.texts import sentences
from untrained.errors import InputError
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.tasks.stored import read_task, write_task
from untrained.tasks.tables import resolve_entry, task_from_files, task_from_frame

ROWS = np.arange(120)


def table(**columns):
    return pd.DataFrame({"text": sentences(len(ROWS)), "label": ROWS % 2, **columns})


def group_count(frame, **options):
    return len(set(task_from_frame(frame, **options).groups("train")))


def sizes(task):
    return {name: len(split) for name, split in task.splits.items()}


@pytest.mark.parametrize("name", ["customer_id", "userId", "docid", "ID", "Speaker", "id_client"])
def test_an_id_whose_values_repeat_is_the_group(name):
    frame = table(**{name: ROWS // 4})
    assert (group_count(frame), group_count(frame, group=False)) == (30, 120)


@pytest.mark.parametrize(
    "columns",
    [
        {"id": ROWS},
        {"project_id": 7},
        {"label_id": ROWS % 2 + 10},
        {"label": ROWS % 30, "intent_id": ROWS % 30},
        {"label": ROWS % 30, "domain_id": ROWS % 15},
        {"paid": ROWS // 4},
        {"speaker": ROWS // 60},
        {"annotator_id": ROWS // 40},
        {"user_id": ["NA"] * 60 + [None] * 60},
    ],
    ids=" ".join,
)
def test_other_columns_group_nothing_and_keep_the_tasks_identity(columns):
    frame = table(**columns)
    assert group_count(frame) == 120
    assert (
        task_from_frame(frame).fingerprint == task_from_frame(frame[["text", "label"]]).fingerprint
    )


def test_any_column_can_be_named_and_changes_the_identity():
    frame = table(day=pd.to_datetime(ROWS // 6, unit="D"))
    assert group_count(frame, group="day") == 20
    assert task_from_frame(frame, group="day").fingerprint != task_from_frame(frame).fingerprint


def pairs(first, second, label=ROWS % 2):
    texts = np.array(sentences(240))
    return pd.DataFrame({"premise": texts[first], "hypothesis": texts[second], "label": label})


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (ROWS, 120 + ROWS, 120),
        (ROWS // 3, 120 + ROWS, 40),
        (ROWS, 120 + ROWS // 4, 30),
        (ROWS, ROWS // 3 * 3 + (ROWS + 1) % 3, 40),  # on either side
        (ROWS // 3, 120 + ROWS % 7, 40),  # both together would chain all
        (ROWS, 120 + ROWS % 3, 120),  # too few for folds
    ],
)
def test_pairs_that_share_a_sentence_share_a_fold(first, second, count):
    frame = pairs(first, second)
    assert group_count(frame) == count
    assert group_count(frame, group=False) == group_count(frame, keep_copies=True) == 120


def test_a_sentence_that_names_the_label_groups_nothing():
    assert group_count(pairs(ROWS, 120 + ROWS % 12, label=ROWS % 12)) == 120


def test_a_classifier_cannot_score_by_recognising_a_premise():
    frame = pairs(ROWS // 3, 120 + ROWS, np.random.default_rng(0).integers(2, size=40)[ROWS // 3])
    grouped, mixed = (
        untrained.evaluate(untrained.NGrams(), task)["test"][0]
        for task in (frame, {"frame": frame, "group": False})
    )
    assert grouped < 68 and mixed > 85


def test_nested_ids_give_the_wider_and_crossing_ones_a_question():
    assert group_count(table(paragraph_id=ROWS // 3, doc_id=ROWS // 6)) == 20
    with pytest.raises(InputError, match="'user_id' or 'product_id', but not by all at once"):
        task_from_frame(table(user_id=ROWS // 4, product_id=ROWS % 29))


def test_an_id_with_too_few_values_for_folds_is_a_question():
    frame = table(annotator_id=ROWS // 20, label=(ROWS % 4 == 0) ^ (ROWS < 60))
    with pytest.raises(
        InputError, match=r"too few values.*`group: 'annotator_id'`.*`group: false`"
    ):
        task_from_frame(frame)
    assert group_count(frame, group="annotator_id") == 6


def test_a_text_that_customers_share_does_not_chain_them(capsys):
    frame = table(customer_id=ROWS // 4)
    frame.loc[::4, "text"] = "Thanks!"
    task = task_from_frame(frame)
    assert (len(set(task.groups("train"))), sizes(task)) == (30, {"train": 91})
    assert "29 of 120 rows are copies" in capsys.readouterr().err


def test_copies_of_test_and_dev_rows_are_dropped_and_counted(capsys):
    frame = table(split=np.repeat(["train", "dev", "test"], 40))
    copies = frame[70:90].assign(text=frame["text"][70:90].str.upper() + "!")
    frame = pd.concat([frame, copies.assign(split="train"), copies[15:].assign(split="dev")])
    assert sizes(task_from_frame(frame)) == {"train": 40, "dev": 40, "test": 40}
    said = capsys.readouterr().err
    assert "20 of 60 train rows are copies" in said and "5 of 45 dev rows are copies" in said
    assert sizes(task_from_frame(frame, keep_copies=True)) == {"train": 60, "dev": 45, "test": 40}


def test_a_table_that_tests_on_its_training_rows_is_refused():
    with pytest.raises(InputError, match=r"all 120 train rows are copies.*keep_copies"):
        task_from_frame(pd.concat([table(split="train"), table(split="test")]))


def test_an_id_on_both_sides_of_a_given_split_is_a_question():
    frame = table(user_id=ROWS // 4, split=np.where(ROWS < 82, "train", "test"))
    with pytest.raises(InputError, match="2 of 82 train rows share their 'user_id' with test rows"):
        task_from_frame(frame)
    assert sizes(task_from_frame(frame, group="user_id")) == {"train": 80, "test": 38}
    assert sizes(task_from_frame(frame, group=False)) == {"train": 82, "test": 38}


def test_an_error_offers_no_setting_that_would_drop_every_training_row():
    with pytest.raises(InputError, match=r"80 of 80 train rows.*`split: false`.*`group: false`"):
        task_from_frame(table(product_id=ROWS % 15, split=np.where(ROWS < 80, "train", "test")))


def test_an_error_says_that_the_training_rows_of_a_label_were_copies():
    rare = pd.DataFrame({"text": "Hello!", "label": 2, "split": ["train", "test"] * 8})
    frame = pd.concat([table(split=np.where(ROWS < 80, "train", "test")), rare])
    with pytest.raises(InputError, match=r"'2' is in no training row.*`keep_copies: true`"):
        task_from_frame(frame)


def test_questions_and_answers_are_pointed_to_retrieval():
    with pytest.raises(InputError, match="`kind: retrieval`"):
        task_from_frame(pd.DataFrame({"question": sentences(9), "answer": sentences(9, seed=1)}))


def test_row_numbers_that_start_again_in_each_file_are_no_ids(tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in ("train", "test")}
    for path, part in zip(files.values(), (table()[:60], table()[60:]), strict=True):
        part.assign(id=range(60)).to_csv(path, index=False)
    assert sizes(task_from_files(resolve_entry(files))) == {"train": 60, "test": 60}


def test_a_classifier_cannot_score_by_recognising_a_customer():
    customers = np.arange(240) // 4
    signatures = np.array(sentences(60, seed=1, words=3))[customers]
    labels = np.random.default_rng(0).integers(2, size=60)[customers]
    texts = [*map(" ".join, zip(sentences(240, words=5), signatures, strict=True))]
    frame = pd.DataFrame({"customer_id": customers, "text": texts, "label": labels})
    grouped, mixed = (
        untrained.evaluate(untrained.NGrams(), task, protocol="converged")["test"][0]
        for task in (frame, {"frame": frame, "group": False})
    )
    assert grouped < 68 and mixed > 90


def test_groups_with_mixed_classes_need_not_be_stratified():
    frame = table(label=ROWS % 11, doc_id=ROWS // 10)
    assert 0 <= untrained.evaluate(untrained.NGrams(), frame, protocol="converged")["test"][0] < 25


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("classes", ["text", "label"]),
        ("scores", ["text", "label"]),
        ("clustering", ["text", "label"]),
        ("similarity", ["text", "text2", "label"]),
        ("duplicates", ["text", "text2", "label"]),
        ("bitext", ["text", "text2"]),
        ("retrieval", ["query", "document"]),
        ("reranking", ["query", "positive", "negative"]),
    ],
)
def test_a_group_is_one_unit_of_an_interval_also_in_a_stored_task(kind, names, tmp_path):
    frame = pd.DataFrame({name: sentences(120, seed) for seed, name in enumerate(names)})
    frame = frame.assign(label=ROWS % 2, user_id=ROWS // 4)[[*names, "user_id"]]
    task = read_task(write_task(task_from_frame(frame, kind=kind), tmp_path))
    way = kind_of(task, Protocol.named("converged")).resampling()
    assert way.unit_count - way.added == 30
