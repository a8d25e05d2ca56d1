"""The lines of a table that is a text file, packed or not."""

import io
from pathlib import Path

from untrained.io.decoding import SET_ENCODING, decode
from untrained.io.unpacking import unpacked_chunks
from untrained.tasks.tables import limits


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """Each with its line feed."""
    content = bytearray()
    for chunk in unpacked_chunks(path, None, lambda amount: None):
        content += chunk
        limits.BYTES.check(len(content), path)
    text = decode(content, path, encoding, SET_ENCODING)
    del content
    # Files that were joined have byte-order marks inside, and DOS ended files with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    limits.ROWS.check(text.count("\n"), path)
    lines = io.StringIO(text).readlines()
    for number, line in enumerate(lines, start=1):
        if len(line) > limits.LINE.most:
            limits.LINE.check(len(line), f"{path}, line {number}")
    return lines
