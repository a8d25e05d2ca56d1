"""Compiles the kernel once, and keeps it in numba's cache for as long as its source is the same."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from numba import njit

from untrained.io.files import cache_folder, digest
from untrained.io.locks import file_lock
from untrained.probes.features import Part
from untrained.probes.optimisers import Optimiser
from untrained.progress import progress

_SOURCES = [file.read_text("utf-8") for file in sorted(Path(__file__).parent.glob("*.py"))]
_VERSION = digest([_SOURCES, Part.__members__.copy(), Optimiser._fields])
_cached_functions: list[Any] = []


def cached(function: Callable[..., Any]) -> Any:
    """`njit` with a cache that follows every file of the kernel.

    numba watches only the function's own file, but it names the cache's files after the function.
    """
    function.__qualname__ += f"_{_VERSION}"
    try:
        compiled = njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither the install nor the home folder is writable
        return njit(function, nogil=True, error_model="numpy")
    _cached_functions.append(compiled)
    return compiled


def load(call_each_function: Callable[[], object]) -> None:
    """Compiles the `cached` functions, or loads them from the cache, one process at a time.

    Without the lock, jobs on unlike CPUs could write their code to the same cache file.
    """
    with ExitStack() as stack:
        stack.enter_context(progress("Loading the classifier (compiled on first use)", None))
        stack.enter_context(_without_compiler_dumps())
        with suppress(OSError):  # a read-only home has no cache to protect
            stack.enter_context(file_lock(cache_folder("kernel.lock")))
        try:
            call_each_function()
        except Exception:  # a damaged cache file can raise nearly anything; other errors recur
            for function in _cached_functions:
                function.recompile()  # which empties its cache
            call_each_function()


@contextmanager
def _without_compiler_dumps() -> Iterator[None]:
    """numba logs 200,000 lines at DEBUG. A level set on its own logger is respected."""
    logger = logging.getLogger("numba")
    level = logger.level
    logger.setLevel(level or max(logging.INFO, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.setLevel(level)
