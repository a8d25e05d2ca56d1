"""Products of a matrix with a few columns, in which a solver spends its time."""

import warnings
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_matrix, issparse

from untrained.probes.converged.scaling import Matrix

_MOSTLY_FILLED = 0.5  # such a column is held densely, as those of word vectors beside n-grams are


class Products:
    """Of a matrix with a last column of ones for the bias. A CSR one loses its empty columns."""

    def __init__(self, matrix: Matrix) -> None:
        rows, width = matrix.shape
        self.columns = np.arange(width)  # of `matrix`, in the weights' order
        self._sparse, self._dense = csr_matrix((rows, 0), dtype=np.float32), matrix
        if issparse(matrix):
            filled = np.bincount(matrix.indices, minlength=width)
            is_dense = filled > _MOSTLY_FILLED * rows
            sparse, dense = self.columns[(filled > 0) & ~is_dense], self.columns[is_dense]
            self.columns = np.concatenate([sparse, dense])
            self._sparse, self._dense = matrix[:, sparse], matrix[:, dense].toarray()
        self._transposed = self._sparse.T.tocsr()

    def logits(self, weights: np.ndarray) -> np.ndarray:
        """[columns + 1, classes] -> [rows, classes]"""
        of_sparse, of_dense, bias = np.split(weights, [self._sparse.shape[1], -1])
        return _product(self._sparse, of_sparse) + self._dense @ of_dense + bias

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        """[rows, classes] -> [columns + 1, classes]"""
        by_column = _product(self._transposed, errors), (errors.T @ self._dense).T
        return np.vstack([*by_column, errors.sum(0, np.float64)], dtype=np.float32)

    @cached_property
    def mean_squares(self) -> np.ndarray:
        """[columns]"""
        of_dense = np.einsum("ij,ij->j", self._dense, self._dense, dtype=np.float64)
        return np.append(np.ravel(self._sparse.power(2).sum(0)), of_dense) / len(self._dense)


def _product(matrix: Matrix, columns: np.ndarray) -> np.ndarray:
    """With a few columns PyTorch is up to three times as fast as SciPy, and with one it is not."""
    if columns.shape[1] == 1 or not matrix.nnz:
        return matrix @ columns
    starts, places, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that its CSR tensors are in beta
        tensor = torch.sparse_csr_tensor(
            starts, places, values, matrix.shape, check_invariants=False
        )
    return (tensor @ torch.from_numpy(np.ascontiguousarray(columns, np.float32))).numpy()
