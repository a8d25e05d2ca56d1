"""How the bootstrap of macro-F1 grows with a task's rows and classes."""

import argparse
import time

import numpy as np

from untrained.auditing.intervals import bootstrap
from untrained.evaluation.kinds.base import Resampling
from untrained.evaluation.kinds.classes import macro_f1

_RUNS = 5


def seconds(rows: int, classes: int) -> float:
    generator = np.random.default_rng(0)
    targets, wrong = np.arange(rows) % classes, generator.integers(classes, size=(_RUNS, rows))
    predictions = np.where(generator.random(wrong.shape) < 0.7, targets, wrong).astype(float)
    start = time.process_time()
    bootstrap(Resampling(macro_f1, targets, [np.arange(rows)]), predictions, 0)
    return time.process_time() - start


def scaling(options: argparse.Namespace) -> None:
    seconds(10, 2)  # imports
    small, large = seconds(3_080, 77), seconds(30_800, 770)
    print(
        f"Macro-F1's bootstrap of {_RUNS} runs takes {small:.2f} CPU seconds on 3,080 rows in 77 "
        f"classes, and {large:.2f} at ten times both: {large / small:.1f}×"
    )
