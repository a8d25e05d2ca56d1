import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained.errors import InputError
from untrained.tasks.catalogue import ENTRIES, find_entry
from untrained.tasks.demo import demo_data_folder

REAL_ROWS = {
    "MR": [10662],
    "CR": [3775],
    "MPQA": [10606],
    "SUBJ": [10000],
    "SST2": [67349, 872, 1821],
    "SST5": [8544, 1101, 2210],
    "TREC": [5452, 500],
    "MRPC": [4076, 1725],
    "SICK-E": [4500, 500, 4927],
    "SICK-R": [4500, 500, 4927],
    "STSB": [5749, 1500, 1379],
    "STS13": [189, 750, 561],
}


def copy_of(name, root):
    """Copies a demo task under `root`, and returns its first file."""
    entry = ENTRIES[name]
    shutil.copytree(demo_data_folder(1) / entry.folder, root / entry.folder, dirs_exist_ok=True)
    return root / entry.folder / entry.layout.files[0]


@pytest.mark.parametrize("name", REAL_ROWS)
def test_real_tasks_have_their_published_sizes(name, real_data):
    task = ENTRIES[name].read(real_data / "senteval")
    assert [len(split) for split in task.splits.values()] == REAL_ROWS[name]


@pytest.mark.parametrize(("name", "empty"), [("CR", 4), ("MPQA", 3)])
def test_empty_rows_count(name, empty, real_data):
    assert list(ENTRIES[name].read(real_data / "senteval").sentences()).count(()) == empty


def test_real_snli_has_its_published_sizes(real_data):
    entry = ENTRIES["SNLI"]
    folder = real_data / "senteval" / entry.folder
    assert [len(entry.layout.read_split(folder, s)) for s in ("dev", "test")] == [9842, 9824]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("CR", lambda task, a, label: (len(a), label)),
        ("SICK-R", lambda task, a, b, score: (len(a), len(b), score)),
        ("MRPC", lambda task, a, b, label: (len(a), len(b), label)),
        ("SNLI", lambda task, a, b, label: (len(b), len(a), task.classes[label])),
    ],
)
def test_row_order_is_a_stable_sort(name, key):
    task = ENTRIES[name].read(demo_data_folder(400))
    train = task.splits["train"]
    rows = list(zip(*train.columns, train.targets, strict=True))
    assert task.order(train).tolist() == sorted(range(len(rows)), key=lambda i: key(task, *rows[i]))


def test_class_one_comes_first_and_is_latin_1(tmp_path):
    positive = copy_of("CR", tmp_path)
    positive.write_bytes(b"tr\xe8s bon\n\n")
    positive.with_suffix(".neg").write_bytes(b"bad\x85film")
    train = ENTRIES["CR"].read(tmp_path).splits["train"]
    assert train.columns == ([("très", "bon"), (), ("bad", "film")],)
    assert train.targets.tolist() == [1, 1, 0]


def test_pairs_without_a_score_are_dropped(tmp_path):
    entry = ENTRIES["STS13"]
    (tmp_path / entry.folder).mkdir(parents=True)
    for name in entry.layout.files:
        text = "a\tb\nc\td\ne\tf\n" if "input" in name else "1.5\n\n4\n"
        (tmp_path / entry.folder / name).write_text(text)
    subset = entry.read(tmp_path).splits["OnWN"]
    assert subset.columns == ([("a",), ("e",)], [("b",), ("f",)])
    assert subset.targets.tolist() == [1.5, 4]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["CR", "MRPC", "Tense"])
def test_a_file_saved_on_windows_reads_the_same(name, encoding, tmp_path):
    path = copy_of(name, tmp_path)
    text = path.read_text().replace("the ", "thé ")
    path.write_text(text, encoding="latin-1" if name == "CR" else "utf-8")
    expected = ENTRIES[name].read(tmp_path).fingerprint
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert ENTRIES[name].read(tmp_path).fingerprint == expected


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("SST2", b"no label", "expected 2 tab-separated fields, found 1"),
        ("SST2", b"text\t7", "Unknown label '7'"),
        ("SST2", b"caf\xe9\t1", "this is not utf-8 text"),
        ("CR", b"\0\0\0\0", "this is not latin-1 text"),
        ("TREC", b"HUM:ind", "expected a label, a space and a sentence"),
        ("SICK-R", b"1\ta\tb\tnan\tNEUTRAL", "the score 'nan' is not a number from 0 to 5"),
        ("MRPC", b"1\t2\t3\ta\ttab\tb", "expected 5 tab-separated fields, found 6"),
        ("Tense", b"xx\tPAST\ttext", "Unknown split 'xx'"),
        ("Tense", b"te\tFUTURE\ttext", "the label 'FUTURE' is in no training row"),
    ],
)
def test_a_wrong_row_is_located(name, line, cause, tmp_path):
    path = copy_of(name, tmp_path)
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:2], line, *lines[2:]]))
    with pytest.raises(InputError, match=re.escape(f"{path}, line 3: {cause}")):
        ENTRIES[name].read(tmp_path)


def test_short_empty_and_missing_files_are_named(tmp_path):
    path = copy_of("SNLI", tmp_path)
    path.write_text("one line\n")
    with pytest.raises(InputError, match=r"equally many lines.*s1\.train has 1,"):
        ENTRIES["SNLI"].read(tmp_path)
    path.write_text("\n")
    with pytest.raises(InputError, match=r"s1\.train is empty"):
        ENTRIES["SNLI"].read(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match=r"Cannot read .*s1\.train"):
        ENTRIES["SNLI"].read(tmp_path)


def test_both_names_of_a_task_work_and_a_slip_gets_a_hint():
    assert find_entry("sickrelatedness") is find_entry("SICK-R")
    with pytest.raises(InputError, match="Did you mean 'TREC'"):
        find_entry("TERC")


@pytest.mark.parametrize("name", ["SICK-R", "TREC", "Tense"])
def test_mangled_bytes_give_an_error_or_spare_the_other_rows(name, tmp_path):
    path = copy_of(name, tmp_path)
    content = path.read_bytes()
    original = set(ENTRIES[name].read(tmp_path).sentences())

    @given(st.integers(0, len(content)), st.integers(0, 3), st.binary(max_size=3))
    def check(start, length, junk):
        path.write_bytes(content[:start] + junk + content[start + length :])
        try:
            task = ENTRIES[name].read(tmp_path)
        except InputError as error:
            assert str(path) in str(error)
        else:
            assert len(original - set(task.sentences())) <= 4

    check()
