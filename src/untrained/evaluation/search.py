"""Exact search, a block at a time, among dense or sparse vectors."""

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
        _block(features, queries[start : start + _QUERIES_AT_ONCE])
        for start in range(0, len(queries), _QUERIES_AT_ONCE)
    ]
    best: dict[int, tuple[Tensor, Tensor]] = {}
    with progress("Searching", len(documents)) as advance:
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            block = _block(features, documents[start : start + _DOCUMENTS_AT_ONCE]).T
            block = block.tocsr() if features.sparse else block
            for number, some in enumerate(asked):
                values, places = _best(_similarities(features, some, block), count)
                places += start
                if number in best:
                    earlier_values, earlier_places = best[number]
                    values, kept = _best(torch.cat([earlier_values, values], 1), count)
                    places = torch.cat([earlier_places, places], 1).gather(1, kept)
                best[number] = values, places
            advance(block.shape[1])
    values, places = (torch.cat(parts).cpu() for parts in zip(*best.values(), strict=True))
    return values.numpy(), places.numpy()


def search_bytes(queries: int, width: int) -> int:
    """An upper estimate of what `nearest` needs, besides the vectors."""
    blocks = 4 * width * (queries + 4 * _DOCUMENTS_AT_ONCE)
    return blocks + 32 * _QUERIES_AT_ONCE * _DOCUMENTS_AT_ONCE


def _similarities(features: Features, queries: Any, documents: Any) -> Tensor:
    """For blocks [queries, width] and [width, documents]."""
    if power := DISTANCES.get(features.similarity):
        if features.sparse:
            queries, documents = (torch.from_numpy(one.toarray()) for one in (queries, documents))
        # Euclid's comes from |u|² + |v|² - 2 u.v, of which float32 would keep too few digits.
        return -torch.cdist(queries.double(), documents.T.double(), power).float()
    products = queries @ documents
    return torch.from_numpy(products.toarray()) if features.sparse else products


def _block(features: Features, rows: np.ndarray) -> Any:
    """These vectors, at unit length if their cosine is wanted. Zero stays zero."""
    is_cosine = features.similarity == "cosine"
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
