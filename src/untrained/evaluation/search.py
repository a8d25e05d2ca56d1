"""Exact search, a block at a time, among dense or sparse vectors."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.probes.features import DISTANCES, Features
from untrained.progress import progress

_DOCUMENTS_AT_ONCE = 8192
_QUERIES_AT_ONCE = 512


def nearest(
    features: Features, queries: np.ndarray, documents: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best `count` documents: their similarities, and their places in `documents`.

    Both are [queries, count], best first; of equal documents the earlier wins. `queries` and
    `documents` are rows of `features.vectors`.
    """
    asked = [
        _blocks(features, queries[start : start + _QUERIES_AT_ONCE])
        for start in range(0, len(queries), _QUERIES_AT_ONCE)
    ]
    best: dict[int, tuple[Tensor, Tensor]] = {}
    with progress("Searching", len(documents)) as advance:
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            own = documents[start : start + _DOCUMENTS_AT_ONCE]
            blocks = [b.T if isinstance(b, Tensor) else b.T.tocsr() for b in _blocks(features, own)]
            for number, some in enumerate(asked):
                first, *others = map(partial(_similarities, features.similarity), some, blocks)
                values, places = _best(sum((one.to(first.device) for one in others), first), count)
                places += start
                if number in best:
                    earlier_values, earlier_places = best[number]
                    values, kept = _best(torch.cat([earlier_values, values], 1), count)
                    places = torch.cat([earlier_places, places], 1).gather(1, kept)
                best[number] = values, places
            advance(len(own))
    values, places = (torch.cat(parts).cpu() for parts in zip(*best.values(), strict=True))
    return values.numpy(), places.numpy()


def search_bytes(queries: int, width: int) -> int:
    """An upper estimate of what `nearest` needs, besides the vectors."""
    blocks = 4 * width * (queries + 4 * _DOCUMENTS_AT_ONCE)
    return blocks + 32 * _QUERIES_AT_ONCE * _DOCUMENTS_AT_ONCE


def _similarities(similarity: str, queries: Any, documents: Any) -> Tensor:
    """For blocks [queries, width] and [width, documents]."""
    is_sparse = not isinstance(queries, Tensor)
    if power := DISTANCES.get(similarity):
        if is_sparse:
            queries, documents = (torch.from_numpy(one.toarray()) for one in (queries, documents))
        # Euclid's comes from |u|² + |v|² - 2 u.v, of which float32 would keep too few digits.
        return -torch.cdist(queries.double(), documents.T.double(), power).float()
    products = queries @ documents
    return torch.from_numpy(products.toarray()) if is_sparse else products


def _blocks(features: Features, rows: np.ndarray) -> list[Any]:
    """These vectors. A joined encoder's stay apart, as dense columns are slow in a sparse matrix.

    Then each block has the same length, and together they have unit length.
    """
    if not features.blocks:
        return [_block(features, rows, features.similarity == "cosine")]
    blocks = [_block(own, rows, is_cosine=True) for own in features.blocks]
    sizes = (
        abs(one).sum(1).cpu() if isinstance(one, Tensor) else abs(one).sum(1) for one in blocks
    )
    filled = np.sum([np.asarray(own).reshape(-1, 1) > 0 for own in sizes], 0)
    scale = np.maximum(filled, 1).astype(np.float32) ** -0.5
    return [
        one.mul_(one.new_tensor(scale)) if isinstance(one, Tensor) else one.multiply(scale).tocsr()
        for one in blocks
    ]


def _block(features: Features, rows: np.ndarray, is_cosine: bool) -> Any:
    """At unit length if their cosine is wanted. Zero stays zero."""
    if features.sparse:
        from sklearn.preprocessing import normalize  # slow to import

        return normalize(features.vectors[rows]) if is_cosine else features.vectors[rows]
    block = features.vectors[torch.as_tensor(rows.copy(), device=features.vectors.device)]
    if not is_cosine:
        return block
    lengths = torch.linalg.vector_norm(block, dim=1, keepdim=True, dtype=torch.float64)
    return block.div_(lengths.float()).nan_to_num_(0, 0, 0)


def _best(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The first `count` of each row in a stable descending sort, and their columns."""
    if scores.shape[1] <= count:
        return scores.sort(dim=1, descending=True, stable=True)
    values, columns = scores.topk(count + 1)
    # topk is far quicker, but orders equal scores as it likes.
    tied, columns = values[:, -1] == values[:, -2], columns[:, :count].sort(dim=1).values
    columns[tied] = scores[tied].argsort(dim=1, descending=True, stable=True)[:, :count]
    values, order = scores.gather(1, columns).sort(dim=1, descending=True, stable=True)
    return values, columns.gather(1, order)
