"""How many threads scikit-learn's solvers get."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_VALUES_WORTH_THREADS = 2**27  # on two cores, one thread was the faster up to this size


def threads_for(values: int) -> AbstractContextManager[Any]:
    """For a fit to a matrix of so many values.

    NumPy and SciPy each bring a BLAS, and L-BFGS calls them in turn. While one works, the other's
    idle threads spin on the same cores, which makes a small fit many times slower.
    """
    limit = 1 if values < _VALUES_WORTH_THREADS else None
    return _libraries().limit(limits=limit, user_api="blas")


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only a library that is loaded is found)

    return ThreadpoolController()
