"""Vectors that a model wrote in another environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.base import Allocate, TextEncoder
from untrained.errors import InputError
from untrained.io.files import digest
from untrained.io.lines import as_line, stream_lines
from untrained.io.reading import content_hash
from untrained.raw_text import role_of
from untrained.text import Sentence, as_text

_ROWS_AT_ONCE = 4096
_ROWS_COMPARED = 1024
_ANOTHER_TEXTS = 0.5  # of the usual distance between rows; rounding and spacing move a vector less


class Lookup:
    """Row i of `matrix` is the vector of text i, perhaps only in one role of a search."""

    def __init__(
        self, source: str, texts: Sequence[str], matrix: np.ndarray, roles: Sequence[str] = ()
    ) -> None:
        self.source, self.matrix = source, matrix
        keys = list(zip(roles or [""] * len(texts), map(as_line, texts), strict=True))
        self._rows = {key: row for row, key in enumerate(keys)}
        repeats = [(row, self._rows[key]) for row, key in enumerate(keys) if self._rows[key] != row]
        if repeats:
            self._check_order(np.array(repeats[:: 1 + len(repeats) // _ROWS_COMPARED]), texts)
        self._rows = {("", line): row for (_, line), row in self._rows.items()} | self._rows

    def _check_order(self, repeats: np.ndarray, texts: Sequence[str]) -> None:
        """Only a text that comes twice can show that the rows are not in the texts' order."""

        def distances(pairs: np.ndarray) -> np.ndarray:
            first, second = (np.array(self.matrix[rows], float) for rows in pairs.T)
            return np.linalg.norm(first - second, axis=1)

        with np.errstate(invalid="ignore"):  # a vector that is not finite is reported at its use
            pairs = np.random.default_rng(0).integers(len(texts), size=(_ROWS_COMPARED, 2))
            apart = distances(repeats) > _ANOTHER_TEXTS * np.nan_to_num(distances(pairs)).mean()
        if apart.any():
            first, second = repeats[apart][0] + 1
            raise InputError(
                f"{self.source}: the texts numbered {first:,} and {second:,} are the same, but "
                "their vectors are not. Are they in the order of the texts, and of one model?"
            )

    def row_of(self, sentence: Sentence) -> int | None:
        line = as_line(as_text(sentence))
        return self._rows.get((role_of(sentence), line), self._rows.get(("", line)))

    def features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        rows = [*map(self.row_of, sentences)]
        if None in rows:  # none is quoted, since an error goes to logs and to MLflow
            raise InputError(
                f"{self.source} lacks {rows.count(None):,} of {len(rows):,} sentences. "
                "`untrained encode --sentences-of` writes all that these tasks need."
            )
        features = allocate(len(rows), self.matrix.shape[1])
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = np.array(rows[start : start + _ROWS_AT_ONCE])
            values = np.array(self.matrix[some], np.float32)
            features[start : start + len(some)] = torch.from_numpy(values)
        return features


@dataclass(eq=False, kw_only=True)
class Precomputed(TextEncoder):
    """Row i of the .npy file `features` is the vector of line i of the text file `sentences`.

    `model` is the name under which the scores are shown. ST-LN and GenSen fill the paper's rows.
    """

    name = "precomputed"
    is_lookup = True

    model: str | None = None
    sentences: Path | None = None
    features: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._lookup, self._content = self._read()

    def _read(self) -> tuple[Lookup, str]:
        """The vectors, and a hash of them and their texts."""
        if not (self.model and self.sentences and self.features):
            raise InputError(
                "encoder=precomputed needs encoder.table=FILE; or encoder.model=NAME, "
                "encoder.sentences=FILE.txt and encoder.features=FILE.npy. "
                "`untrained encode --sentences-of` writes the sentences."
            )
        text, array = self.sentences.expanduser(), self.features.expanduser()
        for path in (text, array):
            if not path.is_file():
                raise InputError(f"There is no file {path}.")
        return _from_files(text, array, content_hash(text), content_hash(array))

    @property
    def _width(self) -> int:
        return self._lookup.matrix.shape[1]

    @property
    def title(self) -> str:
        return str(self.model)

    @property
    def identity(self) -> dict[str, Any]:
        return {"model": self.title, "content": self._content}

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return self._lookup.features(sentences, allocate)


@lru_cache(maxsize=4)
def _from_files(text: Path, array: Path, text_hash: str, array_hash: str) -> tuple[Lookup, str]:
    lines, matrix = list(stream_lines(text)), _matrix_in(array)
    content = digest([digest(lines), array_hash])  # line endings play no part
    # A text that begins or ends with a line break leaves blank lines, which have no rows.
    texts = lines if len(lines) == len(matrix) else list(filter(None, lines))
    if len(texts) != len(matrix):
        raise InputError(
            f"{text} has {len(lines):,} lines, but {array} has {len(matrix):,} rows. Write a row "
            "for every line, in the same order. If texts hold line breaks, save them as a table "
            "with a column `embedding`, and give that as encoder.table."
        )
    return Lookup(str(text), texts, matrix), content


def _matrix_in(path: Path) -> np.ndarray:
    try:
        # Unlike np.load, this opens neither pickles nor archives.
        matrix = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError):
        raise InputError(
            f"{path} is not a whole .npy file of numbers. Write it with numpy.save."
        ) from None
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"{path} holds {matrix.dtype} in the shape {matrix.shape}, "
            "not numbers in the shape (sentences, width)."
        )
    return matrix
