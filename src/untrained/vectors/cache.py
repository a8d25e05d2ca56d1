"""Converts a word-vector file once, to arrays that every job maps into memory and shares.

matrix.f32   the vectors, in the file's order
keys.npy     a 128-bit hash of each distinct word, sorted, so that opening builds no index
rows.npy     each key's row in the matrix
checks.npy   each row's CRC-32, which is compared whenever the row is read
about.json   the width, the content's hash, the warnings, and a CRC-32 of the three arrays
"""

import hashlib
import json
import os
import shutil
import unicodedata
import zlib
from array import array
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

FORMAT_VERSION = 2  # raise it when the layout changes, or what a file is read as
_SLOW_BYTES = 100 << 20
_INDEX = ("keys.npy", "rows.npy", "checks.npy")
# Every crawl holds a few words with decomposed accents. Such a file is left as it was published.
_STRAY_SHARE = 0.001


class _Converted:
    """A folder of converted vectors. Raises ValueError where it finds them damaged."""

    def __init__(self, folder: Path) -> None:
        self.about = json.loads((folder / "about.json").read_bytes())
        index = [np.load(folder / name, mmap_mode="r") for name in _INDEX]
        if self.about["format"] != FORMAT_VERSION or self.about["index"] != _checksums(index):
            raise ValueError(folder)
        if "encoding" not in self.about and "not UTF-8" in str(self.about["warnings"]):
            raise ValueError(folder)  # version 0.1 took every other encoding for Windows-1252
        self._keys, self._rows, self._checks = index
        shape = len(self._checks), self.about["dim"]
        self.matrix = np.memmap(folder / "matrix.f32", "<f4", "r", shape=shape)

    def find(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The words' places among the keys, and which of them are there."""
        keys, known = _keys(words), np.asarray(self._keys)
        places = known.searchsorted(keys).clip(max=len(known) - 1)
        return places, known[places] == keys

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        places, known = self.find(words)
        rows = self._rows[places[known]]
        found = np.asarray(self.matrix[rows])
        if _checksums(found) != self._checks[rows].tolist():
            raise ValueError(rows)
        matrix = np.zeros((len(words), found.shape[1]), np.float32)
        matrix[known] = found
        return matrix, known


class FileVectors(WordVectors):
    """The vectors of a file, read from its converted form as they are needed."""

    def __init__(self, converted: _Converted, path: Path, member: str | None) -> None:
        self._converted, self._about = converted, converted.about
        self.dim = self._about["dim"]
        self.warnings: list[str] = self._about["warnings"]
        self.path, self.member = path.absolute(), member

    @property
    def identity(self) -> dict[str, Any]:
        identity = {"content": self._about["content"], "dim": self.dim}
        return {**identity, "composed": True} if self._about["composed"] else identity

    @property
    def nbytes(self) -> int:
        return self._converted.matrix.nbytes

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        with suppress(ValueError):
            return self._converted.lookup(words)
        converted = _converted(self.path, self.member, words)
        if converted.about["content"] != self._about["content"]:
            raise InputError(f"{self.path} changed while its vectors were in use. Start again.")
        self._converted = converted
        return converted.lookup(words)

    def knows(self, words: Sequence[str]) -> np.ndarray:
        """Which words have a vector. It reads none."""
        return self._converted.find(words)[1]

    def __len__(self) -> int:
        return self._about["words"]

    def __repr__(self) -> str:
        return f"<{len(self):,} word vectors of width {self.dim}>"

    def __copy__(self) -> "FileVectors":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither the matrix, which may be gigabytes, nor the converted form, which may be removed.
        return _reopen, (str(self.path), self.member, self._about["content"])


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
    vectors = FileVectors(_converted(path, member), path, member)
    for warning in vectors.warnings:
        warn(f"{path}: {warning}")
    return vectors


def is_converted(path: Path) -> bool:
    return _opened(_folder_for(path, None)) is not None


def _converted(path: Path, member: str | None, words: Sequence[str] = ()) -> _Converted:
    """A converted form in which these words' rows are sound."""
    folder = _folder_for(path, member)
    if converted := _opened(folder, words):
        return converted
    with filling_cache(folder.parent.with_suffix(".lock")):
        return _opened(folder, words) or _convert(path, member, folder)


def _checksums(arrays: Iterable[Any]) -> list[int]:
    return [zlib.crc32(one) for one in arrays]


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
    # The 1 was once the format's version. Without it, earlier forms would never be removed.
    source = digest([str(path.resolve()), member, 1])
    return cache_folder("vectors", source, digest(state))


def _opened(folder: Path, words: Sequence[str] = ()) -> _Converted | None:
    with suppress(OSError, EOFError, ValueError, KeyError):  # absent, outdated, or damaged since
        converted = _Converted(folder)
        converted.lookup(words)
        return converted
    return None


def _convert(path: Path, member: str | None, folder: Path) -> _Converted:
    if folder.exists():
        say(f"The converted copy of {path} is damaged or outdated, so it is made again.")
    folder.parent.mkdir(exist_ok=True)
    for outdated in folder.parent.iterdir():  # earlier states, and drafts of killed jobs
        shutil.rmtree(outdated, ignore_errors=True)
    with replacing(folder) as draft:
        draft.mkdir()
        _write_arrays(path, member, draft)
        if _folder_for(path, member) != folder:
            raise InputError(f"{path} changed while it was being read. Try again when it is whole.")
    return _Converted(folder)


def _write_arrays(path: Path, member: str | None, folder: Path) -> None:
    from untrained.vectors.formats import VectorReader  # loads Arrow, which later opens spare

    size = path.stat().st_size
    if size > _SLOW_BYTES:
        say(f"Converting {path}, once, into {folder.parent}.")
    reader, values, blocks_of_keys = VectorReader(path), hashlib.sha256(), []
    checks = array("I")
    composed: dict[str, int] = {}  # the rows of words that text in NFC would spell another way
    with (
        progress(f"Reading {path.name}", size) as advance,
        (folder / "matrix.f32").open("wb") as file,
    ):
        for words, matrix in reader.blocks(unpacked_chunks(path, member, advance)):
            blocks_of_keys.append(_keys(words))
            for row, word in enumerate(words, start=len(checks)):
                if not unicodedata.is_normalized("NFC", word):
                    composed.setdefault(unicodedata.normalize("NFC", word), row)
            checks.extend(_checksums(matrix))
            values.update(content := matrix.tobytes())
            file.write(content)
        file.flush()
        os.fsync(file.fileno())

    keys = np.concatenate(blocks_of_keys)
    distinct, rows = np.unique(keys, return_index=True)
    count = len(distinct)
    aliases, alias_rows = _keys(composed), np.array(list(composed.values()), rows.dtype)
    is_new = distinct[distinct.searchsorted(aliases).clip(max=count - 1)] != aliases
    if is_new.sum() >= _STRAY_SHARE * count:
        distinct, order = np.unique(np.append(distinct, aliases[is_new]), return_index=True)
        rows = np.append(rows, alias_rows[is_new])[order]
    index = [distinct, rows, np.array(checks, np.uint32)]
    for name, part in zip(_INDEX, index, strict=True):
        np.save(folder / name, part)
    about = {
        "format": FORMAT_VERSION,
        "index": _checksums(index),
        "words": count,
        "composed": len(distinct) > count,
        "content": digest([hashlib.sha256(keys.tobytes()).hexdigest(), values.hexdigest()]),
        "rows": len(keys),
        "dim": matrix.shape[1],
        "encoding": reader.encoding,
        "warnings": reader.warnings,
    }
    write_text(folder / "about.json", json.dumps(about))
