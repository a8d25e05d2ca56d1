"""Vectors that a model wrote in another environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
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
from untrained.text import Sentence, as_text

_ROWS_AT_ONCE = 4096


@dataclass(eq=False, kw_only=True)
class Precomputed(TextEncoder):
    """Row i of the .npy file `features` is the vector of line i of the text file `sentences`.

    `model` is the name under which the scores are shown. ST-LN and GenSen fill the paper's rows.
    """

    name = "precomputed"

    model: str | None = None
    sentences: Path | None = None
    features: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.model and self.sentences and self.features):
            raise InputError(
                "encoder=precomputed needs encoder.model=NAME, encoder.sentences=FILE.txt and "
                "encoder.features=FILE.npy. `untrained encode --sentences-of` writes the sentences."
            )
        self._text, self._array = self.sentences.expanduser(), self.features.expanduser()
        for path in (self._text, self._array):
            if not path.is_file():
                raise InputError(f"There is no file {path}.")
        self._row_of, lines, self._text_hash = _index(self._text, content_hash(self._text))
        if lines != len(self._matrix):
            raise InputError(
                f"{self._text} has {lines:,} lines, but {self._array} has {len(self._matrix):,} "
                "rows. Write a row for every line, blank ones too, in the same order."
            )

    @cached_property
    def _matrix(self) -> np.ndarray:
        try:
            # Unlike np.load, this opens neither pickles nor archives.
            matrix = np.lib.format.open_memmap(self._array, mode="r")
        except (ValueError, EOFError):
            raise InputError(
                f"{self._array} is not a whole .npy file of numbers. Write it with numpy.save."
            ) from None
        if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiu":
            raise InputError(
                f"{self._array} holds {matrix.dtype} in the shape {matrix.shape}, "
                "not numbers in the shape (sentences, width)."
            )
        return matrix

    @property
    def _width(self) -> int:
        return self._matrix.shape[1]

    @property
    def title(self) -> str:
        return str(self.model)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "content": digest([self._text_hash, content_hash(self._array)]),
        }

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        lines = [as_line(as_text(sentence)) for sentence in sentences]
        if missing := [line for line in lines if line not in self._row_of]:
            raise InputError(
                f"{self._text} lacks {len(missing):,} of {len(lines):,} sentences, such as "
                f"{missing[0][:80]!r}. Write it for these tasks with `untrained encode "
                "--sentences-of`, and encode it again."
            )
        features = allocate(len(lines), self._width)
        for start in range(0, len(lines), _ROWS_AT_ONCE):
            rows = [self._row_of[line] for line in lines[start : start + _ROWS_AT_ONCE]]
            values = np.array(self._matrix[rows], np.float32)
            features[start : start + len(rows)] = torch.from_numpy(values)
        return features


@lru_cache(maxsize=4)
def _index(path: Path, content: str) -> tuple[dict[str, int], int, str]:
    """Each line's row, the number of lines, and their hash, in which line endings play no part."""
    lines = list(stream_lines(path))
    return {line: row for row, line in enumerate(lines)}, len(lines), digest(lines)
