"""Reads a model's file once in a process."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from untrained.errors import InputError

T = TypeVar("T")


def read_once(read: Callable[[Path], T]) -> Callable[[str | Path], T]:
    """Keeps what `read` returns until the file changes: a plan builds an encoder for each point."""
    cached = lru_cache(maxsize=3)(lambda path, state: read(path))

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


@read_once
def content_hash(path: Path) -> str:
    content = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            content.update(block)
    return content.hexdigest()[:20]
