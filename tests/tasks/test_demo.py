import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from untrained.errors import InputError
from untrained.tasks.catalogue import SUITES
from untrained.tasks.demo import DEMO_TASKS, demo_data_folder, demo_vectors_file, writing
from untrained.tasks.demo.lexicon import VERBS, with_ed
from untrained.tasks.demo.probing import LENGTHS
from untrained.tasks.sources import DemoData, find_tasks


@cache
def demo_task(name, rows=400):
    (reference,) = find_tasks(name, DemoData(rows))
    return reference.read()


def training_rows(name):
    task = demo_task(name)
    train = task.splits["train"]
    return zip(train.columns[0], (task.classes[target] for target in train.targets), strict=True)


@pytest.fixture(scope="module")
def vectors():
    rows = map(str.split, demo_vectors_file().read_text().splitlines())
    return {word: np.array(entries, dtype=float) for word, *entries in rows}


def pooled_accuracy(name, vectors):
    train = demo_task(name).splits["train"]
    features, *second = (
        np.array([np.mean([vectors[word] for word in sentence], axis=0) for sentence in column])
        for column in train.columns
    )
    if second:
        features = np.hstack([abs(features - second[0]), features * second[0]])
    return cross_val_score(LogisticRegression(C=10), features, train.targets, cv=3).mean()


def test_the_demo_has_both_suites_under_names_of_its_own():
    references = find_tasks(["downstream", "probing"], DemoData())
    expected = [f"demo/{name}" for name in SUITES["downstream"] + SUITES["probing"]]
    assert [reference.read().name for reference in references] == expected


def test_a_task_that_the_demo_lacks_is_named():
    with pytest.raises(InputError, match=r"no STS12.*data=senteval"):
        find_tasks("STS12", DemoData())


@pytest.mark.parametrize("name", DEMO_TASKS)
def test_every_word_has_a_vector_and_lengths_vary(name, vectors):
    sentences = list(demo_task(name).sentences())
    assert {word for sentence in sentences for word in sentence} <= vectors.keys()
    assert len({len(sentence) for sentence in sentences}) > 4


def test_the_smallest_demo_has_enough_of_each_class_for_nested_folds():
    tasks = [demo_task(name, rows=1) for name in DEMO_TASKS]
    assert min(np.bincount(t.splits["train"].targets).min() for t in tasks if t.classes) >= 12


@pytest.mark.parametrize("name", ["MR", "CR", "MPQA", "SUBJ", "SST2", "TREC", "SICK-E", "MRPC"])
def test_tasks_are_learnable_but_not_saturated(name, vectors):
    assert 0.65 < pooled_accuracy(name, vectors) < 0.93


@pytest.mark.parametrize("name", ["BShift", "CoordInv"])
def test_word_order_tasks_defeat_a_bag_of_words(name, vectors):
    assert pooled_accuracy(name, vectors) < 0.58


def test_labels_can_be_read_off_the_sentences():
    past_forms = {with_ed(verb) for verbs in VERBS.values() for verb in verbs}
    for sentence, label in training_rows("SentLen"):
        assert len(sentence) in LENGTHS[int(label)]
    for sentence, label in training_rows("WC"):
        assert [word for word in sentence if word in demo_task("WC").classes] == [label]
    for sentence, label in training_rows("CoordInv"):
        assert (sentence[0] == "they") == (label == "I")
    for sentence, label in training_rows("TopConst"):
        assert ("because" in sentence) == ("SBAR" in label)
    for sentence, label in training_rows("Tense"):
        main_clause = " ".join(sentence).partition("because")[0].split()
        assert bool(past_forms.intersection(main_clause)) == (label == "PAST")


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_generated_text_is_that_of_its_version(hash_seed, tmp_path):
    script = "from untrained.tasks.demo import *; demo_data_folder(20); demo_vectors_file()"
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed, "UNTRAINED_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]
    content = b"".join(sorted(path.read_bytes() for path in files))
    assert (writing.VERSION, hashlib.sha256(content).hexdigest()[:12]) == (1, "ebb7705078b3")


def test_concurrent_callers_write_the_demo_once(tmp_path, monkeypatch):
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path))
    written, replacing = [], writing.replacing
    monkeypatch.setattr(writing, "replacing", lambda path: written.append(path) or replacing(path))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(demo_data_folder, [5] * 4))) == 1
    assert len(written) == 1
