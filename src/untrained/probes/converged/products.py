"""Products of a sparse matrix with a few columns, in which a solver spends its time."""

import warnings
from typing import Any

import numpy as np
import torch

_MOSTLY_FILLED = 0.5  # such a column is held densely, as those of word vectors beside n-grams are


class Products:
    """Of a CSR matrix without its empty columns, and with a last column of ones for the bias."""

    def __init__(self, matrix: Any) -> None:
        filled = np.bincount(matrix.indices, minlength=matrix.shape[1])
        is_dense = filled > _MOSTLY_FILLED * matrix.shape[0]
        sparse, dense = np.flatnonzero((filled > 0) & ~is_dense), np.flatnonzero(is_dense)
        self.columns = np.concatenate([sparse, dense])  # of `matrix`, in the weights' order
        self._sparse, self._transposed = matrix[:, sparse], matrix[:, sparse].T.tocsr()
        ones = np.ones((matrix.shape[0], 1), np.float32)
        self._dense = np.hstack([matrix[:, dense].toarray(), ones])

    def logits(self, weights: np.ndarray) -> np.ndarray:
        """[columns + 1, classes] -> [rows, classes]"""
        of_sparse, of_dense = np.split(weights, [self._sparse.shape[1]])
        return _product(self._sparse, of_sparse) + self._dense @ of_dense

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        """[rows, classes] -> [columns + 1, classes]"""
        return np.vstack([_product(self._transposed, errors), (errors.T @ self._dense).T])


def _product(matrix: Any, columns: np.ndarray) -> np.ndarray:
    """With a few columns PyTorch is up to three times as fast as SciPy, and with one it is not."""
    if columns.shape[1] == 1 or not matrix.nnz:
        return matrix @ columns
    parts = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that its CSR tensors are in beta
        tensor = torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False)
    return (tensor @ torch.from_numpy(np.ascontiguousarray(columns))).numpy()
