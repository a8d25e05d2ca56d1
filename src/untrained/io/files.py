"""Where files are cached, and how they are written so that no reader sees half of one."""

import errno
import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from untrained.errors import UntrainedError
from untrained.io import drafts
from untrained.io.locks import file_lock

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # a failed write names no file by itself
_clear_once = cache(drafts.clear_abandoned)


def cache_folder(*parts: str) -> Path:
    """A folder under `UNTRAINED_CACHE`, by default `~/.cache/untrained`. It may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "untrained"
    return Path(os.environ.get("UNTRAINED_CACHE") or default, *parts).expanduser().absolute()


@contextmanager
def filling_cache(lock: Path) -> Iterator[None]:
    """Lets one job at a time fill a part of the cache. The others wait, then find it filled."""
    try:
        with file_lock(lock):
            yield
    except OSError as error:
        raise UntrainedError(
            f"Cannot write to {lock.parent}: {error.strerror}. "
            "Set UNTRAINED_CACHE to a folder with enough room."
        ) from None


def split_at_commas(text: str) -> list[str]:
    """A comma in parentheses belongs to its item, as in `mteb:MTEB(eng, v2)`."""
    return [item.strip() for item in re.split(r",(?![^()]*\))", text)]


def as_argument(path: Path) -> str:
    """A path as it would be typed in a shell."""
    return shlex.quote(
        str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name for a new file or folder, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_once(path.parent.absolute())
    draft = drafts.draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft) or (error.errno in _NO_ROOM and not error.filename):
            error.filename = str(path)
        raise
    finally:
        drafts.remove(draft)


def write_bytes(path: Path, content: bytes, private: bool = False) -> None:
    """Only its owner can read a `private` file."""
    with replacing(path) as draft:
        _fill(draft, content, 0o600 if private else 0o666)


def write_text(path: Path, text: str, private: bool = False) -> None:
    write_bytes(path, text.encode(), private)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """None is replaced until all are on disk, so a full disk leaves no mixture of old and new."""
    with ExitStack() as renames:
        for name, content in contents.items():
            _fill(renames.enter_context(replacing(folder / name)), content)


def _fill(draft: Path, content: bytes, mode: int = 0o666) -> None:
    with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    """A 20-digit name for a JSON value, whatever the order of its keys."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:20]
