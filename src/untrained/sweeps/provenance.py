"""Scores as a result, with what computed them. That is no part of the cell's identity."""

import platform
import subprocess
import time
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

import untrained
from untrained.evaluation.trial import Scores, Trial
from untrained.results.cell import Cell
from untrained.results.store import Result, pack

_LIBRARIES = ("torch", "numpy", "numba", "scipy", "scikit-learn")


def result_of(cell: Cell, trial: Trial, scores: Scores, **rest: Any) -> Result:
    encoder = trial.encoder
    libraries = encoder.libraries if encoder else ()
    device = encoder.torch_device.type if encoder else "cpu"
    return Result(
        cell,
        [{"name": name, "dev": dev, "test": test} for name, (dev, test) in scores.metrics.items()],
        scores.coverage,
        {**provenance(*libraries), "device": device, "threads": torch.get_num_threads()},
        {part: round(value, 3) for part, value in scores.seconds.items()},
        scores.warnings,
        finished=time.time(),
        predictions=pack(scores.predictions),
        targets=pack(scores.targets),
        details=scores.details,
        **rest,
    )


@cache
def provenance(*libraries: str) -> dict[str, str]:
    return {
        "untrained": untrained.__version__,
        "commit": _commit(),
        "python": platform.python_version(),
        **{name: version(name) for name in (*_LIBRARIES, *libraries)},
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
