"""Hashes of files, and reading a model's file once in a process."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from untrained.errors import InputError

T = TypeVar("T")


def read_once(read: Callable[[Path], T], keep: int | None = 3) -> Callable[[str | Path], T]:
    """Keeps what `read` returns until the file changes: a plan builds an encoder for each point."""
    cached = lru_cache(maxsize=keep)(lambda path, state: read(path))

    @wraps(read)
    def read_unless_known(name: str | Path) -> T:
        path = Path(name).expanduser().absolute()
        try:
            status = path.stat()
            state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return cached(path, state)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None

    return read_unless_known


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """Any of hashlib's algorithms, or "git" for the id that Git gives the content."""
    content = hashlib.new("sha1" if algorithm == "git" else algorithm, usedforsecurity=False)
    if algorithm == "git":
        content.update(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            content.update(block)
    return content.hexdigest()


def text_checksum(content: bytes) -> str:
    """`git:` and the id that Git gives a text file, whichever line endings it has now."""
    content = content.replace(b"\r\n", b"\n")
    blob = b"blob %d\0" % len(content) + content
    return f"git:{hashlib.sha1(blob, usedforsecurity=False).hexdigest()}"


# Every hash is kept: they are small, and one model has many files.
content_hash = read_once(lambda path: file_hash(path)[:20], keep=None)
