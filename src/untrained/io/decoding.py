"""From bytes to text, for every reader: in the encoding that is given, or that chardet finds."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from untrained.errors import InputError
from untrained.progress import say

SAMPLE_BYTES = 16 << 20  # what chardet sees of a file that is streamed
SET_ENCODING = " Set `encoding`, or save it as UTF-8."
_SAVE_AS_UTF_8 = " Save it as UTF-8."
# chardet gives rightly read text 0.08 and up, and garbled Chinese, Hindi or Russian under 0.03.
_LEAST_CONFIDENCE = 0.04
_FEW_ACCENTS = 0.1  # of the bytes. It is also unsure of a table that is mostly numbers.
_WITH_MARK = ("utf-8-sig", "utf-16", "utf-32")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the second kind stands for undecodable bytes


def encoding_of(content: bytes | bytearray, given: str | None = None) -> str:
    """The name of a Python codec. Only a byte-order mark outranks the one that is `given`."""
    return _detected(content, given)[0]


def _detected(content: bytes | bytearray, given: str | None) -> tuple[str, float]:
    """The encoding, and chardet's confidence."""
    import chardet

    answer = chardet.detect(
        content,
        max_bytes=4 if given else len(content) + 1,
        compat_names=False,
        exclude_encodings=("utf-7", "hz"),  # plain ASCII can pass for these
    )
    found, confidence = answer["encoding"], answer["confidence"]
    if given and found not in _WITH_MARK:
        try:
            b"text".decode(given, "ignore")
        except (LookupError, UnicodeError):
            raise InputError(f"encoding={given!r} is not a known text encoding.") from None
        return given, 1.0
    # What is ASCII so far may go on in UTF-8. With control characters, chardet calls it cp1252.
    is_ascii = found in ("ascii", "cp1252") and content.isascii()
    return "utf-8" if found is None or is_ascii else found, confidence


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        return decode(path.read_bytes(), path, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def decode(
    content: bytes | bytearray, source: Path, encoding: str | None = None, remedy: str = ""
) -> str:
    """The text, with a line feed for every line ending."""
    encoding = _announced(content, source, encoding, remedy)
    try:
        text = content.decode(encoding)
        fault = text.find("\0")  # Latin-1 decodes anything, even an archive or a file of zeros
    except UnicodeDecodeError as error:
        text = content[: error.start].decode(encoding, "replace")
        fault = len(text)
    if fault >= 0:
        line = text.count("\n", 0, fault) + 1
        raise InputError(f"{source}, line {line}: this is not {encoding} text.{remedy}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def decoded_lines(
    stream: IO[bytes],
    source: object,
    encoding: str | None = None,
    remedy: str = _SAVE_AS_UTF_8,
    longest: int = -1,
) -> Iterator[str]:
    """For a file that is too large to hold. A line is cut after `longest` characters."""
    encoding = _announced(stream.read(SAMPLE_BYTES), source, encoding, remedy)
    stream.seek(0)
    with io.TextIOWrapper(stream, encoding, "surrogateescape") as text:
        try:
            for number, line in enumerate(iter(lambda: text.readline(longest), ""), start=1):
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    raise InputError(
                        f"{source}, line {number}: this is not {encoding} text.{remedy}"
                    )
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(f"{source} is damaged {encoding} text.{remedy}") from None


def _announced(content: bytes | bytearray, source: object, given: str | None, remedy: str) -> str:
    encoding, confidence = _detected(content, given)
    if not given and not codecs.lookup(encoding).name.startswith("utf"):
        at_stake = 1 - len(content.decode("ascii", "ignore")) / len(content)
        can_be_named = remedy == SET_ENCODING
        if confidence < _LEAST_CONFIDENCE and at_stake > _FEW_ACCENTS and can_be_named:
            raise InputError(
                f"{source} is not UTF-8, and its encoding cannot be told.{remedy} If it is UTF-8 "
                "with a damaged character, `encoding: utf-8` gives the line."
            )
        odd = re.search(rb"[^\s,;]{0,20}[^\0-\x7f][^\s,;]{0,20}", content[:SAMPLE_BYTES])
        example = f", as in {odd[0].decode(encoding, 'ignore')!r}" if odd else ""
        say(f"{source} is not UTF-8, and is read as {encoding}{example}.")
    return encoding
