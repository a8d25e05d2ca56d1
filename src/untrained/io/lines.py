"""Text files with a sentence on each line."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from untrained.errors import InputError
from untrained.io.decoding import marked_encoding

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the second kind stands for undecodable bytes


def as_line(text: str) -> str:
    """Single spaces in place of all white space, so that no program sees a line break in it."""
    text = unicodedata.normalize("NFC", text)  # word vectors spell é as one character
    # Files that were joined have byte-order marks inside, and DOS ended files with Ctrl-Z.
    return " ".join(text.replace("\ufeff", "").replace("\x1a", "").split())


def stream_lines(path: Path) -> Iterator[str]:
    """Every line, blank ones too, of a file in UTF-8 or with a byte-order mark."""
    if not path.is_file():  # a pipe could be read only once
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as raw:
        encoding = marked_encoding(raw.read(8)) or "utf-8"
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        try:
            for number, line in enumerate(file, start=1):
                if _NOT_TEXT.search(line):
                    raise InputError(f"{path}, line {number}: not UTF-8 text. Save it as UTF-8.")
                if line != "\x1a":
                    yield as_line(line)
        except UnicodeError:
            raise InputError(f"{path} is damaged {encoding} text. Save it as UTF-8.") from None
