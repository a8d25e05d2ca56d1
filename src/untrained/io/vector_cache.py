"""Vectors on disk, by a hash of their text: `UNTRAINED_CACHE/encoded/ENCODER/RUN-PART.npz`.

A file is written whole and never changed, so workers need no lock to share it, also over NFS.
It holds `keys` [rows, 2] and `vectors` [rows, width], each under the zip format's checksum.
"""

import hashlib
import math
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import SoftFileLock

from untrained.errors import InputError, warn
from untrained.io.files import cache_folder, replacing
from untrained.io.locks import file_lock
from untrained.progress import progress

FORMAT = 1  # part of each encoder's name, so that other formats are never read
LIMIT = "UNTRAINED_VECTOR_CACHE_GB"
_DEFAULT_GB = 10
_KEY_BYTES = 16
_LEFT_FREE = 10**9  # of the disk, for results


class Found(NamedTuple):
    run: str  # equal for the vectors of one pass
    rows: np.ndarray  # those that they were wanted for
    vectors: np.ndarray


class Keys:
    """The hashes of prompts and texts [rows, 2]. A dict of a million would be slower to search."""

    def __init__(self, prompted: Iterable[tuple[str, str]]) -> None:
        joined = (f"{len(p)} {p}{text}".encode(errors="surrogatepass") for p, text in prompted)
        hashes = (hashlib.blake2b(one, digest_size=_KEY_BYTES).digest() for one in joined)
        self.values = np.fromiter(hashes, f"V{_KEY_BYTES}").view("<u8").reshape(-1, 2)
        self._order = np.argsort(self.values[:, 0], kind="stable")
        self._sorted = self.values[self._order]

    def rows_of(self, values: np.ndarray) -> np.ndarray:
        """The first row with each of these hashes, or -1."""
        rows = np.full(len(values), -1)
        if len(self.values):
            asked = np.argsort(values[:, 0])  # so that the search moves through memory in order
            places = (
                self._sorted[:, 0].searchsorted(values[asked, 0]).clip(max=len(self.values) - 1)
            )
            equal = (self._sorted[places] == values[asked]).all(1)
            rows[asked[equal]] = self._order[places[equal]]
        return rows

    @cached_property
    def firsts(self) -> np.ndarray:
        """For each row, the first with its prompt and text."""
        rows = self.rows_of(self.values)
        return np.where(rows < 0, np.arange(len(rows)), rows)  # half of a hash may come twice

    @property
    def is_first(self) -> np.ndarray:
        return self.firsts == np.arange(len(self.values))


def limit() -> int:
    """In bytes, for all encoders together. 0 turns the cache off."""
    given = os.environ.get(LIMIT) or _DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(given) < math.inf:
            return int(float(given) * 1e9)
    raise InputError(f"{LIMIT}={given} is no number of gigabytes.")


@dataclass(frozen=True)
class VectorCache:
    """One encoder's vectors."""

    name: str

    @property
    def folder(self) -> Path:
        return cache_folder("encoded", f"{FORMAT}-{self.name}")

    @property
    def marks(self) -> "VectorCache":
        """For keys that the encoder wants to remember something of."""
        return VectorCache(f"{self.name}-marks")

    def find(self, wanted: Keys, with_vectors: bool = True) -> Iterator[Found]:
        """For each key's first row. A damaged file is deleted, which costs only its vectors."""
        for path in sorted(self.folder.glob("[!.]*.npz")):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                    rows = wanted.rows_of(arrays["keys"].view("<u8"))
                    if not (hit := rows >= 0).any():
                        continue
                    vectors = arrays["vectors"][hit] if with_vectors else np.empty(0)
            except Exception:  # NumPy and zipfile have many errors for it, and it may be gone
                _remove(path)
                continue
            with suppress(OSError):
                os.utime(path)  # the least recently used go first
            yield Found(path.name.partition("-")[0], rows[hit], vectors)

    def add(self, run: str, keys: np.ndarray, vectors: np.ndarray) -> None:
        """A cache that cannot be written stops no work."""
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
            if not _make_room(vectors.nbytes + keys.nbytes + 1024):
                return
            with replacing(self.folder / f"{run}-{uuid.uuid4().hex}.npz") as draft:
                draft.touch(0o600)
                with draft.open("wb") as file:
                    np.savez(file, keys=keys, vectors=vectors)
        except OSError as error:
            warn(f"Vectors are not cached in {self.folder.parent}: {error.strerror}.")

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits for other workers' turns, so that they do not all pay for the same misses."""
        with ExitStack() as held:
            with suppress(OSError):  # as where it cannot be written
                self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                lock = file_lock(f"{self.folder}.lock")
                if not isinstance(lock, SoftFileLock):  # which a kill could leave locked
                    with progress("Waiting for another job that sends texts", None):
                        held.enter_context(lock)
            yield

    def clear(self) -> None:
        for folder in (self.folder, self.marks.folder):
            shutil.rmtree(folder, ignore_errors=True)


def state() -> str:
    files = _files()
    encoders = len({path.parent.name.removesuffix("-marks") for _, _, path in files})
    size = sum(size for _, size, _ in files)
    return (
        f"{size / 1e6:,.1f} MB from {encoders} encoder{'' if encoders == 1 else 's'}, of at most "
        f"{limit() / 1e9:g} GB ({LIMIT}), in {cache_folder('encoded')}"
    )


def _files() -> list[tuple[float, int, Path]]:
    """Each one's last use and size, the oldest first. Drafts that a kill has left count too."""
    found = []
    for path in cache_folder("encoded").glob("*/*"):
        with suppress(OSError):  # another worker has deleted it
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    return sorted(found)


def _make_room(needed: int) -> bool:
    files = _files()
    used = sum(size for _, size, _ in files)
    most = min(limit(), used + shutil.disk_usage(cache_folder("encoded")).free - _LEFT_FREE)
    if needed > most:
        return False
    for _, size, path in files:
        if used + needed <= most:
            break
        _remove(path)
        used -= size
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
