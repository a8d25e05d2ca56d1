"""Two or more encoders as one: their vectors side by side, or their rankings fused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

import torch
from torch import Tensor

from untrained.encoders.adapters.derived import Derived
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Allocate, Encoder, Sentences
from untrained.encoders.sameness import may_change_unseen
from untrained.errors import InputError

BESIDE, FUSED_WITH, FUSION = "beside", "fused_with", "fusion"  # in a cell's settings
UNVERSIONED = "unversioned"  # marks a further part that may change unseen


@dataclass(eq=False)
class Combined(Derived):
    """Its identity is the first part's, with those of the others under one key."""

    parts: Any
    device: str = field(default="auto", init=False)  # the first part's
    # A sweep says what it calls each part's word vectors.
    vectors: Sequence[dict[str, Any]] = field(default=(), kw_only=True, repr=False)

    _not_settings = ("parts", "vectors")
    _key: ClassVar[str]
    _linked_by: ClassVar[str]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, list | tuple) or len(self.parts) < 2:
            raise InputError(f"{type(self).__name__} takes a list of two or more encoders.")
        self.parts = tuple(map(as_part, self.parts))
        self.device = self.parts[0].device
        super().__post_init__()

    @property
    def inputs(self) -> Sequence[Encoder]:
        return self.parts

    @property
    def combined_parts(self) -> Sequence[Encoder]:
        return self.parts

    def _holding(self, inputs: Sequence[Encoder]) -> dict[str, Any]:
        return {"parts": tuple(inputs)}

    @property
    def name(self) -> str:  # type: ignore[override]
        return "+".join(part.name for part in self.parts)

    @property
    def title(self) -> str:
        first, *others = (part.title for part in self.parts)
        return f"{first} {self._linked_by} {' and '.join(others)}"

    @property
    def identity(self) -> dict[str, Any]:
        vectors = self.vectors or [getattr(p.word_vectors, "identity", {}) for p in self.parts]
        others = [
            {**part.identity, "vectors": own}
            | ({UNVERSIONED: True} if may_change_unseen(part) else {})
            for part, own in zip(self.parts[1:], vectors[1:], strict=True)
        ]
        return {**self.wrapped.identity, self._key: others[0] if len(others) == 1 else others}

    @property
    def sparse(self) -> bool:  # type: ignore[override]
        return any(part.sparse for part in self.parts)

    @property
    def _width(self) -> int:
        widths = [part.width for part in self.parts]
        return sum(widths) if all(widths) else 0

    def _derive(self, features: Sequence[Any], allocate: Allocate) -> Any:
        return side_by_side(features, allocate)


class Joined(Combined):
    """h = [unit(h_1), unit(h_2), ...], which is a SciPy CSR matrix if any part's features are.

    So the cosine of two texts is the mean of the parts' cosines. The converged classifier takes
    the parts as they are, and scales each to an equal share of the variance.
    """

    _key, _linked_by = BESIDE, "joined to"


class Fused(Combined):
    """Ranks a document by the sum over the parts of 1 / (60 + its rank there).

    This is reciprocal rank fusion (Cormack et al. 2009), for retrieval and reranking.
    """

    _key, _linked_by = FUSED_WITH, "fused with"
    fuses_rankings = True

    @property
    def identity(self) -> dict[str, Any]:
        return {**super().identity, FUSION: "rrf"}

    def encode(self, sentences: Sentences) -> NoReturn:
        raise _no_vectors(self)


def first_part(encoder: Encoder) -> Encoder:
    """Of a joined or fused encoder, whose cells have that part's settings and `dim`."""
    return first_part(encoder.wrapped) if isinstance(encoder, Combined) else encoder


def as_part(model: Any) -> Encoder:
    if isinstance(model, Fused):
        raise _no_vectors(model)
    return as_encoder(model)


def _no_vectors(fused: Fused) -> InputError:
    return InputError(f"{fused.title} has rankings, but no vectors. Use its parts, or join them.")


def side_by_side(blocks: Sequence[Any], allocate: Allocate) -> Any:
    """Blocks [rows, width_i], each row at unit length or zero, as [rows, sum of widths]."""
    if all(isinstance(block, Tensor) for block in blocks):
        widths = [block.shape[1] for block in blocks]
        joined = allocate(len(blocks[0]), sum(widths))
        for block, columns in zip(blocks, joined.split(widths, 1), strict=True):
            _to_unit_length(columns.copy_(block))
        return joined
    from scipy.sparse import csr_matrix, hstack
    from sklearn.preprocessing import normalize  # slow to import

    units = [
        csr_matrix(_to_unit_length(block.to("cpu", copy=True)).numpy())
        if isinstance(block, Tensor)
        else normalize(block)
        for block in blocks
    ]
    return hstack(units, format="csr")


def _to_unit_length(rows: Tensor) -> Tensor:
    lengths = torch.linalg.vector_norm(rows, dim=1, keepdim=True, dtype=torch.float64).float()
    return rows.div_(lengths.masked_fill_(lengths == 0, 1))
