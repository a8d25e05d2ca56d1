"""A random projection of another encoder's features, to compare encoders at one width."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from untrained import defaults
from untrained.encoders import optional
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Allocate, Encoder
from untrained.errors import InputError
from untrained.initialisers import generator_for, random_matrix
from untrained.settings import Count, Natural
from untrained.text import Sentence

_ROWS_AT_ONCE = 4096


def _forwarded(name: str) -> Any:
    return property(lambda projected: getattr(projected.encoder, name))


@dataclass(eq=False)
class Projected(Encoder):
    """h = W encoder(sentence), with W [dim, the encoder's width] uniform on ±1/sqrt(that width)."""

    encoder: Any
    _: KW_ONLY
    dim: Count = defaults.DIM
    seed: Natural = None  # type: ignore[assignment]  # the encoder's, if it has one
    device: str = field(default="auto", init=False)  # the encoder's

    _not_settings = ("encoder", "seed")

    def __post_init__(self) -> None:
        self.encoder = as_encoder(self.encoder)
        self.device = self.encoder.device
        if self.seed is None:
            self.seed = getattr(self.encoder, "seed", defaults.SEED)
        self._drawn: Tensor | None = None
        super().__post_init__()

    @property
    def title(self) -> str:
        return f"{self.encoder.title} projected to {self.dim}"

    @property
    def wrapped(self) -> Encoder:
        return self.encoder

    @property
    def _width(self) -> int:
        return self.dim

    @property
    def _matrix(self) -> Tensor:
        """On the CPU, so that it takes up a GPU's memory only while it is used."""
        columns = self.encoder.width  # fitting may change it
        if self._drawn is None or self._drawn.shape[1] != columns:
            generator = generator_for(self.seed, "projection")
            self._drawn = random_matrix("heuristic", self.dim, columns, generator)
        return self._drawn

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        features = self.encoder.embed(sentences, allocate)
        return self._project(features, allocate(len(sentences), self.dim))

    def embed_variants(
        self, variants: Sequence["Projected"], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        projected = allocate(len(sentences), self.dim)
        originals = [variant.encoder for variant in variants]
        for features in self.encoder.embed_variants(originals, sentences, allocate):
            yield self._project(features, projected)

    def _project(self, features: Any, out: Tensor) -> Tensor:
        if not len(out):  # then an encoder's width may still be unknown
            return out
        if self.encoder.sparse:
            return self._project_sparse(features, out)
        return torch.mm(features.to(out.device), self._matrix.to(out.device).T, out=out)

    def _project_sparse(self, features: Any, out: Tensor) -> Tensor:
        columns = self._matrix.T.contiguous().numpy()
        for start in range(0, len(out), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            out[rows] = torch.from_numpy(features[rows] @ columns)
        return out

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.encoder.identity, "dim": self.dim, "projected_from": self.encoder.width}

    @property
    def shared_identity(self) -> dict[str, Any]:
        inner = self.encoder
        return {"dim": self.dim, "projected": inner.shared_identity, "from": inner.width}

    def copy_to_fit(self) -> Encoder:
        copied = copy(self)
        vars(copied)["encoder"] = self.encoder.copy_to_fit()  # with the same projection
        return copied

    def unseeded(self) -> Encoder:
        return replace(self, encoder=optional.unseeded(self.encoder))

    def state(self) -> dict[str, Any]:
        if "projection" in (state := self.encoder.state()):
            raise InputError(f"{self.title} cannot be saved: it holds two projections.")
        return {**state, "projection": self._matrix}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.encoder.restore(state)  # first, because it may decide the projection's shape
        self._matrix.copy_(state["projection"].view(self._matrix.shape))

    def _pickled_state(self) -> dict[str, Any] | None:
        return {"projection": self._drawn}  # the encoder is an argument, and has its own

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        self._drawn = state["projection"]

    @property
    def _weight_bytes(self) -> int:
        return self.encoder._weight_bytes + 4 * self.dim * self.encoder.width

    # The rest is the encoder's own.
    name: ClassVar[Any] = _forwarded("name")
    libraries = _forwarded("libraries")
    word_vectors = _forwarded("word_vectors")
    prepare = _forwarded("prepare")
    release = _forwarded("release")
    prompt_for = _forwarded("prompt_for")
    share_cut = _forwarded("share_cut")
    coverage = _forwarded("coverage")
    batch_order = _forwarded("batch_order")
    weight_types = _forwarded("weight_types")
    uses_dot_product = _forwarded("uses_dot_product")
    similarity_fn_name = _forwarded("similarity_fn_name")
    _device = _forwarded("_device")
    _as_sentences = _forwarded("_as_sentences")
    _working_bytes = _forwarded("_working_bytes")
