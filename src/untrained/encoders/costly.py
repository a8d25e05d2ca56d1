"""Encoders whose vectors are worth keeping: only the texts that the cache lacks are encoded."""

import heapq
import time
import uuid
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.base import Allocate, TextEncoder
from untrained.encoders.optional import is_opaque
from untrained.encoders.sameness import agree, telling_sample
from untrained.io import vector_cache
from untrained.io.files import digest
from untrained.io.vector_cache import Keys, VectorCache
from untrained.progress import say
from untrained.raw_text import role_of
from untrained.text import Sentence, as_text

Part = tuple[list[int], Sequence[Tensor]]  # places among the sentences; each variant's features

_SECONDS_PER_FILE, _BYTES_PER_FILE = 10, 2**25  # the most that a kill can lose
_MOST_DRAWN_FROM = 1000  # rows of a pass, for a sample


@dataclass(eq=False, kw_only=True)
class CostlyEncoder(TextEncoder):
    """A subclass writes `_parts`. Tasks go through the cache; `embed` and `encode` go around it."""

    is_costly = True

    @abstractmethod
    def _parts(self, variants: Sequence[Any], sentences: Sequence[Sentence]) -> Iterator[Part]:
        """Features as they are computed. A sentence that is in no part gets zeros."""

    @property
    def _cache_name(self) -> str | None:
        """A hash of all that decides a vector besides its prompt and text. None keeps nothing."""
        identity = {k: v for k, v in self.identity.items() if not k.endswith("_prompt")}
        seed = getattr(self, "seed", None) if self.depends_on_seed else None
        rounds = self.torch_device.type == "cuda" and torch.backends.cuda.matmul.allow_tf32
        libraries = [] if is_opaque(self) else [*map(version, self.libraries)]
        return digest([self.name, identity, seed, rounds, libraries])

    @property
    def _cache(self) -> VectorCache | None:
        name = self._cache_name if vector_cache.limit() and not self.batch_dependent else None
        return VectorCache(name) if name else None

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        sheet = _Sheet(len(sentences), allocate)
        for places, (values,) in self._parts([self], sentences):
            sheet.fill(places, values)
        return sheet.finished(self)

    def embed_variants(
        self, variants: Sequence[Any], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        keys = self._keys(sentences)
        sheets = [_Sheet(len(sentences), allocate, one._cache, keys) for one in variants]
        for variant, sheet in zip(variants, sheets, strict=True):
            runs = sheet.fill_from_cache()
            if runs and is_opaque(self) and not self._still_gives(variant, sheet, runs, sentences):
                say(f"{variant.title} has changed, so its cached vectors are dropped.")
                sheet.forget()
        missing = np.flatnonzero(keys.is_first & ~np.all([one.is_filled for one in sheets], 0))
        self._encode_into(sheets, variants, sentences, missing)
        for variant in variants:
            features = sheets.pop(0).finished(variant)
            repeats = np.flatnonzero(~keys.is_first)  # two sentences may be one text
            features[repeats] = features[keys.firsts[repeats]]
            yield features

    def uncached(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The different ones among them that `embed_variants` would have to encode."""
        keys = self._keys(sentences)
        found = self._cache.find(keys, with_vectors=False) if self._cache else ()
        held = {row for one in found for row in one.rows.tolist()}
        if (
            held
            and is_opaque(self)
            and not self._confirms(telling_sample(sentences[r] for r in held))
        ):
            held.clear()
        return [sentences[row] for row in np.flatnonzero(keys.is_first).tolist() if row not in held]

    def _confirms(self, sample: Sequence[Sentence]) -> bool:
        """Whether it still gives these sentences their cached vectors."""
        sheet = _Sheet(len(sample), self._in_memory, self._cache, self._keys(sample))
        runs = sheet.fill_from_cache()
        return bool(runs) and self._still_gives(self, sheet, runs, sample)

    def _keys(self, sentences: Sequence[Sentence]) -> Keys:
        prompts = {role: self.prompt_for(role) for role in {*map(role_of, sentences)}}
        return Keys((prompts[role_of(one)], as_text(one)) for one in sentences)

    def _still_gives(
        self, variant: Any, sheet: "_Sheet", runs: list[list[int]], sentences: Sequence[Sentence]
    ) -> bool:
        """Tries each earlier pass's longest text too: it may have changed between two of them."""
        if not sheet.is_sound:
            return False

        def length(row: int) -> int:
            return len(as_text(sentences[row]))

        longest = [heapq.nlargest(2, run, key=length) for run in runs]
        among = [*longest, *(run[:: 1 + len(run) // _MOST_DRAWN_FROM] for run in runs)]
        row_of = {sentences[row]: row for own in among for row in own}
        rows = sorted({own[0] for own in longest} | {row_of[one] for one in telling_sample(row_of)})
        now = variant.embed([sentences[row] for row in rows])
        return agree(variant, sheet.finished(variant)[rows].cpu().numpy(), now.cpu().numpy())

    def _encode_into(
        self,
        sheets: Sequence["_Sheet"],
        variants: Sequence[Any],
        sentences: Sequence[Sentence],
        rows: np.ndarray,
    ) -> None:
        if not len(rows):  # and then no weights are loaded
            return
        parts: Any = self._parts(variants, [sentences[row] for row in rows])
        try:
            with closing(parts):
                for places, features in parts:
                    for sheet, values in zip(sheets, features, strict=True):
                        sheet.fill(rows[places], values)
                        sheet.save_when_due()
            for sheet, variant in zip(sheets, variants, strict=True):
                blank = rows[~sheet.is_filled[rows]]
                sheet.fill(blank, torch.zeros(len(blank), sheet.finished(variant).shape[1]))
        finally:  # after an error or Ctrl-C too, so that the next run goes on from here
            for sheet in sheets:
                sheet.save()


class _Sheet:
    """One encoder's features [rows, width] while they are filled in, and saved to its cache."""

    def __init__(
        self,
        rows: int,
        allocate: Allocate,
        cache: VectorCache | None = None,
        keys: Keys = Keys([]),  # noqa: B008
    ) -> None:
        self.is_filled, self.is_sound = np.zeros(rows, bool), True
        self._allocate, self._cache, self._keys = allocate, cache, keys
        self._features: Tensor | None = None  # only a first vector may show the width
        self._unsaved: list[int] = []
        self._run, self._saved_at = uuid.uuid4().hex[:12], time.monotonic()

    def fill(self, rows: Any, values: Tensor) -> None:
        if self._features is None:
            self._features = self._allocate(len(self.is_filled), values.shape[1]).zero_()
        self._features[rows] = values.to(self._features)
        self._unsaved += np.asarray(rows)[~self.is_filled[rows]].tolist()
        self.is_filled[rows] = True

    def fill_from_cache(self) -> list[list[int]]:
        """Returns the rows that each earlier pass gave."""
        runs: dict[str, list[int]] = {}
        for run, rows, vectors in self._cache.find(self._keys) if self._cache else ():
            if self._features is not None and self._features.shape[1] != vectors.shape[1]:
                self.is_sound = False
            elif (new := ~self.is_filled[rows]).any():
                self.fill(rows[new], torch.from_numpy(vectors if new.all() else vectors[new]))
                runs.setdefault(run, []).extend(self._unsaved)
                self._unsaved = []
        return list(runs.values())

    def forget(self) -> None:
        self.is_filled[:], self._features = False, None
        if self._cache:
            self._cache.clear()

    def save_when_due(self) -> None:
        size = 0 if self._features is None else 4 * len(self._unsaved) * self._features.shape[1]
        if size >= _BYTES_PER_FILE or time.monotonic() - self._saved_at >= _SECONDS_PER_FILE:
            self.save()

    def save(self) -> None:
        rows, self._unsaved, self._saved_at = np.array(self._unsaved), [], time.monotonic()
        if self._cache and self._features is not None and len(rows):
            vectors = self._features[rows].cpu().numpy()
            finite = np.isfinite(vectors).all(1)  # a NaN may be a passing fault
            if finite.any():
                self._cache.add(self._run, self._keys.values[rows[finite]], vectors[finite])

    def finished(self, encoder: CostlyEncoder) -> Tensor:
        if self._features is None:
            self._features = self._allocate(len(self.is_filled), encoder.width).zero_()
        return self._features
