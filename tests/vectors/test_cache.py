import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest

from untrained.errors import InputError, UntrainedError, UntrainedWarning
from untrained.vectors import cache
from untrained.vectors.formats import VectorReader
from untrained.vectors.sources import VectorFile, load_vectors


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path / "cache"))
    (tmp_path / "vectors.txt").write_text("cat 1 2\ndog 3 4\n")
    return tmp_path / "vectors.txt"


@pytest.fixture
def conversions(monkeypatch):
    """The paths that were parsed."""
    paths, blocks = [], VectorReader.blocks
    monkeypatch.setattr(
        VectorReader, "blocks", lambda own, chunks: paths.append(own.path) or blocks(own, chunks)
    )
    return paths


def test_lookup_gives_a_new_matrix_with_zeros_for_unknown_words(path):
    vectors = VectorFile(str(path)).open()
    matrix, known = vectors.lookup(["dog", "Cat", "\ud800", "dog"])
    assert matrix.tolist() == [[3, 4], [0, 0], [0, 0], [3, 4]]
    assert known.tolist() == [True, False, False, True]
    matrix[0] = 9
    assert vectors["dog"].tolist() == [3, 4]
    assert vectors.lookup([])[0].shape == (0, 2)


def test_concurrent_jobs_convert_once(path, conversions):
    with ThreadPoolExecutor(4) as jobs:
        assert [len(vectors) for vectors in jobs.map(load_vectors, [path] * 4)] == [2] * 4
    assert len(conversions) == 1


def test_a_change_at_equal_size_and_mtime_is_noticed_and_replaces_the_old_form(path):
    filler = "".join(f"word{row} 0 0\n" for row in range(10_000))
    path.write_text(f"{filler}cat 1 2\n")
    before, status = load_vectors(path), path.stat()
    path.write_text(f"{filler}cat 1 5\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = load_vectors(path)
    assert (before["cat"].tolist(), after["cat"].tolist()) == ([1, 2], [1, 5])
    assert before.identity != after.identity
    assert len(list(path.parent.rglob("matrix.f32"))) == 1


def test_identity_follows_the_words_and_not_the_path(path):
    copy, renamed = path.with_name("copy"), path.with_name("renamed")
    copy.write_text("cat 1.0 2.0\ndog 3.0 4.0\n")
    renamed.write_text("cat 1 2\ncow 3 4\n")
    assert load_vectors(copy).identity == load_vectors(path).identity
    assert load_vectors(renamed).identity != load_vectors(path).identity


def test_a_new_format_version_converts_again(path, conversions, monkeypatch):
    load_vectors(path)
    monkeypatch.setattr(cache, "FORMAT_VERSION", cache.FORMAT_VERSION + 1)
    load_vectors(path)
    assert len(conversions) == 2


@pytest.mark.parametrize("part", ["matrix.f32", "keys.npy", "rows.npy", "checks.npy", "about.json"])
@pytest.mark.parametrize("end", [0, -1])
def test_a_damaged_cache_is_made_again(path, part, end):
    load_vectors(path)
    (file,) = path.parent.rglob(part)
    file.write_bytes(file.read_bytes()[:end])
    assert load_vectors(path)["dog"].tolist() == [3, 4]


@pytest.mark.parametrize("part", ["matrix.f32", "keys.npy", "rows.npy", "checks.npy"])
def test_a_cache_that_is_zeroed_in_place_is_made_again(path, part, conversions, capsys):
    path.write_text("".join(f"word{row} {row} 1\n" for row in range(400)))
    load_vectors(path)
    (file,) = path.parent.rglob(part)
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 8].ljust(len(content), b"\0"))
    for vectors in [load_vectors(path), load_vectors(path)]:
        matrix, _ = vectors.lookup([f"word{row}" for row in range(400)])
        assert matrix.tolist() == [[row, 1] for row in range(400)]
    assert len(conversions) == 2
    assert "is damaged" in capsys.readouterr().err


def test_a_damaged_cache_is_not_mended_from_other_vectors(path):
    vectors = load_vectors(path)
    (file,) = path.parent.rglob("matrix.f32")
    with file.open("r+b") as matrix:
        matrix.write(bytes(4))
    path.write_text("cat 5 6\n")
    with pytest.raises(InputError, match="changed while its vectors were in use"):
        vectors["cat"]


def test_warnings_repeat_on_later_opens(path, conversions):
    path.write_text("2 2\ncat 1 2\n")
    for _ in range(2):
        with pytest.warns(UntrainedWarning, match="says 2 words, but it holds 1"):
            load_vectors(path)
    assert len(conversions) == 1


def test_a_file_still_being_written_is_refused_and_leaves_nothing(path, monkeypatch):
    blocks = VectorReader.blocks

    def while_it_grows(*arguments):
        yield from blocks(*arguments)
        path.write_text("cat 1 2\ndog 3 4\ncow 5 6\n")

    monkeypatch.setattr(VectorReader, "blocks", while_it_grows)
    with pytest.raises(InputError, match="changed while it was being read"):
        load_vectors(path)
    assert not list(path.parent.rglob("matrix.f32"))


def test_a_copy_for_another_process_carries_no_matrix(path):
    path.write_text("cat" + " 1" * 1000)
    sent = pickle.dumps(load_vectors(path))
    assert len(sent) < 1000
    assert pickle.loads(sent)["cat"].sum() == 1000


def test_wrong_paths_are_named(path, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot read .*absent: No such file"):
        load_vectors(path.with_name("absent"))
    with pytest.raises(InputError, match="is not a file"):
        load_vectors(path.parent)
    monkeypatch.setenv("UNTRAINED_CACHE", str(path))
    with pytest.raises(UntrainedError, match="Set UNTRAINED_CACHE"):
        load_vectors(path)


def test_copies_outlive_the_cache_and_a_pickle_needs_the_same_source(path):
    vectors = load_vectors(path)
    sent = pickle.dumps(vectors)
    shutil.rmtree(path.with_name("cache"))
    assert deepcopy(vectors) is vectors
    assert pickle.loads(sent)["dog"].tolist() == [3, 4]
    path.write_text("cat 1 2\ndog 3 5\n")
    with pytest.raises(InputError, match="now holds others"):
        pickle.loads(sent)
    path.unlink()
    with pytest.raises(InputError, match="the file is gone"):
        pickle.loads(sent)
