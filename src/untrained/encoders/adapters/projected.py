"""A random projection of another encoder's features, to compare encoders at one width."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import torch
from torch import Tensor

from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Allocate, BatchOrder, Encoder, Sentences
from untrained.initialisers import generator_for, random_matrix
from untrained.settings import Count, Natural
from untrained.text import Sentence


@dataclass(eq=False)
class Projected(Encoder):
    """h = W encoder(sentence), with W [dim, the encoder's width] uniform on ±1/sqrt(that width)."""

    encoder: Any
    _: KW_ONLY
    dim: Count = 4096
    seed: Natural = None  # type: ignore[assignment]  # the encoder's, or else 10
    device: str = field(default="auto", init=False)  # the encoder's

    def __post_init__(self) -> None:
        self.encoder = as_encoder(self.encoder)
        self.device = self.encoder.device
        if self.seed is None:
            self.seed = getattr(self.encoder, "seed", 10)
        self._drawn: Tensor | None = None
        super().__post_init__()

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoder.name

    @property
    def wrapped(self) -> Encoder:
        return self.encoder

    @property
    def _width(self) -> int:
        return self.dim

    @property
    def _matrix(self) -> Tensor:
        columns = self.encoder._width  # fitting may change it
        if self._drawn is None or self._drawn.shape[1] != columns:
            generator = generator_for(self.seed, "projection")
            self._drawn = random_matrix("heuristic", self.dim, columns, generator).to(self._device)
        return self._drawn

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return next(self.embed_variants([self], sentences, allocate))

    def embed_variants(
        self, variants: Sequence["Projected"], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        projected = allocate(len(sentences), self.dim)
        originals = [variant.encoder for variant in variants]
        for features in self.encoder.embed_variants(originals, sentences, allocate):
            yield torch.mm(features, self._matrix.T, out=projected)

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.encoder.identity, "dim": self.dim, "projected_from": self.encoder._width}

    @property
    def shared_identity(self) -> dict[str, Any]:
        return {
            **self.encoder.shared_identity,
            "dim": self.dim,
            "projected_from": self.encoder._width,
        }

    @property
    def _weight_bytes(self) -> int:
        return self.encoder._weight_bytes + 4 * self.dim * self.encoder._width

    # The rest is the encoder's own.

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        return self.encoder._as_sentences(sentences)

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        self.encoder.prepare(training, everything)

    def coverage(self, sentences: Iterable[Sentence]) -> float | None:
        return self.encoder.coverage(sentences)

    @property
    def batch_order(self) -> BatchOrder | None:
        return self.encoder.batch_order

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        return self.encoder._working_bytes(sentences)
