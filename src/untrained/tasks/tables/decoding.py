"""From the bytes of a text file to its lines."""

import io
import re
from pathlib import Path

from untrained.errors import InputError, warn
from untrained.io.lines import marked_encoding
from untrained.tasks.tables import limits

_UNMARKED_UTF16 = {"utf-16-le": rb"(?:[^\0]\0){4}", "utf-16-be": rb"(?:\0[^\0]){4}"}
# Signs of another encoding: a UTF-8 character, or a word that is all outside ASCII.
_NOT_WESTERN = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|[\xc0-\xff]{4}")


def _evident_encoding(content: bytes) -> str | None:
    unmarked = (name for name, start in _UNMARKED_UTF16.items() if re.match(start, content))
    return marked_encoding(content) or next(unmarked, None)


def _decode(path: Path, content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text. Set `encoding`, or save as UTF-8."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(f"encoding={encoding!r} is not a known text encoding.") from None


def _decode_unmarked(path: Path, content: bytes) -> str:
    try:
        return _decode(path, content, "utf-8")
    except InputError:
        if b"\0" in content or _NOT_WESTERN.search(content):
            raise
    text = _decode(path, content, "windows-1252")
    start = next(place for place, character in enumerate(text) if not character.isascii())
    sample = text[max(start - 10, 0) : start + 10]
    warn(
        f"{path} is not UTF-8, so it is read as Windows-1252: {sample!r}. Set `encoding` if wrong."
    )
    return text


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """Lines that keep their endings, each of which becomes a line feed."""
    content = path.read_bytes()
    encoding = encoding or _evident_encoding(content)
    text = _decode(path, content, encoding) if encoding else _decode_unmarked(path, content)
    # Files that were joined have byte-order marks inside, and DOS ended files with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    del content
    limits.ROWS.check(max(text.count("\n"), text.count("\r")), path)
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise InputError(f"{path}, line {number}: this is not text. If it is, set `encoding`.")
        if len(line) > limits.LINE.most:
            limits.LINE.check(len(line), f"{path}, line {number}")
    return lines
