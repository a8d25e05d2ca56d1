"""Each of the classifier's back ends on the same generated fits, beside the tests' plain loop.

Every model trains for one round, so all back ends do the same work and none can stop early.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from tests.probes import plain
from untrained.devices import float32_products, synchronise
from untrained.probes import batched
from untrained.probes.cpu import fused
from untrained.probes.cuda import admission
from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features, Part
from untrained.probes.fitting import Backend, Fit, Problem, Trained
from untrained.probes.meeting import Order
from untrained.probes.protocol import SENTEVAL_SEED, Protocol
from untrained.probes.schemes import L2_VALUES

CPU = torch.device("cpu")
COLUMNS = "work", "back end", "seconds", "speed-up", "predictions that differ"
LEGEND = (
    "Generated features, one round each. Speed-up and differences are against a case's first row. "
    "The plain loop trained one model, and its time is scaled by the number of models."
)
_MOST_SENTENCES = 20_000  # more than a GPU's cache holds; further rows repeat them
_SCORED_ROWS = 500
_VARIANTS = 16


@dataclass(frozen=True)
class Case:
    rows: int  # to train on
    epochs: int
    classes: int | None
    parts: tuple[Part, ...] = SINGLE
    fits: int = 1
    penalties: tuple[float, ...] = L2_VALUES
    nhid: int = 0
    width: int = 4096

    def small(self) -> "Case":
        """For Triton's interpreter."""
        return replace(self, rows=70, epochs=1, fits=min(self.fits, 2), width=8)

    def generate(self) -> tuple[Problem, list[Fit]]:
        scored = min(_SCORED_ROWS, self.rows // 2)
        protocol = Protocol(nhid=self.nhid, epoch_size=self.epochs, max_epoch=0)
        problem = generated(self.rows + 2 * scored, self.width, self.parts, self.classes, protocol)
        draw, rows = np.random.default_rng(0), len(problem.targets)
        cuts = [np.split(draw.permutation(rows), [self.rows, -scored]) for _ in range(self.fits)]
        return problem, [Fit(*cut, self.penalties) for cut in cuts]


CASES = {
    "100 folds, as in CR": Case(3058, 4, 2, fits=100),
    "10 folds of 6 classes, as in TREC": Case(4907, 4, 6, fits=10),
    "one large fit, as in SST2": Case(67_349, 4, 2),
    "pairs, as in SICK-E": Case(4500, 4, 3, PAIR),
    "scores, as in SICK-R": Case(4500, 50, None, PAIR, penalties=(0.0,)),
    "a tenth of SNLI's size": Case(55_000, 1, 3, INFERENCE, penalties=(1e-9,)),
    "50 hidden units": Case(10_000, 1, 6, nhid=50),
    "1,000 classes": Case(3200, 1, 1000),
}


def generated(
    rows: int, width: int, parts: tuple[Part, ...], classes: int | None, protocol: Protocol
) -> Problem:
    """Features of about the size of averaged word vectors, and noisy targets that follow them."""
    draw = np.random.default_rng(width)
    vectors = draw.standard_normal((min(rows, _MOST_SENTENCES), width), np.float32) / 4
    first = np.arange(rows) % len(vectors)
    second = first if parts == SINGLE else draw.permutation(first)
    told = Features(torch.from_numpy(vectors[:, :16]), first, second, parts).take(np.arange(rows))
    hidden = (told - told.mean(0)).numpy() @ draw.standard_normal((told.shape[1], classes or 1))
    hidden = hidden / hidden.std() + draw.standard_normal(hidden.shape) / 2
    targets = hidden.argmax(1) if classes else (3 + hidden[:, 0]).clip(1, 5)
    features = Features(torch.from_numpy(vectors), first, second, parts)
    return Problem(features, targets, classes, protocol, SENTEVAL_SEED)


def copied(problem: Problem, device: torch.device) -> Problem:
    vectors = problem.features.vectors.to(device, copy=True)
    return replace(problem, features=replace(problem.features, vectors=vectors))


def timed(work: Callable[[], Any], device: torch.device) -> tuple[float, Any]:
    synchronise(device)
    started = time.perf_counter()
    with float32_products():
        value = work()
    synchronise(device)
    return time.perf_counter() - started, value


class Timing(NamedTuple):
    backend: str
    seconds: float
    predictions: np.ndarray  # [models, test rows]; the plain loop has the first model's only

    def differs_from(self, reference: "Timing") -> float:
        """The share of predictions with another class, or a score more than 0.01 away."""
        expected = reference.predictions[: len(self.predictions)]
        return float(np.mean(~np.isclose(self.predictions, expected, rtol=0, atol=0.01)))

    def beside(self, reference: "Timing") -> tuple[str, ...]:
        speed_up, differs = reference.seconds / self.seconds, self.differs_from(reference)
        return self.backend, f"{self.seconds:.3g}", f"{speed_up:.3g}×", f"{differs:.2%}"


def timings(case: Case, device: torch.device) -> Iterator[Timing]:
    """The first is that of the back end that a CPU uses for the case."""
    problem, fits = case.generate()
    if has_kernel := fused.supports(problem):
        yield _timing("CPU kernel", fused.train, problem, fits)
    if device == CPU or not has_kernel:
        yield _timing("batched, cpu", batched.train, problem, fits)
    if device != CPU:
        problem = copied(problem, device)
        yield _timing(f"batched, {device.type}", batched.train, problem, fits)
    yield _plain_timing(problem, fits)
    if admission.supports(problem):
        yield from _triton_timings(problem, fits)


def _timing(name: str, backend: Backend, problem: Problem, fits: Sequence[Fit]) -> Timing:
    few = replace(fits[0], train=fits[0].train[:8], dev=fits[0].dev[:8], test=fits[0].test[:8])
    backend(replace(problem), [few], _no_progress)  # compiling is outside the clock
    fresh = replace(problem)  # with no shuffles drawn
    device = problem.features.vectors.device
    seconds, trained = timed(lambda: backend(fresh, fits, _no_progress), device)
    return Timing(name, seconds, _predictions(trained))


def _plain_timing(problem: Problem, fits: Sequence[Fit]) -> Timing:
    fit, device = fits[0], problem.features.vectors.device
    train, dev, test = (
        (problem.features.take(rows), problem.targets[rows])
        for rows in (fit.train, fit.dev, fit.test)
    )
    settings = fit.penalties[0], problem.protocol, problem.seed, problem.classes
    seconds, guesses = timed(lambda: plain.fit(*train, dev, *settings)[1](test[0]), device)
    models = len(fits) * len(fit.penalties)
    return Timing(f"plain loop, {device.type}", seconds * models, guesses[None])


def _triton_timings(problem: Problem, fits: Sequence[Fit]) -> Iterator[Timing]:
    from untrained.probes.cuda import trainer

    yield _timing("Triton", trainer.train, problem, fits)
    if not problem.classes:  # one small fit, which leaves most of a GPU idle
        device = problem.features.vectors.device
        orders = [Order(copied(problem, device), fits, _no_progress) for _ in range(_VARIANTS)]
        seconds, trained = timed(lambda: trainer.train_together(orders), device)
        name = f"Triton, each of {_VARIANTS} side by side"
        yield Timing(name, seconds / _VARIANTS, _predictions(trained[-1]))


def _predictions(trained: list[list[Trained]]) -> np.ndarray:
    return np.array([model.predictions for models in trained for model in models])


def _no_progress(amount: float) -> None:
    pass
