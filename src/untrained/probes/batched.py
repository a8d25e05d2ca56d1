"""The PyTorch back end: all folds and penalties as one batched matrix product.

It serves whatever the two kernels lack, such as hidden layers and rare optimisers.
No step waits for the device: row numbers go to it once an epoch, and scores return once a round.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from untrained.devices import working_bytes
from untrained.probes.fitting import Fit, Problem, Trained
from untrained.probes.protocol import parse_optimiser
from untrained.progress import Advance

_COPIES_OF_A_WEIGHT = 6  # itself, its gradient, two moments, the best so far, a temporary


def train(problem: Problem, fits: Sequence[Fit], advance: Advance) -> list[list[Trained]]:
    # Fits can step together only if their epochs have equally many batches.
    alike: dict[tuple[int, int], list[Fit]] = defaultdict(list)
    for fit in fits:
        batches = math.ceil(len(fit.train) / problem.protocol.batch_size)
        alike[batches, len(fit.penalties)].append(fit)
    trained: dict[Fit, list[Trained]] = {}
    for (_, penalties), group in alike.items():
        size = _fits_at_once(problem, penalties)
        for start in range(0, len(group), size):
            chunk = group[start : start + size]
            with torch.enable_grad():
                trained.update(zip(chunk, _Stack(problem, chunk).train(), strict=True))
            advance(len(chunk))
    return [trained[fit] for fit in fits]


def _fits_at_once(problem: Problem, penalties: int) -> int:
    protocol, features = problem.protocol, problem.features
    rows = _COPIES_OF_A_WEIGHT * penalties * (protocol.nhid or problem.outputs)
    per_fit = 4 * features.width * (rows + 3 * protocol.batch_size)
    return max(1, working_bytes(features.vectors.device) // per_fit)


class _Stack:
    """The models of several fits. Each parameter has two leading axes: [fit, penalty, ...]."""

    def __init__(self, problem: Problem, fits: Sequence[Fit]) -> None:
        self.problem, self.fits = problem, fits
        self.device = problem.features.vectors.device
        self.l2 = self._on_device(np.array([fit.penalties for fit in fits], np.float32))
        self.parameters = [
            tensor.to(self.device).expand(*self.l2.shape, *tensor.shape).clone().requires_grad_()
            for weight, bias in problem.initial_layers()
            for tensor in (weight, bias[None])
        ]
        self.optimiser = self._new_optimiser()
        self.decays = "weight_decay" in self.optimiser.defaults  # Rprop has no L2
        self.targets = self._on_device(
            problem.targets if problem.classes else problem.spread_scores()
        )
        self.dropout = torch.Generator(self.device).manual_seed(problem.seed)
        self.standardiser: list[Tensor] = []
        if problem.protocol.standardise:
            moments = zip(*(problem.features.standardiser(fit.train) for fit in fits), strict=True)
            self.standardiser = [torch.stack(moment)[:, None] for moment in moments]

    def train(self) -> list[list[Trained]]:
        problem, fits, standardiser = self.problem, self.fits, self.standardiser
        results = np.array([[Trained() for _ in fit.penalties] for fit in fits])
        best = [parameter.detach().clone() for parameter in self.parameters]
        places = np.indices(self.l2.shape)  # [2, fit, penalty]: where in `best` each model belongs
        for round_number in range(problem.rounds):
            models = results[places[0], places[1]]
            improved = self._round(round_number, models)
            to, own = self._on_device(places[:, improved]), self._on_device(np.argwhere(improved).T)
            for kept, parameter in zip(best, self.parameters, strict=True):
                kept[to[0], to[1]] = parameter.detach()[own[0], own[1]]
            training = np.array([[problem.is_training(model) for model in row] for row in models])
            if not training.any():
                break
            going_on = np.flatnonzero(training.any(1)), np.flatnonzero(training.any(0))
            if len(going_on[0]) * len(going_on[1]) < training.size:
                self._only(*going_on)
                places = places[:, going_on[0]][:, :, going_on[1]]
        if any(len(fit.test) for fit in fits):
            self.standardiser = standardiser
            predictions = self._predict([fit.test for fit in fits], best)
            for fit_models, guesses in zip(results, predictions, strict=True):
                for model, guess in zip(fit_models, guesses, strict=True):
                    model.predictions = guess
        return results.tolist()

    def _round(self, number: int, models: np.ndarray) -> np.ndarray:
        """Trains for a round, and says which models [fit, penalty] have improved."""
        problem = self.problem
        orders = [fit.train[problem.shuffles(fit, number)] for fit in self.fits]
        for epoch in zip(*orders, strict=True):
            self._epoch(epoch)
        predictions = self._predict([fit.dev for fit in self.fits], self.parameters)
        return np.array(
            [
                [
                    problem.is_training(model) and model.improves_to(problem.score(guess, fit.dev))
                    for model, guess in zip(fit_models, guesses, strict=True)
                ]
                for fit, fit_models, guesses in zip(self.fits, models, predictions, strict=True)
            ]
        )

    def _only(self, fits: np.ndarray, penalties: np.ndarray) -> None:
        """Drops the other fits and penalties, all of whose models have stopped."""
        rows, columns = self._on_device(fits), self._on_device(penalties)

        def cut(value: Tensor) -> Tensor:
            return value.detach()[rows[:, None], columns] if value.dim() else value

        self.fits, self.l2 = [self.fits[fit] for fit in fits], cut(self.l2)
        self.standardiser = [moment[rows] for moment in self.standardiser]
        self.parameters = [cut(parameter).requires_grad_() for parameter in self.parameters]
        saved = self.optimiser.state_dict()
        saved["state"] = {
            number: {name: cut(value) for name, value in state.items()}
            for number, state in saved["state"].items()
        }
        self.optimiser = self._new_optimiser()
        self.optimiser.load_state_dict(saved)

    def _new_optimiser(self) -> torch.optim.Optimizer:
        kind, options = parse_optimiser(self.problem.protocol.optim)
        return kind(self.parameters, **options)

    def _epoch(self, orders: Sequence[np.ndarray]) -> None:
        rows, real = _padded(orders)
        first, second = self.problem.features.sentences_of(rows)
        columns = (first, second, self.targets[self._on_device(rows)], self._on_device(real))
        batches = (column.split(self.problem.protocol.batch_size, dim=1) for column in columns)
        for first, second, targets, counts in zip(*batches, strict=True):
            logits = self._logits(first, second, self.parameters, training=True)
            shares = counts / counts.sum(1, keepdim=True)  # each fit's own mean
            self.optimiser.zero_grad()
            (self._losses(logits, targets) * shares[:, None]).sum().backward()
            with torch.no_grad():
                for parameter in self.parameters:
                    if self.decays and parameter.grad is not None:
                        parameter.grad.addcmul_(parameter, self.l2[:, :, None, None])
            self.optimiser.step()

    def _losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """[fit, penalty, row], from logits [fit, penalty, row, output]."""
        if self.problem.classes:
            wanted = targets[:, None, :, None].expand(-1, logits.shape[1], -1, -1)
            return -logits.log_softmax(-1).gather(-1, wanted)[..., 0]
        return (logits.softmax(-1) - targets[:, None]).square().mean(-1)

    def _logits(
        self, first: Tensor, second: Tensor, parameters: Sequence[Tensor], training: bool = False
    ) -> Tensor:
        inputs = self.problem.features.combine(first, second)  # [fit, row, feature]
        if self.standardiser:
            inputs = (inputs - self.standardiser[0]) * self.standardiser[1]
        weight, bias, *top = parameters
        outputs = torch.einsum("frd,fpod->fpro", inputs, weight) + bias
        if not top:
            return outputs
        if training and (rate := self.problem.protocol.dropout):
            # One mask of full size for all, so a fit's masks do not depend on its stack mates.
            shape = (self.problem.protocol.batch_size, outputs.shape[-1])
            draws = torch.rand(shape, generator=self.dropout, device=self.device)
            outputs = outputs * (draws[: outputs.shape[-2]] >= rate) / (1 - rate)
        return functional.sigmoid(outputs) @ top[0].mT + top[1]

    @torch.no_grad()
    def _predict(
        self, rows: Sequence[np.ndarray], parameters: Sequence[Tensor]
    ) -> list[np.ndarray]:
        """For each fit, predictions [penalty, its rows]."""
        sentences = self.problem.features.sentences_of(_padded(rows)[0])
        batches = (column.split(self.problem.protocol.batch_size, dim=1) for column in sentences)
        logits = [self._logits(u, v, parameters) for u, v in zip(*batches, strict=True)]
        joined = torch.cat(logits, dim=2).cpu().numpy()
        if parameters is not self.parameters:  # the best ones, on the test rows
            self.problem.check_converged(joined)
        predictions = self.problem.predict(joined)
        return [guesses[:, : len(own)] for guesses, own in zip(predictions, rows, strict=True)]

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _padded(rows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Rows [fit, longest], and 1 where a place holds a real row, else 0."""
    lengths = np.array([len(own) for own in rows])
    real = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(real.shape, np.int64)
    padded[real] = np.concatenate(rows)
    return padded, real.astype(np.float32)
