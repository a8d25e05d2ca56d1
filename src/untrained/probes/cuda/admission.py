"""Whether the Triton kernel may train a problem. This module works where Triton is missing.

Each variant of the kernel is compiled on the user's machine, for their GPU. So before its first
use in a process, it has to agree with the batched trainer on a few steps of a generated problem.
"""

import math
from functools import cache
from importlib.util import find_spec
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from untrained.devices import float32_products
from untrained.errors import describe, warn
from untrained.probes import batched
from untrained.probes.features import Features, Part
from untrained.probes.fitting import Backend, Fit, Problem
from untrained.probes.optimisers import is_built_in
from untrained.probes.protocol import Protocol
from untrained.progress import progress

MOST_OUTPUTS = 32  # more would not fit in registers, and make products large enough for cuBLAS
LARGEST_BATCH = 128
OLDEST_CAPABILITY = (8, 0)  # Triton's
TOLERANCE = 1e-4  # of the range of the predictions


def supports(problem: Problem) -> bool:
    device, protocol = problem.features.vectors.device, problem.protocol
    return (
        device.type == "cuda"
        and protocol.usepytorch
        and protocol.nhid == 0
        and is_built_in(protocol.optim)
        and problem.outputs <= MOST_OUTPUTS
        and protocol.batch_size <= LARGEST_BATCH
        and find_spec("triton") is not None
        and torch.cuda.get_device_capability(device) >= OLDEST_CAPABILITY
    )


def admits(problem: Problem) -> bool:
    """Warns once if the kernel should serve, but fails its comparison."""
    if not supports(problem):
        return False
    vectors, protocol = problem.features.vectors, problem.protocol
    sizes = vectors.shape[1], problem.features.parts, problem.classes, protocol.batch_size
    return _passes(_Variant(vectors.device, *sizes, protocol.standardise))


class _Variant(NamedTuple):
    """What decides which compiled kernel serves a problem."""

    device: torch.device
    width: int
    parts: tuple[Part, ...]
    classes: int | None
    batch_size: int
    standardise: bool


@cache
def _passes(variant: _Variant) -> bool:
    with progress("Checking the GPU's classifier (compiled on first use)", None):
        try:
            error = _disagreement(variant)
        except Exception as failure:  # such as an old Triton, or no C compiler for its launcher
            reason = f"cannot run ({describe(failure).strip().splitlines()[0]})"
        else:
            if error <= TOLERANCE:
                return True
            reason = f"differs from the batched trainer by {error:.1e}"
    warn(
        f"The Triton classifier {reason}, so the slower batched trainer is used. "
        "Please report this, with the output of `make gpu-check`."
    )
    return False


class _Smooth(Problem):
    """Predicts the expected output's number, and finds each round better than the last.

    So the predictions follow the final weights, with no tie for rounding to decide.
    """

    _rounds_scored = count()

    def predict(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=-1) @ np.linspace(0, 1, self.outputs)

    def score(self, predictions: np.ndarray, rows: np.ndarray) -> float:
        return next(self._rounds_scored)


def _disagreement(variant: _Variant) -> float:
    """The largest difference between the two back ends' predictions, which lie from 0 to 1."""
    from untrained.probes.cuda import trainer

    device, width, parts, classes, batch_size, standardise = variant
    draw, rows = np.random.default_rng(0), np.arange(batch_size + 40)
    vectors = torch.as_tensor(draw.standard_normal((len(rows), width), np.float32), device=device)
    features = Features(vectors, rows, draw.permutation(rows), parts)
    targets = draw.integers(classes, size=len(rows)) if classes else draw.uniform(0, 5, len(rows))
    # Steps that move the logits alike at any width. The large eps keeps Adam from turning the
    # rounding of a gradient near zero into a whole step.
    optim = f"adam,lr={0.1 / math.sqrt(features.width)},eps=1e-3"
    protocol = Protocol(
        optim=optim, batch_size=batch_size, epoch_size=1, max_epoch=1, standardise=standardise
    )
    problem = _Smooth(features, targets, classes, protocol, seed=0)
    fit = Fit(rows[:-20], rows[-20:], rows[-20:], (0.0, 0.1, 1.0, 10.0))

    def predictions(backend: Backend) -> np.ndarray:
        (models,) = backend(problem, [fit], lambda amount: None)
        return np.array([model.predictions for model in models])

    with float32_products():
        return float(np.abs(predictions(trainer.train) - predictions(batched.train)).max())
