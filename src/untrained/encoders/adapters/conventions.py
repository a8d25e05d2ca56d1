"""What someone else's vectors mean: how they are compared, and whether their bytes hold bits."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.linalg import norm
from torch import Tensor

from untrained.errors import InputError

UNKNOWN = "one of its own"
_SIMILARITIES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cosine": lambda a, b: a @ b.T / np.outer(norm(a, axis=1), norm(b, axis=1)),
    "dot": lambda a, b: a @ b.T,
    "euclidean": lambda a, b: -norm(a[:, None] - b, 2, axis=2),
    "manhattan": lambda a, b: -norm(a[:, None] - b, 1, axis=2),
}
_ALIASES = {"dot_product": "dot", "cos_sim": "cosine"}
_AGREEMENT = 0.999  # of ranks; rounding may swap two close pairs

# By sentence-transformers' `precision`, from bytes to numbers about zero.
_DECODERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ubinary": lambda values: np.unpackbits(values.astype(np.uint8), axis=-1) * 2.0 - 1,
    "binary": lambda values: _DECODERS["ubinary"](values + 128),
    "uint8": lambda values: values - 128.0,
}
_EVEN_SHARE = 0.15  # of the values, in each quarter of a byte's range
_FEWEST_BYTES = 32


def similarity_of(model: Any, width: Callable[[], int]) -> str | None:
    """Its `similarity_fn_name`; or else the one that ranks vectors as its `similarity` does."""
    if name := getattr(model, "similarity_fn_name", None):
        name = str(getattr(name, "value", name)).lower()
        return _ALIASES.get(name, name)
    if not callable(getattr(model, "similarity", None)):
        return None
    from scipy.stats import spearmanr  # slow to import

    draw = np.random.default_rng(0)
    vectors = draw.normal(size=(2, 12, width() or 16)) * draw.uniform(0.8, 1.25, (2, 12, 1))
    if (theirs := _compared_by(model, *vectors.astype(np.float32))) is None:
        return None
    agreement = {
        name: spearmanr(theirs, similarity(*vectors).ravel()).statistic
        for name, similarity in _SIMILARITIES.items()
    }
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] >= _AGREEMENT else UNKNOWN


def _compared_by(model: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Each of `first` with each of `second`. None if its `similarity` is not for vectors."""
    for convert in (np.asarray, torch.from_numpy):
        with suppress(Exception):  # it may take texts, or only the other kind of array
            found = np.asarray(model.similarity(convert(first), convert(second)), float)
            if found.shape == (len(first), len(second)):
                return found.ravel()
        with suppress(Exception):
            each = (model.similarity(convert(a), convert(b)) for a in first for b in second)
            return np.array([*map(float, each)])
    return None


def precision_of(model: Any) -> str | None:
    """Its `precision`, if that changes how its vectors are read."""
    precision = getattr(model, "precision", None)
    return precision if isinstance(precision, str) and precision in _DECODERS else None


def decoded(output: Any, model: Any, source: str) -> Any:
    """Vectors of bytes as numbers that can be compared. Any others stay as they are."""
    first = output[0] if isinstance(output, list | tuple) and output else output
    kind = str(getattr(first, "dtype", "")).removeprefix("torch.")
    precision = precision_of(model)
    if precision is None and (kind not in ("uint8", "int8") or _is_declared(model)):
        return output
    values = np.asarray(output.cpu() if isinstance(output, Tensor) else _dense(output))
    if precision and values.dtype.kind in "iu":
        return _DECODERS[precision](values.astype(np.int16))
    if precision or not _may_be_bits(values):
        return output
    raise InputError(
        f"{source} returned {kind} vectors, whose bytes may be numbers or eight packed bits each. "
        "Give the object a `precision`, as sentence-transformers names them: 'ubinary' or "
        "'binary' for bits, 'uint8' or 'int8' for quantised numbers. Or return floats."
    )


def _is_declared(model: Any) -> bool:
    return getattr(model, "precision", None) == "int8"


def _dense(output: Any) -> Any:
    return output.toarray() if hasattr(output, "toarray") else output


def _may_be_bits(values: np.ndarray) -> bool:
    """Counts are small, and quantised numbers gather about zero. Bits fill the whole range."""
    if values.dtype == np.uint8:
        return bool((values >= 128).any())
    quarters = np.bincount((values.ravel().astype(int) + 128) // 64, minlength=4)
    return values.size >= _FEWEST_BYTES and quarters.min() >= _EVEN_SHARE * values.size
