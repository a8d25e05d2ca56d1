"""The features of a compressed, joined or fused encoder on a task, from those of its sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from untrained.encoders import optional
from untrained.encoders.adapters.compressed import Compressed, ranges_of
from untrained.encoders.adapters.joined import side_by_side
from untrained.encoders.base import Allocate, Encoder
from untrained.evaluation.kinds.base import Kind
from untrained.evaluation.rows import Rows
from untrained.evaluation.usage import similarity_in
from untrained.probes.features import HAMMING, Features

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Derivation:
    rows: Rows
    encoded: Mapping[Encoder, Features]  # by source
    allocate: Allocate

    def for_kind(self, encoder: Encoder, kind: Kind) -> Features:
        features = self._of(encoder)
        return features if features.fused or kind.takes_blocks else self._as_one(features)

    def _of(self, encoder: Encoder) -> Features:
        """With the similarity that they are compared by. A joined encoder's come in blocks."""
        if parts := optional.combined_parts(encoder):
            blocks = _aligned([self._as_one(self._of(part)) for part in parts])
            fused = optional.fuses_rankings(encoder)
            return replace(blocks[0], blocks=blocks, fused=fused, similarity="cosine")
        if compression := optional.compression(encoder):
            return self._compressed(compression, self._as_one(self._of(compression.encoder)))
        return replace(self.encoded[encoder], similarity=similarity_in(self.rows.task, encoder))

    def _as_one(self, features: Features) -> Features:
        if not features.blocks:
            return features
        vectors = side_by_side([block.vectors for block in features.blocks], self.allocate)
        return replace(features, vectors=vectors, blocks=())

    def _compressed(self, encoder: Compressed, features: Features) -> Features:
        """The ranges come from the texts that `Task.fitted_on` gives."""
        rows, vectors, ranges = self.rows, features.vectors, None
        assert isinstance(vectors, Tensor)
        if encoder.precision == "int8":
            fitted = rows.of.get("train", rows.of.get("documents", slice(None)))
            places = np.union1d(features.first[fitted], features.second[fitted])
            batches = np.array_split(places, 1 + len(places) // _ROWS_AT_ONCE)
            ranges = ranges_of(vectors[batch] for batch in batches)
        similarity = HAMMING if encoder.precision == "binary" else features.similarity
        compressed = encoder.compress(vectors, ranges, self.allocate)
        return replace(features, vectors=compressed, similarity=similarity)


def _aligned(blocks: Sequence[Features]) -> tuple[Features, ...]:
    """With the same `first` and `second`. A batch-dependent part has its own for each row."""
    places = [np.concatenate([block.first, block.second]) for block in blocks]
    if all(np.array_equal(own, places[0]) for own in places):
        return tuple(blocks)
    kept, inverse = np.unique(places, axis=1, return_inverse=True)
    first, second = inverse.reshape(2, -1)
    return tuple(
        replace(block, vectors=block.vectors[own], first=first, second=second)
        for block, own in zip(blocks, kept, strict=True)
    )
