import bz2
import gzip
import lzma
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.loopback import zipped
from untrained.errors import InputError, UntrainedWarning
from untrained.io import unpacking
from untrained.vectors import formats
from untrained.vectors.sources import load_vectors

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")

TABLE = {"the": [0.5, -1.25, 3.0], "café": [1e-5, 0.0, 2.5], "7": [4.0, 5.5, -6.0]}


def glove(table):
    return "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in table.items()).encode()


def header(table):
    return b"%d %d\n" % (len(table), len(next(iter(table.values()))))


def binary(table, end=b""):
    rows = (f"{word} ".encode() + np.array(row, "<f4").tobytes() for word, row in table.items())
    return header(table) + end.join(rows) + end


FORMATS = {
    "glove": glove,
    "word2vec text": lambda table: header(table) + glove(table),
    "fasttext": lambda table: header(table) + glove(table).replace(b"\n", b" \n"),
    "binary": binary,
    "binary with newlines": lambda table: binary(table, b"\n"),
}
PACKINGS = {
    "plain": bytes,
    "gz": lambda content: gzip.compress(content, mtime=0),
    "bz2": bz2.compress,
    "zip": lambda content: zipped({"a/": "", "a/v": content, "__MACOSX/a/._v": "x"}),
}
SAVED_AS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "utf-16": lambda text: text.decode().encode("utf-16"),
    "trailing blanks": lambda text: text.replace(b"\n", b" \t \n"),
    "empty lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "no last newline": lambda text: text.rstrip(),
    "tabs": lambda text: text.replace(b" ", b"\t"),
    "double spaces": lambda text: text.replace(b" ", b"  "),
    "indented": lambda text: b" " + text.replace(b"\n", b"\n "),
    "decimal commas": lambda text: text.replace(b".", b","),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors"  # no suffix to go by

    def write_and_load(content, member=None):
        path.write_bytes(content)
        return load_vectors(path, member)

    return write_and_load


def assert_holds(vectors, table):
    matrix, known = vectors.lookup(list(table))
    assert known.all() and len(vectors) == len(table)
    np.testing.assert_array_equal(matrix, np.array(list(table.values()), np.float32), strict=True)


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_and_packing_gives_the_same_vectors(load, form, packing):
    vectors = load(PACKINGS[packing](FORMATS[form](TABLE)))
    assert_holds(vectors, TABLE)
    assert vectors.identity == load(glove(TABLE)).identity


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("form", ["glove", "word2vec text"])
def test_text_as_people_save_it(load, form, change):
    assert_holds(load(SAVED_AS[change](FORMATS[form](TABLE))), TABLE)


@pytest.mark.parametrize("form", ["glove", "word2vec text"])
@pytest.mark.parametrize(
    "word", [". . .", ".\xa0.\xa0.", "\xa0", "at a@b.com", "route 66", "\x85", "nan", '"', "#", ""]
)
def test_odd_words(load, form, word):
    for table in ({word: [7.5, 8, 9], **TABLE}, {**TABLE, word: [7.5, 8, 9]}):
        assert_holds(load(FORMATS[form](table)), table)


@pytest.mark.parametrize("chunk", [700, 1 << 20])
@pytest.mark.parametrize("form", ["binary", "binary with newlines"])
def test_binary_words_with_spaces_are_read_whole(load, form, chunk, monkeypatch):
    monkeypatch.setattr(unpacking, "CHUNK_BYTES", chunk)
    ends = ["", " a", " of", " dog", " cake", " 1990", " New York City", " 사과", "  x", " "]
    words = [f"hot{row}{ends[row % len(ends)]}" for row in range(1000)]
    matrix = np.random.default_rng(0).normal(0, 0.3, (len(words), 25))
    table = dict(zip(words, matrix, strict=True))
    assert_holds(load(FORMATS[form](table)), table)


def test_decomposed_words_match_composed_text(load):
    vectors = load(glove({"cafe\u0301": [1], "e\u0301": [2], "é": [3]}))
    assert vectors.lookup(["café", "cafe\u0301", "é", "e\u0301"])[0].tolist() == [
        [1],
        [1],
        [3],
        [2],
    ]
    assert (len(vectors), vectors.identity["composed"]) == (3, True)


def test_a_stray_decomposed_word_leaves_a_large_files_identity_alone(load):
    vectors = load(glove({"cafe\u0301": [1], **{f"w{row}": [0] for row in range(2000)}}))
    assert list(vectors.identity) == ["content", "dim"]
    assert "café" not in vectors


def test_a_tab_settles_where_a_word_ends(load):
    table = {"web 2.0": [1, 2], "cat": [3, 4]}
    assert_holds(load(b"web 2.0\t1 2\ncat\t3 4\n"), table)


def test_the_first_of_duplicates_wins(load):
    assert_holds(load(b"a 1 2\nb 3 4\na 5 6\n"), {"a": [1, 2], "b": [3, 4]})


@pytest.mark.parametrize(
    ("written", "word"),
    [
        (b"caf\xe9", "café"),
        (b"\xfcber", "über"),
        (b"don\x92t", "don’t"),
        ("日本".encode()[:-1], "日\ufffd"),
        ("да".encode()[:-1], "д\ufffd"),
    ],
)
def test_words_that_are_not_utf8(load, written, word):
    with pytest.warns(UntrainedWarning, match="1 of its words are not UTF-8"):
        assert_holds(load(written + b" 1 2\n" + "é 3 4".encode()), {word: [1, 2], "é": [3, 4]})


@pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        (
            "gbk",
            "我们 他们 中国 学校 老师 学生 今天 明天 工作 时间 问题 发展 经济 社会 国家 人民 "
            "可以 没有 知道 喜欢 朋友 孩子 电话 医院 火车 飞机 天气 下雨 吃饭 睡觉 东西 地方",
        ),
        (
            "cp1251",
            "это как так его она они год дом мир день время дело жизнь рука работа слово место "
            "лицо друг глаз вопрос сторона страна случай голова ребенок сила конец город",
        ),
    ],
)
def test_a_file_in_another_encoding_has_its_true_words(load, encoding, text):
    table = {word: [number, 1] for number, word in enumerate(text.split())}
    lines = "".join(f"{word} {number} 1\n" for word, (number, _) in table.items())
    assert_holds(load(lines.encode(encoding)), table)


@pytest.mark.parametrize("form", ["word2vec text", "binary"])
@pytest.mark.parametrize("claimed", [0, 2, 5])
def test_a_wrong_count_in_the_header_warns_with_both(load, form, claimed):
    with pytest.warns(UntrainedWarning, match=f"says {claimed} words, but it holds 3"):
        assert_holds(load(b"%d" % claimed + FORMATS[form](TABLE)[1:]), TABLE)


def test_a_zip_of_several_files_needs_a_member(load):
    archive = zipped({"50d.txt": "a 1", "100d.txt": "a 1 2"})
    with pytest.raises(InputError, match=r"50d\.txt, 100d\.txt\. .* with vectors\.member"):
        load(archive)
    with pytest.raises(InputError, match=r"Did you mean '100d\.txt'"):
        load(archive, "100d")
    with pytest.raises(InputError, match="is for zip files"):
        load(b"a 1", "100d.txt")
    assert [load(archive, name).dim for name in ("50d.txt", "100d.txt")] == [1, 2]


REFUSED = {
    "holds no word vectors": [b"", b" \n\n", b"0 300\n"],
    "is empty": [zipped({})],
    "line 1: expected a word and its numbers": [b"just some\nplain text\n", b"a,1,2\nb,3,4\n"],
    "line 3: expected a word and 2 numbers, found 1": [b"a 1 2\n\nb 1\nc 1 2\n"],
    "line 2: expected a word and 2 numbers, found 3": [b"a 1 2\nb 0.5 1 2\nc 1 2\n"],
    "line 2: expected a word and 3 numbers, found 2": [b"1 3\na 1 2\n"],
    "line 2: the header says 1 numbers, found 2": [b"1 1\na 1 2\n"],
    "line 2: expected a finite number": [b"a 1 2\nb %s 2\n" % x for x in (b"x", b"nan", b"1e99")],
    "row 2: a number is not finite": [binary({"a": [1.0], "b": [np.inf]})],
    "row 3: .* cut short": [binary(TABLE)[:-1]],
    "damaged or cut short": [PACKINGS[name](glove(TABLE))[:-9] for name in ("gz", "bz2", "zip")],
    "native fastText model": [b"\xba\x16\x4f\x2f\x0c\0\0\0"],
    "pickle.*save_word2vec_format": [pickle.dumps(TABLE, protocol) for protocol in (0, 2, 5)],
    "NumPy array": [b"\x93NUMPY\x01\0"],
    "git lfs pull": [b"version https://git-lfs.github.com/spec/v1\n"],
    "web page": [b"<!DOCTYPE html>\n<html>"],
    "Unpack it first": [lzma.compress(b"a 1"), gzip.compress(gzip.compress(b"a 1"))],
    "the limit is 20,000,000": [b"99999999999 300\na 1\n"],
    "it must be 1 to 16,384": [b"1 0\n", b"1 99999999999\na 1\n", b"a" + b" 1" * 16_385],
    "line 2: longer than the limit": [b"a 1\n" + b"b" * (1 << 20) + b" 1\n"],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_used_gets_its_message(load, message):
    for content in REFUSED[message]:
        with pytest.raises(InputError, match=message):
            load(content)


def test_rows_past_the_limit_are_refused_without_a_header(load, monkeypatch):
    monkeypatch.setattr(formats, "MAX_WORDS", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        load(glove(TABLE))


def test_an_archive_that_swells_is_refused(load, monkeypatch):
    monkeypatch.setattr(unpacking, "CHUNK_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        load(bz2.compress(b"\n" * 1_000_000))


@pytest.mark.parametrize("size", range(100, 108))
def test_rows_and_line_numbers_carry_across_chunks(load, monkeypatch, size):
    monkeypatch.setattr(unpacking, "CHUNK_BYTES", size)
    table = {f"é{row}": [row / 4, -row] for row in range(60)}
    text = SAVED_AS["crlf"](glove(table))
    for content in (text, SAVED_AS["utf-16"](text), binary(table), binary(table, b"\n")):
        assert_holds(load(content), table)
    with pytest.raises(InputError, match="line 61: "):
        load(text + b"short 1")


@st.composite
def tables(draw):
    letters = st.characters(exclude_categories=["Cc", "Cs"], exclude_characters=" \ufeff")
    words = draw(st.lists(st.text(letters, min_size=1), min_size=1, max_size=8, unique=True))
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    matrix = draw(arrays(np.float32, (len(words), draw(st.integers(1, 6))), elements=numbers))
    return dict(zip(words, matrix, strict=True))


@given(tables(), st.sampled_from(list(FORMATS)), st.sampled_from(list(PACKINGS)))
@settings(max_examples=150)
def test_round_trip(load, table, form, packing):
    if form.startswith("binary"):  # in which absurd sizes show that a word goes on after a space
        table = {
            word: np.where(abs(row) < 1e-12, 0, row).clip(-1e5, 1e5) for word, row in table.items()
        }
    assert_holds(load(PACKINGS[packing](FORMATS[form](table))), table)


@given(st.sampled_from(list(FORMATS)), st.sampled_from(list(PACKINGS)), st.data())
@settings(max_examples=400)
def test_mangled_bytes_give_a_message_or_spoil_only_their_own_rows(load, form, packing, data):
    table = {f"word{row}": [row + 0.25, -0.125, 1 / (row + 3)] for row in range(12)}
    content = bytearray(PACKINGS[packing](FORMATS[form](table)))
    place = data.draw(st.integers(0, len(content)))
    content[place : place + data.draw(st.integers(0, 3))] = data.draw(st.binary(max_size=3))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UntrainedWarning)
            matrix, _ = load(content).lookup(list(table))
    except InputError as error:
        assert "vectors" in str(error)  # the file's name
    else:
        spoilt = (matrix != np.array(list(table.values()), np.float32)).any(axis=1).sum()
        assert spoilt <= (2 if packing == "plain" else 0)


def test_a_matrix_without_words_is_refused_but_numbers_may_be_words(load):
    with pytest.raises(InputError, match="only numbers, and no words"):
        load(b"0.1\t0.2\t0.3\n-4e-01\t0.5\t0.6\n0\t1\t2\n")
    assert load(b"1 0.2 0.3\n2 0.5 0.6\n")["2"][0] == 0.5
    assert load(b"0.1 0.2 0.3\n0.4 0.5 0.6\ncat 1 2\n0.7 3 4\n")["0.4"][0] == 0.5
