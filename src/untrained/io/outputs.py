"""Keeps commands from replacing files that they did not write."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from untrained.errors import InputError
from untrained.io.files import cache_folder
from untrained.io.reading import file_hash

_MOST_NAMED = 3


def check_replaceable(paths: Iterable[Path], is_ours: Callable[[Path], bool], writer: str) -> None:
    """A missing or empty file may be written too: `mktemp` leaves an empty one."""
    others = [
        str(path)
        for path in paths
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path)))
    ]
    if others:
        more = len(others) - _MOST_NAMED
        listed = ", ".join(others[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
        raise InputError(
            f"This would overwrite {listed}, which `untrained {writer}` did not write, as far as "
            f"it can tell. Move or delete {'them' if others[1:] else 'it'}, or choose another "
            "place for the output."
        )


def keep_receipt(path: Path) -> None:
    """For a format that has no room to say who wrote it."""
    with suppress(OSError):  # with a read-only cache, the file is merely never replaced
        receipt = _receipt(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def has_receipt(path: Path) -> bool:
    return _receipt(path).exists()


def _receipt(path: Path) -> Path:
    return cache_folder("written", file_hash(path))


def check_writable(folder: Path) -> None:
    """Before the work, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {nearest} is a file, or is read-only.")
