"""Converts a word-vector file once, to arrays that every job maps into memory and shares.

matrix.f32   the vectors, in the file's order
keys.npy     a 128-bit hash of each distinct word, sorted, so that opening builds no index
rows.npy     each key's row in the matrix
about.json   the width, the content's hash and the warnings
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.io.files import cache_folder, digest, filling_cache, replacing, write_text
from untrained.io.unpacking import unpacked_chunks
from untrained.progress import progress, say
from untrained.vectors.base import WordVectors

FORMAT_VERSION = 1  # raise it when the layout changes, or what a file is read as
_SLOW_BYTES = 100 << 20


class FileVectors(WordVectors):
    """The vectors of a file, read from its converted form as they are needed."""

    def __init__(self, folder: Path, path: Path, member: str | None) -> None:
        about = json.loads((folder / "about.json").read_bytes())
        self.dim = about["dim"]
        self.warnings: list[str] = about["warnings"]
        self.path, self.member = path.absolute(), member
        self._content = about["content"]
        self._keys = np.load(folder / "keys.npy", mmap_mode="r")
        self._rows = np.load(folder / "rows.npy", mmap_mode="r")
        self._matrix = np.memmap(folder / "matrix.f32", "<f4", "r", shape=(about["rows"], self.dim))

    @property
    def identity(self) -> dict[str, Any]:
        return {"content": self._content, "dim": self.dim}

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        keys = _keys(words)
        places = self._keys.searchsorted(keys).clip(max=len(self) - 1)
        known = self._keys[places] == keys
        matrix = np.zeros((len(words), self.dim), np.float32)
        matrix[known] = self._matrix[self._rows[places[known]]]
        return matrix, known

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} word vectors of width {self.dim}>"

    def __copy__(self) -> "FileVectors":
        return self  # they never change

    def __deepcopy__(self, memo: dict[int, Any]) -> "FileVectors":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither the matrix, which may be gigabytes, nor the converted form, which may be removed.
        return _reopen, (str(self.path), self.member, self._content)


def _reopen(path: str, member: str | None, content: str) -> FileVectors:
    """Pickles call this by name."""
    needs = f"This pickle needs the word vectors that were in {path}"
    if not Path(path).is_file():
        raise InputError(f"{needs}, but the file is gone. Put it back.")
    vectors = open_vector_file(Path(path), member)
    if vectors.identity["content"] != content:
        raise InputError(f"{needs}, but the file now holds others. Put the old one back.")
    return vectors


def open_vector_file(path: Path, member: str | None = None) -> FileVectors:
    """Opens a word-vector file, or the named member of a zip, converting it if it is new."""
    folder = _folder_for(path, member)
    vectors = _open_converted(path, member, folder)
    if vectors is None:
        with filling_cache(folder.parent.with_suffix(".lock")):
            folder.parent.mkdir(exist_ok=True)
            vectors = _open_converted(path, member, folder) or _convert(path, member, folder)
    for warning in vectors.warnings:
        warn(f"{path}: {warning}")
    return vectors


def is_converted(path: Path) -> bool:
    return _open_converted(path, None, _folder_for(path, None)) is not None


def _keys(words: Iterable[str]) -> np.ndarray:
    encoded = (word.encode(errors="surrogatepass") for word in words)
    return np.array([hashlib.blake2b(word, digest_size=16).digest() for word in encoded], "S16")


def _folder_for(path: Path, member: str | None) -> Path:
    """A folder for each source, and in it one for the source's present state."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name the word-vector file itself.")
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            start = hashlib.sha256(file.read(1 << 16)).hexdigest()  # clocks tick coarsely
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # Programs can set a file's mtime back, but not its ctime.
    state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, start]
    source = digest([str(path.resolve()), member, FORMAT_VERSION])
    return cache_folder("vectors", source, digest(state))


def _open_converted(path: Path, member: str | None, folder: Path) -> FileVectors | None:
    with suppress(OSError, EOFError, ValueError, KeyError):  # absent, or damaged since
        return FileVectors(folder, path, member)
    return None


def _convert(path: Path, member: str | None, folder: Path) -> FileVectors:
    for outdated in folder.parent.iterdir():  # earlier states, and drafts of killed jobs
        shutil.rmtree(outdated, ignore_errors=True)
    with replacing(folder) as draft:
        draft.mkdir()
        _write_arrays(path, member, draft)
        if _folder_for(path, member) != folder:
            raise InputError(f"{path} changed while it was being read. Try again when it is whole.")
    return FileVectors(folder, path, member)


def _write_arrays(path: Path, member: str | None, folder: Path) -> None:
    from untrained.vectors.formats import VectorReader  # loads Arrow, which later opens spare

    size = path.stat().st_size
    if size > _SLOW_BYTES:
        say(f"Converting {path}, once, into {folder.parent}.")
    reader, values, blocks_of_keys = VectorReader(path), hashlib.sha256(), []
    with (
        progress(f"Reading {path.name}", size) as advance,
        (folder / "matrix.f32").open("wb") as file,
    ):
        for words, matrix in reader.blocks(unpacked_chunks(path, member, advance)):
            blocks_of_keys.append(_keys(words))
            values.update(content := matrix.tobytes())
            file.write(content)
        file.flush()
        os.fsync(file.fileno())

    keys = np.concatenate(blocks_of_keys)
    distinct, first_rows = np.unique(keys, return_index=True)
    np.save(folder / "keys.npy", distinct)
    np.save(folder / "rows.npy", first_rows)
    about = {
        "content": digest([hashlib.sha256(keys.tobytes()).hexdigest(), values.hexdigest()]),
        "rows": len(keys),
        "dim": matrix.shape[1],
        "warnings": reader.warnings,
    }
    write_text(folder / "about.json", json.dumps(about))
