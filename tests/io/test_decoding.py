import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained.errors import InputError
from untrained.io.decoding import SET_ENCODING, decode, decoded_lines, encoding_of

LINES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff"))
SENTENCES = {
    "cp1250": "Zepsuł się po tygodniu, szkoda pieniędzy",
    "cp1251": "Сломался через неделю, жаль денег",
    "cp1252": "Cassé après une semaine, c’est dommage",
    "cp1254": "Bir haftada bozuldu, yazık değil mi",
    "shift_jis": "一週間で壊れました。とても残念です",
    "gb18030": "用了一个星期就坏了，非常可惜",
    "utf-16-le": "It broke in a week",
}


def streamed(content, source, encoding=None):
    return "".join(decoded_lines(io.BytesIO(content), source, encoding))


each_reader = pytest.mark.parametrize("read", [decode, streamed])


@each_reader
@given(
    LINES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_text_in_unicode_is_read_exactly(read, text, encoding, end):
    text = f"text,label\n{text}"
    assert read(text.replace("\n", end).encode(encoding), "file") == text


@each_reader
@pytest.mark.parametrize("encoding", SENTENCES)
def test_other_encodings_are_found(read, encoding, capsys):
    text = "text\n" + "".join(f"{SENTENCES[encoding]} {number}\n" for number in range(8))
    assert read(text.encode(encoding), "file") == text
    assert ("is read as" in capsys.readouterr().err) == (encoding != "utf-16-le")


@each_reader
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    text = "plain words on a line\n" * 20_000 + "a café\n"
    assert read(text.encode(encoding), "file") == text


@pytest.mark.parametrize("text", ["+AGEAYg- x\n", "~{<:Ky~} a\n", "GIF89a\n", "a b " * 99 + "\x1b"])
def test_ascii_is_never_taken_for_something_else(text):
    assert encoding_of(text.encode()) == "utf-8"


@pytest.mark.parametrize("line", ["熊猫每天要吃很多竹子。", "На полке стоят старые книги."])
def test_a_table_with_one_damaged_character_is_not_read_as_gibberish(line):
    whole = f"{line},pos\n".encode()
    content = b"text,label\n" + whole * 20 + whole[:1] + b",pos\n"  # as a cut field ends
    with pytest.raises(InputError, match="its encoding cannot be told"):
        decode(content, "file", remedy=SET_ENCODING)
    with pytest.raises(InputError, match="file, line 22: this is not utf-8"):
        decode(content, "file", "utf-8", SET_ENCODING)


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_short_table_in_an_older_encoding_is_not_doubted(encoding):
    text = "text\n" + "".join(f"{SENTENCES[encoding]} {number}\n" for number in range(8))
    assert decode(text.encode(encoding), "file", remedy=SET_ENCODING) == text


@each_reader
def test_only_a_byte_order_mark_outranks_the_named_encoding(read):
    assert read("é".encode("utf-8-sig"), "file", "latin-1") == "é"
    assert read("é".encode(), "file", "latin-1") == "Ã©"


@each_reader
@pytest.mark.parametrize(("content", "encoding"), [(b"a\nb\0c", None), (b"a\n\xe9", "utf-8")])
def test_what_is_no_text_is_located(read, content, encoding):
    with pytest.raises(InputError, match="file, line 2: this is not"):
        read(content, "file", encoding)
