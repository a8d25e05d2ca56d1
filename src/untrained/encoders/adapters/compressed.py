"""Another encoder's vectors in fewer bytes: fewer features, or fewer bits for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor

from untrained.encoders import optional
from untrained.encoders.adapters.derived import Derived
from untrained.encoders.adapters.joined import as_part
from untrained.encoders.base import Allocate, Encoder, Sentences
from untrained.errors import InputError
from untrained.settings import Count
from untrained.text import Sentence, distinct

Precision = Literal["float32", "int8", "binary"]
Ranges = tuple[Tensor, Tensor]  # each feature's least and greatest value

TRUNCATED_FROM = "truncated_from"  # in a cell's settings
_BITS: dict[Precision, int] = {"float32": 32, "int8": 8, "binary": 1}


def bytes_of(width: int, precision: Precision = "float32") -> int:
    return -(-width * _BITS[precision] // 8)


@dataclass(eq=False)
class Compressed(Derived):
    """h = quantised(encoder(sentence)[:truncate]), as the float32 numbers that it stands for.

    The codes are those of sentence-transformers. `binary` keeps whether a feature is above 0, as
    +1 or -1, so vectors rank by their Hamming distance. `int8` cuts each feature's range over the
    sentences given to `fit` into 255 steps, and reads a code as the middle of its step.
    """

    encoder: Any
    _: KW_ONLY
    truncate: Count | None = None
    precision: Precision = "float32"
    device: str = field(default="auto", init=False)  # the encoder's

    _not_settings = ("encoder",)

    def __post_init__(self) -> None:
        self.encoder = as_part(self.encoder)
        if self.encoder.sparse:
            raise InputError(f"{self.encoder.title} is sparse: only dense vectors are compressed.")
        self.device = self.encoder.device
        self._ranges: Ranges | None = None
        super().__post_init__()

    @property
    def inputs(self) -> Sequence[Encoder]:
        return [self.encoder]

    @property
    def compression(self) -> "Compressed":
        return self

    def _holding(self, inputs: Sequence[Encoder]) -> dict[str, Any]:
        return {"encoder": inputs[0]}

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoder.name

    @property
    def title(self) -> str:
        cut = f" cut to {self.truncate}" if self.truncate else ""
        return self.encoder.title + cut + (f" in {self.precision}" if self._rounds else "")

    @property
    def _rounds(self) -> bool:
        return self.precision != "float32"

    @property
    def identity(self) -> dict[str, Any]:
        identity = dict(self.encoder.identity)
        if self.truncate and self.width != self.encoder.width:
            identity |= {"truncate": self.truncate, TRUNCATED_FROM: self.encoder.width}
        return identity | ({"precision": self.precision} if self._rounds else {})

    @property
    def _width(self) -> int:
        return self._kept_of(self.encoder.width)

    def _kept_of(self, whole: int) -> int:
        if whole and (self.truncate or 0) > whole:
            raise InputError(
                f"truncate={self.truncate}, but {self.encoder.title} has {whole} features."
            )
        return self.truncate or whole

    @property
    def uses_dot_product(self) -> bool:  # type: ignore[override]
        return self.encoder.uses_dot_product

    @property
    def similarity_fn_name(self) -> str | None:  # type: ignore[override]
        return self.encoder.similarity_fn_name

    def coverage(self, sentences: Sentences) -> float | None:
        return self.encoder.coverage(sentences)

    def unseeded(self) -> Encoder:
        """For leak checks, not quantised: that would turn rounding noise into whole steps."""
        return replace(self, encoder=optional.unseeded(self.encoder), precision="float32")

    def fit(self, corpus: Sentences) -> "Compressed":
        given = corpus if isinstance(corpus, str) else list(corpus)
        super().fit(given)
        if self.precision == "int8":
            self._ranges = ranges_of([torch.from_numpy(self.encoder.encode(given))])
        return self

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        super().prepare(training, everything)
        if self.precision == "int8":
            texts, _ = distinct(training)
            self._ranges = ranges_of(self.encoder.embed_variants(self.inputs, texts, torch.empty))

    def _pickled_state(self) -> dict[str, Any] | None:
        return {"ranges": self._ranges and tuple(own.cpu() for own in self._ranges)}

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        self._ranges = state["ranges"]

    def _derive(self, features: Sequence[Tensor], allocate: Allocate) -> Tensor:
        return self.compress(features[0], self._ranges, allocate)

    def compress(self, vectors: Tensor, ranges: Ranges | None, allocate: Allocate) -> Tensor:
        """A new matrix, for the encoder's vectors [rows, width]. Only `int8` needs `ranges`."""
        width = self._kept_of(vectors.shape[1])
        kept = allocate(len(vectors), width).copy_(vectors[:, :width])
        if self.precision == "binary":
            return kept.gt_(0).mul_(2).sub_(1)
        if self.precision == "float32":
            return kept
        if ranges is None:
            raise InputError(
                "int8 takes each feature's range from a corpus, but is not fitted. "
                "Call its fit(corpus) first, or give `untrained encode` --fit FILE."
            )
        least, greatest = (own[:width].to(kept.device) for own in ranges)
        step = (greatest - least) / 255
        codes = kept.sub_(least).div_(step.masked_fill(step == 0, 1)).floor_().clamp_(0, 255)
        return codes.add_(0.5).mul_(step).add_(least)


def ranges_of(batches: Iterable[Tensor]) -> Ranges | None:
    """Over all rows of the batches [rows, width], if there are any."""
    each = [end for batch in batches if len(batch) for end in batch.aminmax(dim=0)]
    return (torch.stack(each).amin(0), torch.stack(each).amax(0)) if each else None
