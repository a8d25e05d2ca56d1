"""What computed a result. It is recorded, but is no part of the cell's identity."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

import untrained

_LIBRARIES = ("torch", "numpy", "numba", "scipy", "scikit-learn")


@cache
def provenance() -> dict[str, str]:
    return {
        "untrained": untrained.__version__,
        "commit": _commit(),
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }


def _commit() -> str:
    """The checkout's commit, with `-dirty` after uncommitted changes; empty for an install."""
    checkout = Path(untrained.__file__).parents[2]
    if not (checkout / ".git").exists():
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
