"""Files written by gensim, fastText and GloVe themselves."""

import zipfile

import numpy as np
import pytest

from untrained.errors import InputError, UntrainedWarning
from untrained.vectors.sources import load_vectors


@pytest.fixture
def folder(real_data):
    return real_data / "vectors/formats"


def assert_matches_lines(vectors, lines):
    rows = [line.rstrip(b" ").decode().split(" ") for line in lines]
    assert len(vectors) == len(rows)
    expected = np.array([numbers for _, *numbers in rows], np.float32)
    np.testing.assert_array_equal(vectors.lookup([word for word, *_ in rows])[0], expected)


@pytest.mark.parametrize(
    ("name", "header_lines"),
    [
        ("test_glove.txt", 0),
        ("word2vec_pre_kv_c", 1),
        ("high_precision.kv.txt", 1),
        ("lee_fasttext.vec", 1),
        ("crime-and-punishment.vec", 1),
    ],
)
def test_text(folder, name, header_lines):
    lines = (folder / name).read_bytes().splitlines()[header_lines:]
    assert_matches_lines(load_vectors(folder / name), lines)


@pytest.mark.parametrize("name", ["glove.840B.300d.zip", "glove.6B.zip"])
def test_zips(folder, name):
    with zipfile.ZipFile(folder / name) as archive:
        for member in archive.namelist():
            lines = archive.read(member).splitlines()
            assert_matches_lines(load_vectors(folder / name, member), lines)


@pytest.mark.parametrize("name", ["word2vec_pre_kv_c.bz2", "euclidean_vectors.bin.gz"])
def test_compressed_equals_plain(folder, name):
    packed = folder / name
    assert load_vectors(packed).identity == load_vectors(packed.with_suffix("")).identity


def test_binary(folder):
    path = folder / "euclidean_vectors.bin"
    vectors = load_vectors(path)
    assert len(vectors) == 2747
    assert vectors["the"].tobytes() == path.read_bytes()[len(b"2747 10\nthe ") :][:40]
    horse = load_vectors(folder / "high_precision.kv.bin")["horse.n.01"]
    np.testing.assert_allclose(horse, [-0.00085463, 0.00076941], atol=1e-6)  # saved as float16


def test_flawed_files_load_with_a_warning(folder):
    with pytest.warns(UntrainedWarning, match="says 3 words, but it holds 1"):
        assert load_vectors(folder / "pretrained.vec")["dummy"][0] == np.float32(0.069324)
    with pytest.warns(UntrainedWarning, match="2 of its words are not UTF-8"):
        vectors = load_vectors(folder / "w2v_keyedvectors_load_test.modeldata")
    np.testing.assert_allclose(vectors["どういたしまして\ufffd"], [0.1, 0.2, 0.3], rtol=1e-6)


def test_a_native_fasttext_model_is_named(folder):
    with pytest.raises(InputError, match=r"native fastText model\. Use the \.vec file"):
        load_vectors(folder / "non_ascii_fasttext.bin")
