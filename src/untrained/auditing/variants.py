"""The forms in which a model might be shipped: with smaller vectors, or fused with BM25."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

from untrained.encoders import optional
from untrained.encoders.adapters.compressed import Compressed, Precision, bytes_of
from untrained.encoders.base import Encoder
from untrained.sweeps.request import Blueprint

_DIVISORS = (1, 2, 4)  # of the width
_PRECISIONS: tuple[Precision, ...] = get_args(Precision)  # the widest first
_SAME_SIZE_AS: dict[str, Precision] = {"uint8": "int8", "ubinary": "binary"}


@dataclass(frozen=True)
class Variant:
    """With no changes, it is the model as it is."""

    dim: int  # 0 for sparse vectors
    precision: Precision
    truncated: bool = False
    quantised: bool = False
    fused: bool = False

    @property
    def title(self) -> str:
        vectors = f"{self.dim} × {self.precision}" if self.dim else "sparse"
        return f"{vectors} + BM25" if self.fused else vectors

    @property
    def bytes(self) -> float:
        return bytes_of(self.dim, self.precision) or math.nan

    def compressed(self, source: Blueprint | Encoder) -> Blueprint | Encoder:
        changes: dict[str, Any] = {"truncate": self.dim} if self.truncated else {}
        changes |= {"precision": self.precision} if self.quantised else {}
        if isinstance(source, Blueprint):
            return replace(source, encoder=source.encoder.changed(**changes))
        return Compressed(source, **changes) if changes else source


def can_shrink(encoder: Encoder) -> bool:
    return not (encoder.sparse or optional.combined_parts(encoder))


def can_fuse(encoder: Encoder) -> bool:
    return not optional.fuses_rankings(encoder)


def variants_of(encoder: Encoder, width: int, smaller: bool, fuse: bool) -> Iterator[Variant]:
    """The model as it is comes first."""
    own = _precision_of(encoder)
    widths, precisions = [0 if encoder.sparse else width], [own]
    if smaller and can_shrink(encoder):
        precisions = [*_PRECISIONS[_PRECISIONS.index(own) :]]
        if "projected_from" not in encoder.identity:  # a projection comes after truncation
            widths = [width // divisor for divisor in _DIVISORS if width >= divisor]
    fusions = [False, True] if fuse and can_fuse(encoder) else [False]
    for fused, precision, dim in product(fusions, precisions, widths):
        yield Variant(dim, precision, dim != widths[0], precision != own, fused)


def _precision_of(encoder: Encoder) -> Precision:
    """A user's object may give vectors that are quantised already."""
    named = (encoder.identity | getattr(encoder, "conventions", {})).get("precision")
    return named if named in _PRECISIONS else _SAME_SIZE_AS.get(str(named), "float32")
