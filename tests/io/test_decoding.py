import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained.errors import InputError
from untrained.io.decoding import decode

LINES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff"))


@given(
    LINES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_text_in_unicode_is_read_exactly(text, encoding, end):
    text = f"text,label\n{text}"
    assert decode(text.replace("\n", end).encode(encoding), "file") == text


def test_a_byte_order_mark_outranks_the_named_encoding():
    assert decode("é".encode("utf-8-sig"), "file", "latin-1") == "é"


@pytest.mark.parametrize("content", [b"a\nb\0c", b"\xc3\xa9\n\xe9", b"a\n\x81"])
def test_what_is_no_text_is_located(content):
    with pytest.raises(InputError, match="file, line 2: this is not"):
        decode(content, "file")
