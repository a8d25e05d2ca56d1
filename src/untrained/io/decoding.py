"""From bytes to text, for every reader.

No statistical detector is asked: they take some valid UTF-8 for another encoding, silently.
"""

import re
from pathlib import Path

from untrained.errors import InputError, warn

# UTF-32's byte-order marks begin with UTF-16's, so they come first.
_MARKS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-8": rb"\xef\xbb\xbf",
    "utf-16-le": rb"([^\0]\0){4}",
    "utf-16-be": rb"(\0[^\0]){4}",
}
# What rules Windows-1252 out: a UTF-8 character, or a word that is all outside ASCII.
_NOT_WESTERN = re.compile(rb"\0|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|[\xc0-\xff]{4}")


def marked_encoding(start: bytes | bytearray) -> str | None:
    """What a file's first bytes say. Decoding as UTF-8 leaves its byte-order mark in the text."""
    return next((name for name, mark in _MARKS.items() if re.match(mark, start)), None)


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        return decode(path.read_bytes(), path, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def decode(
    content: bytes | bytearray, source: Path, encoding: str | None = None, remedy: str = ""
) -> str:
    """The text, with a line feed for every line ending. A byte-order mark outranks `encoding`.

    With neither, it is UTF-8, or else Windows-1252 with a warning: Excel's plain CSV.
    """
    known = marked_encoding(content) or encoding
    encoding = known or "utf-8"
    try:
        text = content.decode(encoding)
        fault = text.find("\0")  # Latin-1 decodes anything, even an archive or a file of zeros
    except UnicodeDecodeError as error:
        if not known and not _NOT_WESTERN.search(content):
            text = decode(content, source, "windows-1252", remedy)
            sample = content[max(error.start - 10, 0) : error.start + 10].decode("windows-1252")
            warn(f"{source} is not UTF-8, so it is read as Windows-1252: {sample!r}.{remedy}")
            return text
        text = content[: error.start].decode(encoding, "replace")
        fault = len(text)
    except (LookupError, UnicodeError):
        raise InputError(f"encoding={encoding!r} is not a known text encoding.") from None
    if fault >= 0:
        line = text.count("\n", 0, fault) + 1
        raise InputError(f"{source}, line {line}: this is not {encoding} text.{remedy}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
