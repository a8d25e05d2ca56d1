"""The CPU back end: spreads fits over threads, and runs the compiled kernel round by round."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np
import torch

from untrained.probes.cpu import compiling, kernel
from untrained.probes.cpu.layout import Layout
from untrained.probes.features import Features
from untrained.probes.fitting import Fit, Problem, Trained
from untrained.probes.optimisers import is_built_in
from untrained.probes.protocol import Protocol
from untrained.progress import Advance


def supports(problem: Problem) -> bool:
    protocol, device = problem.protocol, problem.features.vectors.device
    return device.type == "cpu" and protocol.nhid == 0 and is_built_in(protocol.optim)


def train(problem: Problem, fits: Sequence[Fit], advance: Advance) -> list[list[Trained]]:
    """Uses as many threads as torch does: one for each fit, or a team where fits are few."""
    threads = torch.get_num_threads()
    layout, cancelled = Layout(problem), threading.Event()
    load_kernel()
    shares = 1
    if len(fits) * layout.blocks < threads:  # too narrow for a team: share out penalties
        shares = min(threads // len(fits), *(len(fit.penalties) for fit in fits))
    work = [
        replace(fit, penalties=tuple(penalties))
        for fit in fits
        for penalties in np.array_split(fit.penalties, shares)
    ]
    team_size = max(1, min(threads // len(work), layout.blocks))

    def train_one(fit: Fit) -> list[Trained]:
        with _threads(team_size) as mates:
            models = _Run(layout, fit, team_size, mates).train(cancelled)
        advance(1 / shares)
        return models

    with _threads(threads // team_size) as pool:
        try:
            trained = list(pool.map(train_one, work))
        finally:
            cancelled.set()  # after Ctrl-C, fits under way stop at their next round
    return [
        [model for models in trained[start : start + shares] for model in models]
        for start in range(0, len(trained), shares)
    ]


@cache
def load_kernel() -> None:
    """Has the kernel compiled, or read from the cache, by training on two rows."""
    rows = np.arange(2)
    features = Features(torch.zeros(2, 1, dtype=torch.float32), rows, rows)
    layout = Layout(Problem(features, rows, 2, Protocol(max_epoch=0), seed=0))
    fit = Fit(rows, rows, rows, (0.0,))
    compiling.load(lambda: _Run(layout, fit, 1, _threads(1)).train(threading.Event()))


def _threads(count: int) -> ThreadPoolExecutor:
    # Weight decay drives unused weights into the denormal range, where some CPUs are 100 times
    # slower. The setting is per thread, so the caller's arithmetic is left alone.
    return ThreadPoolExecutor(count, initializer=torch.set_flush_denormal, initargs=(True,))


class _Run:
    """One fit in progress, trained by a team: this thread and `team_size - 1` mates."""

    def __init__(self, layout: Layout, fit: Fit, team_size: int, mates: ThreadPoolExecutor) -> None:
        self.problem, self.layout, self.fit = layout.problem, layout, fit
        self.team_size, self.mates = team_size, mates
        self.source = layout.source_for(fit)
        self.models = layout.new_models(fit.penalties)

    def train(self, cancelled: threading.Event) -> list[Trained]:
        problem, fit = self.problem, self.fit
        training = results = [Trained() for _ in fit.penalties]
        best = {}
        team = self.layout.new_team(self.team_size, self.models)
        for number in range(problem.rounds):
            if cancelled.is_set():
                return results
            self._round(team, number)
            predictions = self._predict(self.models.unit_weights, fit.dev)
            for index, model in enumerate(training):
                if model.improves_to(problem.score(predictions[index], fit.dev)) and len(fit.test):
                    best[model] = np.split(self.models.unit_weights, len(training), 1)[index].copy()
            going_on = [problem.is_training(model) for model in training]
            if not any(going_on):
                break
            if not all(going_on):
                training = list(compress(training, going_on))
                self.models = self.layout.only(self.models, going_on)
                team = self.layout.new_team(self.team_size, self.models)
        if best:
            predictions = self._predict(np.hstack([best[model] for model in results]), fit.test)
            for model, own in zip(results, predictions, strict=True):
                model.predictions = own
        return results

    def _round(self, team: kernel.Team, number: int) -> None:
        layout, batch_size = self.layout, self.problem.protocol.batch_size
        orders = self.fit.train[self.problem.shuffles(self.fit, number)]
        shared = self.source, layout.targets, self.models, layout.optimiser, orders, batch_size
        team.arrivals[0] = 0
        self._together(lambda member: kernel.train_round(*shared, number, team, member))

    def _predict(self, unit_weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[models, rows]"""
        logits = np.empty((len(rows), unit_weights.shape[1]), np.float32)

        def compute(member: int) -> None:
            start, stop = (len(rows) * edge // self.team_size for edge in (member, member + 1))
            kernel.compute_logits(self.source, unit_weights, rows[start:stop], logits[start:stop])

        self._together(compute)
        if rows is self.fit.test:
            self.problem.check_converged(logits)
        if self.problem.outputs == 2:
            return (logits.T > 0).astype(np.int64)
        return self.problem.predict(logits.reshape(len(rows), -1, self.problem.outputs)).T

    def _together(self, work: Callable[[int], None]) -> None:
        others = [self.mates.submit(work, member) for member in range(1, self.team_size)]
        work(0)
        for other in others:
            other.result()
