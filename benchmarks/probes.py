"""The classifier beside SentEval, or beside the tests' plain loop, on the same features."""

import itertools
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import sklearn.model_selection
import torch
from sklearn.model_selection import StratifiedKFold

from benchmarks import backends
from benchmarks.harness import (
    HashedVectors,
    Measured,
    heading,
    in_fresh_process,
    read_task,
    row,
    timed,
)
from tests.probes import plain
from untrained import BOE
from untrained.devices import find_device
from untrained.evaluation.encoding import encode_tasks
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.rows import Rows
from untrained.evaluation.senteval import original
from untrained.evaluation.trial import Trial
from untrained.probes import schemes
from untrained.probes.backends import backend_for
from untrained.probes.cpu import fused
from untrained.probes.features import Features
from untrained.probes.fitting import NO_ROWS, Fit, Problem
from untrained.probes.protocol import Protocol

SEED = 1111
# The task, the width, and for a peer: how many of the ten top-level folds it runs, and the
# number of fits in the whole task over the number in those.
CASES = [
    ("CR", 300, 1, 410 / 41),
    ("CR", 4096, 1, 410 / 41),
    ("TREC", 4096, 3, 41 / 13),
    ("SST2", 4096, 10, 1),
    ("SICK-R", 4096, 10, 1),
]


@contextmanager
def first_folds(count: int, rows: int, modules: list[Any]) -> Iterator[None]:
    """Cuts the top-level cross-validation, that over all `rows`, short."""

    class Fewer(StratifiedKFold):
        def split(self, x: Any, y: Any) -> Any:
            return itertools.islice(super().split(x, y), count if len(y) == rows else None)

    with ExitStack() as stack:
        for module in modules:
            stack.enter_context(patch.object(module, "StratifiedKFold", Fewer))
        yield


def plain_score(rows: Rows, problem: Problem) -> float:
    sets = [(problem.features.take(own), rows.targets[own]) for own in rows.of.values()]
    settings = problem.protocol, SEED, problem.classes
    if not problem.classes:
        _, predict = plain.fit(*sets[0], sets[1], 0, *settings)
        return 100 * np.corrcoef(predict(sets[2][0]), sets[2][1])[0, 1]
    if len(sets) == 2:
        return plain.k_fold(*sets, *settings, SEED)[1]
    return (plain.nested if len(sets) == 1 else plain.split)(*sets, *settings)[1]


def our_score(rows: Rows, problem: Problem) -> float:
    validation = schemes.Validation(problem, backend_for(problem), rows.task.name)
    test = validation.run(*map(rows.of.get, ("train", "dev", "test"))).test
    return test if problem.classes else 100 * test


def measure(side: str, name: str, dim: int, folds: int, options: Namespace) -> Measured:
    """The value is the test score on the first `folds` folds. Only ours is timed on all."""
    task, protocol = read_task(name, options.data), Protocol(usepytorch=side != "sklearn")
    rows, kind = Rows(task), kind_of(task, protocol)
    trial = Trial(BOE(HashedVectors(dim), device=options.device), task, protocol, SEED)
    ((features,),) = encode_tasks([trial.encoder], [rows], SEED)
    features = replace(features, vectors=features.vectors.to(trial.encoder.torch_device))
    problem = Problem(features, rows.targets, len(task.classes) or None, kind.settings, SEED)

    def senteval() -> float:
        return original.OriginalSentEval(options.senteval).score(trial, rows, features).main[1]

    modules: list[Any] = [sklearn.model_selection, plain]
    if options.senteval:
        with original.adapted(options.senteval, features.vectors.device) as package:
            modules.append(package.tools.validation)
    fewer_folds = first_folds(folds, len(rows.of["train"]), modules)
    if side == "ours":
        fused.load_kernel()  # compiling, for either device, is outside the clock
        backend_for(problem)
        whole = timed(lambda: kind.score(rows, features, SEED).main[1])
        with fewer_folds:
            return replace(whole, value=our_score(rows, problem) if folds < 10 else whole.value)
    fallback = our_score if side == "sklearn" else plain_score
    with fewer_folds:
        return timed(senteval if options.senteval else lambda: fallback(rows, problem))


def compare(options: Namespace) -> None:
    peer = "SentEval" if options.senteval else "the plain loop (no SentEval checkout was named)"
    heading(
        f"Classifiers, beside {peer}. Scores are on the folds that the peer ran.",
        *("work", "ours", "peer", "ratio", "peer's time scaled by", "test score: ours, peer"),
        "peak GB: ours, peer",
    )
    for name, dim, folds, factor in CASES:
        if options.only and f"{name}-{dim}" not in options.only:
            continue
        folds, factor = (10, 1) if options.whole else (folds, factor)
        ours = in_fresh_process(measure, "ours", name, dim, folds, options)
        for side in ("torch", "sklearn") if name == "CR" else ("torch",):
            theirs = in_fresh_process(measure, side, name, dim, folds, options)
            seconds = theirs.seconds * factor
            mode = ", peer in scikit-learn mode" if side == "sklearn" else ""
            row(
                f"{name}, {dim:,}{mode}",
                f"{ours.seconds:.1f} s",
                f"{seconds:,.0f} s",
                f"{seconds / ours.seconds:.1f}×",
                f"{factor:.3g} ({folds} of 10 folds)" if folds < 10 else "not scaled",
                f"{ours.value:.2f}, {theirs.value:.2f}",
                f"{ours.peak_gb:.1f}, {theirs.peak_gb:.1f}",
            )


def compare_backends(options: Namespace) -> None:
    heading(f"The classifier's back ends. {backends.LEGEND}", *backends.COLUMNS)
    for name, case in backends.CASES.items():
        if not options.only or any(word in name for word in options.only):
            first, *others = backends.timings(case, find_device(options.device))
            row(name, *first.beside(first))
            for timing in others:
                row("", *timing.beside(first))


def seconds_per_epoch(rows: int, width: int, classes: int, threads: int) -> float:
    """One fit with four penalties on generated features: the best of two runs."""
    torch.set_num_threads(threads)
    draw, numbers = np.random.default_rng(0), np.arange(rows)
    features = Features(torch.from_numpy(draw.random((rows, width), np.float32)), numbers, numbers)
    epochs = 1 if classes > 100 else 8
    protocol = Protocol(epoch_size=epochs, max_epoch=0)
    problem = Problem(features, draw.integers(classes, size=rows), classes, protocol, SEED)
    fits = [Fit(numbers, numbers[:64], NO_ROWS, schemes.L2_VALUES)]
    fused.load_kernel()
    runs = [timed(lambda: fused.train(problem, fits, lambda amount: None)) for _ in range(2)]
    return min(run.seconds for run in runs) / epochs


def scaling(options: Namespace) -> None:
    heading("The kernel on generated features, one fit.", "change", "s per epoch", "then", "ratio")
    threads = torch.get_num_threads()
    base, wide_classes = (10_000, 2456, 2, threads), (6400, 4096, 1000, threads)
    changes = {
        "10,000 to 100,000 rows, 2,456 wide": (base, (100_000, *base[1:])),
        "2,456 to 24,560 wide, 10,000 rows": (base, (10_000, 24_560, *base[2:])),
        f"1 to {threads} threads, two classes": ((*base[:3], 1), base),
        f"1 to {threads} threads, 1,000 classes, 6,400 rows, 4,096 wide": (
            (*wide_classes[:3], 1),
            wide_classes,
        ),
    }
    for change, cases in changes.items():
        before, after = (seconds_per_epoch(*case) for case in cases)
        row(change, f"{before:.3f}", f"{after:.3f}", f"{after / before:.2f}")
