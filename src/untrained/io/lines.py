"""Text files with a sentence on each line."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from untrained.errors import InputError
from untrained.io.decoding import decoded_lines


def as_line(text: str) -> str:
    """Single spaces in place of all white space, so that no program sees a line break in it."""
    text = unicodedata.normalize("NFC", text)  # word vectors spell é as one character
    # Files that were joined have byte-order marks inside, and DOS ended files with Ctrl-Z.
    return " ".join(text.replace("\ufeff", "").replace("\x1a", "").split())


def stream_lines(path: Path) -> Iterator[str]:
    """Every line, blank ones too."""
    if not path.is_file():  # a pipe could be read only once
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as file:
        yield from (as_line(line) for line in decoded_lines(file, path) if line != "\x1a")
