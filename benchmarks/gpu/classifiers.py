"""The classifier's back ends on a GPU: their speed, predictions and scores beside the CPU's."""

from functools import partial

import numpy as np
import torch

from benchmarks import backends
from benchmarks.gpu.report import Report
from untrained.probes.cuda import admission
from untrained.probes.features import PAIR, SINGLE
from untrained.probes.protocol import Protocol
from untrained.probes.validation import validate

MOST_PREDICTIONS = 0.01  # that may differ: rounding decides those on a boundary
MOST_POINTS = 1.0  # rounding can also change where a fit stops, and which penalty wins
# The classes, the parts, and the sizes of train, dev and test.
_SCHEMES = {
    "nested folds": (2, SINGLE, (3775, 0, 0)),
    "folds and a test set": (6, SINGLE, (5000, 0, 5000)),
    "pairs with a dev set": (3, PAIR, (5000, 2000, 5000)),
    "scores": (None, PAIR, (5000, 2000, 5000)),
}


def check(report: Report, device: torch.device, small: bool) -> None:
    _check_speed(report, device, small)
    _check_scores(report, device, small)


def _check_speed(report: Report, device: torch.device, small: bool) -> None:
    report.table("Classifiers", backends.LEGEND, *backends.COLUMNS)
    for name, case in backends.CASES.items():
        with report.trying(name):
            reference = None
            for timing in backends.timings(case.small() if small else case, device):
                reference = reference or timing
                report.row(name if timing is reference else "", *timing.beside(reference))
                differs = timing.differs_from(reference)
                report.at_most(MOST_PREDICTIONS, differs, f"{name} ({timing.backend})")


def _check_scores(report: Report, device: torch.device, small: bool) -> None:
    width, protocol = 300, Protocol()
    if small:
        width, protocol = 8, Protocol(kfold=2, epoch_size=1, max_epoch=1)
    report.table(
        "Scores",
        f"Whole validations with early stopping, on generated vectors of width {width}, by the "
        "back ends that `probe_device` chooses.",
        *("scheme", "dev: CPU, GPU", "test: CPU, GPU", "seconds: CPU, GPU"),
    )
    for name, (classes, parts, sizes) in _SCHEMES.items():
        with report.trying(name):
            ends = np.cumsum([min(size, 60) for size in sizes] if small else sizes)
            cuts = np.split(np.arange(ends[-1]), ends[:-1])
            splits = [rows if len(rows) else None for rows in cuts]
            problem = backends.generated(ends[-1], width, parts, classes, protocol)
            on_gpu = backends.copied(problem, device)
            if not admission.supports(on_gpu):
                report.left_out.add("the Triton classifier, which needs triton and capability 8.0")
            elif not admission.admits(on_gpu):
                report.failures.append(f"{name}: Triton failed its comparison on first use.")
            (cpu_seconds, cpu), (gpu_seconds, gpu) = (
                backends.timed(partial(validate, one, *splits, name), device)
                for one in (problem, on_gpu)
            )
            points = np.array([[cpu.dev, gpu.dev], [cpu.test, gpu.test]]) * (1 if classes else 100)
            shown = [f"{first:.2f}, {second:.2f}" for first, second in points]
            report.row(name, *shown, f"{cpu_seconds:.1f}, {gpu_seconds:.1f}")
            report.at_most(MOST_POINTS, np.ptp(points, axis=1).max(), name)
