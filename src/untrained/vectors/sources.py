"""The values of `vectors=`: each is a set of settings that opens word vectors."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from untrained import defaults
from untrained.errors import InputError
from untrained.settings import Positive, Settings
from untrained.vectors.base import WordVectors
from untrained.vectors.cache import open_vector_file
from untrained.vectors.published import PUBLICATIONS, Published


def load_vectors(path: str | os.PathLike[str], member: str | None = None) -> WordVectors:
    """Opens a word-vector file, or downloads "glove", "fasttext" or "word2vec".

    "hub:MODEL" is the embedding table of a hub model or a model's folder, and "hub" is MiniLM's.
    A file comes before a name that is spelled the same. `member` chooses among the files of a zip.
    """
    if isinstance(path, str) and not (member or os.path.isfile(path)):  # noqa: PTH113
        if path in PUBLICATIONS:
            return PUBLICATIONS[path].open()
        kind, _, model = path.partition(":")
        if kind == "hub":
            return HubVectors(model or HubVectors.model).open()
    return VectorFile(os.fspath(path), member).open()


@dataclass(eq=False)
class VectorSource(Settings, ABC):
    @abstractmethod
    def open(self) -> WordVectors:
        """Downloads and converts on first use; later calls are quick."""


@dataclass(eq=False)
class VectorFile(VectorSource):
    """A user's file. `stands_for` declares it a copy or an excerpt of published vectors."""

    path: str | None = None
    member: str | None = None  # which file of a zip
    stands_for: Published | None = None

    def open(self) -> WordVectors:
        if self.path is None:
            raise InputError("vectors=file needs vectors.path=FILE.")
        return open_vector_file(Path(self.path).expanduser(), self.member)


@dataclass(eq=False)
class PublishedVectors(VectorSource):
    name: Published = "glove"

    def open(self) -> WordVectors:
        return PUBLICATIONS[self.name].open()


@dataclass(eq=False)
class HubVectors(VectorSource):
    """The input embedding table of a model, given by its name on the hub or as a folder.

    The table is rescaled so that its entries have the deviation `std`, by default GloVe's,
    because SentEval's classifier is sensitive to scale. None leaves it as it is.
    With `pieces="sum"`, an average of words points the way of the average of their word pieces.
    """

    model: str = defaults.HUB_MODEL
    revision: str | None = None
    std: Positive | None = defaults.HUB_STD
    pieces: Literal["mean", "sum"] = "mean"  # how a word is made of its word pieces

    def open(self) -> WordVectors:
        from untrained.vectors.hub import open_hub_vectors  # slow to import

        vectors = open_hub_vectors(self.model, self.revision, self.std, self.pieces == "sum")
        folder = Path(self.model).expanduser()  # made absolute, since jobs may start elsewhere
        model = str(folder.resolve()) if folder.is_dir() else self.model
        vectors.source = replace(self, model=model)
        return vectors
