"""Vectors in a user's table as an encoder. It reads tables as tasks do, so it lies above both."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from untrained.encoders.adapters.precomputed import Lookup, Precomputed
from untrained.errors import InputError
from untrained.io.files import canonical_json, digest
from untrained.io.reading import content_hash
from untrained.tasks.tables.embeddings import NoVectors, embedded_in, is_table
from untrained.tasks.tables.entries import parse_options, resolve_entry


@dataclass(eq=False, kw_only=True)
class TableVectors(Precomputed):
    """`encoder=precomputed`. `table` is a table with a column `embedding`, or its YAML file."""

    table: Path | None = None

    def _read(self) -> tuple[Lookup, str]:
        if self.table is None:
            return super()._read()
        if self.sentences or self.features:
            raise InputError(
                "Give either encoder.table, or encoder.sentences and encoder.features."
            )
        entry = resolve_entry(self.table)
        files = map(Path, parse_options(entry).files.values())
        contents = [content_hash(file) for file in files if file.is_file()]
        return _from_table(self.table, canonical_json([entry, contents]))

    @property
    def title(self) -> str:
        return self.model or (self.table.stem if self.table else "")


@dataclass(eq=False, kw_only=True)
class TasksVectors(Precomputed):
    """Those in the tables among `tasks`, which may be DataFrames."""

    tasks: Any

    _not_settings = ("tasks", "device")

    def _read(self) -> tuple[Lookup, str]:
        items = self.tasks if isinstance(self.tasks, list | tuple) else [self.tasks]
        if not all(map(is_table, items)):
            raise NoVectors("Only your own tables can bring them.")
        return _joined(items)


@lru_cache(maxsize=2)  # a plan makes an encoder for every cell
def _from_table(path: Path, state: str) -> tuple[Lookup, str]:
    return _joined([path])


def _joined(items: Sequence[Any]) -> tuple[Lookup, str]:
    first, *others = parts = [part for item in items for part in embedded_in(item)]
    for other in others:
        if other.vectors.shape[1] != first.vectors.shape[1]:
            raise InputError(
                f"{first.source} has vectors of {first.vectors.shape[1]:,} numbers, but "
                f"{other.source} of {other.vectors.shape[1]:,}. Give those of one model."
            )
    matrix = np.concatenate([part.vectors for part in parts]) if others else first.vectors
    texts = [text for part in parts for text in part.texts]
    roles = [part.role for part in parts for _ in part.texts]
    source = " and ".join(dict.fromkeys(part.source for part in parts))
    content = digest([texts, roles, hashlib.sha256(matrix.data).hexdigest()])
    return Lookup(source, texts, matrix, roles), content
