"""Builds the matrices that a linear model sees, from sentence vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from untrained.probes.converged.scaling import Matrix, Scaling, in_one_unit
from untrained.probes.features import SINGLE, Features, Part


def matrices(features: Features, splits: Sequence[np.ndarray], per_feature: bool) -> list[Matrix]:
    """A matrix for each split's rows, centred and scaled by the first split alone.

    Each part of a pair, and each of `features.blocks`, is scaled by its own number. All get an
    equal share of the variance.
    """
    blocks = []
    for own in features.blocks or [features]:
        for block in _blocks(own, splits):
            scaling = Scaling.of(block[0], per_feature)
            blocks.append([scaling.apply(matrix) for matrix in block])
    return [_joined(parts) for parts in zip(*blocks, strict=True)]


def _blocks(features: Features, splits: Sequence[np.ndarray]) -> Iterator[list[Matrix]]:
    """For each block of columns, a new matrix for each split."""
    vectors = features.vectors
    vectors = (
        sparse.csr_matrix(vectors, dtype=np.float32) if features.sparse else vectors.cpu().numpy()
    )
    vectors = in_one_unit(vectors, features.first[splits[0]])
    if features.parts == SINGLE:
        yield [vectors[features.first[rows]] for rows in splits]
    else:
        sides = features.first, features.second
        scaling = Scaling.of(vectors[np.concatenate([side[splits[0]] for side in sides])])
        pairs = [[scaling.apply(vectors[side[rows]]) for side in sides] for rows in splits]
        for part in features.parts:
            yield [_part(part, u, v, scaling) for u, v in pairs]


def _part(part: Part, u: Matrix, v: Matrix, scaling: Scaling) -> Matrix:
    if part in (Part.U, Part.V):
        return (u if part == Part.U else v).copy()
    if part == Part.DIFFERENCE:
        return abs(u - v)
    if not sparse.issparse(u):
        return u * v
    # Sparse vectors still hold their mean m. But (u - m)(v - m) = uv - m(u + v) + m^2, which is
    # sparse without its last term: a constant, which the intercept takes up.
    return u.multiply(v) - (u + v) @ sparse.diags(scaling.mean * scaling.factor)


def _joined(blocks: Sequence[Matrix]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sparse.issparse, blocks)):
        joined = sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    else:
        joined = np.hstack(blocks)
    joined *= len(blocks) ** -0.5
    return joined
