"""The values of `vectors=`: each is a set of settings that opens word vectors."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from untrained.errors import InputError
from untrained.settings import Settings
from untrained.vectors.base import WordVectors
from untrained.vectors.cache import FileVectors, open_vector_file

Published = Literal["glove", "fasttext", "word2vec"]


def load_vectors(path: str | os.PathLike[str]) -> FileVectors:
    """Opens a word-vector file."""
    return open_vector_file(Path(path).expanduser())


@dataclass(eq=False)
class VectorSource(Settings, ABC):
    @abstractmethod
    def open(self) -> WordVectors:
        """Downloads and converts on first use; later calls are quick."""


@dataclass(eq=False)
class VectorFile(VectorSource):
    """A user's file. `stands_for` declares it a copy or an excerpt of published vectors."""

    path: str | None = None
    stands_for: Published | None = None

    def open(self) -> WordVectors:
        if self.path is None:
            raise InputError("vectors=file needs vectors.path=FILE.")
        return load_vectors(self.path)
