"""Fits in the arrays that the Triton kernel reads, and its launch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
from torch import Tensor

from untrained.probes.cuda import kernel
from untrained.probes.fitting import Fit, Problem, Trained
from untrained.probes.optimisers import Optimiser, built_in

_THREADS = 256
_FEWEST_UNITS = 8
_SCHEDULED_STEPS = 2**15  # by then Adam's bias corrections are 1 in float32


class Shape(NamedTuple):
    """What the kernel is compiled for. It follows from a problem alone, and so do the bits."""

    WIDTH: int  # of a sentence vector
    PARTS: tuple[int, ...]
    TILES: int
    ROWS: int  # of a batch, and padding
    COLUMNS: int  # of a tile
    MODELS: int  # of a program
    OUTPUTS: int  # of a model, and padding
    ALIGNMENT: int  # every sentence vector starts at a multiple of this
    SCORES: bool
    STANDARDISE: bool

    @classmethod
    def of(cls, problem: Problem) -> "Shape":
        width, parts = problem.features.vectors.shape[1], problem.features.parts
        outputs = triton.next_power_of_2(problem.outputs)
        # A tile has a weight for every thread. Two threads with the same weight could race.
        columns = 32 if outputs <= _FEWEST_UNITS else 16
        return cls(
            WIDTH=width,
            PARTS=tuple(map(int, parts)),
            TILES=(width // columns + 1) * len(parts),
            ROWS=max(16, triton.next_power_of_2(problem.protocol.batch_size)),
            COLUMNS=columns,
            MODELS=max(1, _FEWEST_UNITS // outputs),
            OUTPUTS=outputs,
            ALIGNMENT=4 if width % 4 == 0 else 1,
            SCORES=not problem.classes,
            STANDARDISE=problem.protocol.standardise,
        )

    @property
    def options(self) -> dict[str, int]:
        """For the compiler. Each stage holds a tile in shared memory, of which GPUs have 99 KB."""
        return {
            "num_warps": _THREADS // 32,
            "num_stages": 3 if self.ROWS <= 64 else 2,
            "maxnreg": 255,  # or registers may be spilled, to leave room for a second program
            "enable_fp_fusion": True,  # Triton's default changes in 3.10
        }

    @property
    def bytes_of_a_program(self) -> int:
        """Its weights, two moments, the best so far and a temporary."""
        return 4 * 5 * self.TILES * self.COLUMNS * self.MODELS * self.OUTPUTS


@dataclass(eq=False)
class Program:
    """A fit with at most `Shape.MODELS` of its penalties."""

    problem: Problem
    fit: Fit
    penalties: Sequence[float]
    models: list[Trained] = field(init=False)

    def __post_init__(self) -> None:
        self.models = [Trained() for _ in self.penalties]

    @property
    def training(self) -> list[bool]:
        return [self.problem.is_training(model) for model in self.models]


class Plan(NamedTuple):
    """What one program does in one launch. A start is an index into the array of that name."""

    slot: int  # its place in `states`, `penalties` and `standardisers`
    models: int  # a bit for each model that is at work
    train_start: int  # in `rows`
    train_size: int
    shuffles_start: int
    scored_rows_start: int  # in `rows`
    scored_size: int
    scored_start: int


class Stack:
    """The arrays of programs that share a `Shape`, an optimiser and their sizes of rounds."""

    def __init__(self, programs: Sequence[Program]) -> None:
        problem = programs[0].problem
        self.shape, self.device = Shape.of(problem), problem.features.vectors.device
        self._outputs, self._protocol = problem.outputs, problem.protocol
        self._optimiser = built_in(problem.protocol.optim)
        self._slots = {program: slot for slot, program in enumerate(programs)}
        problems = list(dict.fromkeys(program.problem for program in programs))
        self._vectors = [_aligned(problem.features.vectors) for problem in problems]
        first_rows = dict(zip(problems, _starts([p.targets for p in problems]), strict=True))
        rows = [
            first_rows[p.problem] + np.concatenate([p.fit.train, p.fit.dev, p.fit.test])
            for p in programs
        ]
        self._row_starts = _starts(rows)
        self._inputs = {
            "vectors": self._vectors[0],
            "sentences": self._joined(list(map(self._sentences, problems, self._vectors)), "i8"),
            "targets": self._joined([self._targets(problem) for problem in problems], "f4"),
            "rows": self._joined(rows, "i4"),
            "standardisers": self._standardisers(programs),
            "penalties": self._joined([self._by_model(p.penalties) for p in programs], "f4"),
            "schedule": self._joined([_schedule(self._optimiser)], "f4"),
        }
        initial = {problem: self._initial_weights(problem) for problem in problems}
        self._best = torch.stack([initial[program.problem] for program in programs])
        self._states = self._best.new_zeros(len(programs), 3, *self._best.shape[1:])
        self._states[:, 0] = self._best

    def train_round(self, programs: Sequence[Program], number: int) -> list[np.ndarray]:
        """Trains the programs' unstopped models, and gives logits [dev rows, models, outputs]."""
        wanted = [program.problem.shuffles(program.fit, number) for program in programs]
        shuffles = {id(shuffle): shuffle for shuffle in wanted}  # fits of one size share theirs
        flat = [shuffle.ravel() for shuffle in shuffles.values()]
        starts = dict(zip(shuffles, _starts(flat), strict=True))
        scored_starts = _starts([program.fit.dev for program in programs])
        plans = [
            self._plan(program, program.training, starts[id(shuffle)], scored_start, False)
            for program, shuffle, scored_start in zip(programs, wanted, scored_starts, strict=True)
        ]
        return self._launch(plans, self._joined(flat, "i4"), self._protocol.epoch_size, number)

    def keep(self, improved: dict[Program, list[bool]]) -> None:
        """Remembers the weights of the models that have improved."""
        flags = [self._by_model(improved.get(program, [])) for program in self._slots]
        mask = self._joined(flags, "?").view(len(flags), 1, 1, -1, 1)
        torch.where(mask, self._states[:, 0], self._best, out=self._best)

    def test(self, programs: Sequence[Program]) -> list[np.ndarray]:
        """The logits [test rows, models, outputs] of the weights kept. It ends the training."""
        self._states[:, 0] = self._best
        scored_starts = _starts([program.fit.test for program in programs])
        plans = [
            self._plan(program, [True] * len(program.models), 0, scored_start, True)
            for program, scored_start in zip(programs, scored_starts, strict=True)
        ]
        return self._launch(plans, self._inputs["rows"], epochs=0, rounds_done=0)

    def _plan(
        self, program: Program, at_work: list[bool], shuffles: int, scored: int, on_test: bool
    ) -> Plan:
        slot, fit = self._slots[program], program.fit
        bits = sum(flag << place for place, flag in enumerate(at_work))
        train = self._row_starts[slot]
        dev = train + len(fit.train)
        start, size = (dev + len(fit.dev), len(fit.test)) if on_test else (dev, len(fit.dev))
        return Plan(slot, bits, train, len(fit.train), shuffles, start, size, scored)

    def _launch(
        self, plans: Sequence[Plan], shuffles: Tensor, epochs: int, rounds_done: int
    ) -> list[np.ndarray]:
        shape, optimiser = self.shape, self._optimiser
        sizes = [plan.scored_size for plan in plans]
        scored = self._states.new_empty(sum(sizes), shape.MODELS, shape.OUTPUTS)
        launch: Any = kernel.train_round[(len(plans),)]
        with torch.cuda.device(self.device):  # Triton launches on the current device
            launch(
                plans=self._joined([np.array(plans, "i4")], "i4"),
                shuffles=shuffles,
                states=self._states,
                scored=scored,
                outputs=self._outputs,
                batch_size=self._protocol.batch_size,
                epochs=epochs,
                rounds_done=rounds_done,
                scheduled=_SCHEDULED_STEPS,
                one_minus_beta1=1 - optimiser.beta1,
                beta2=optimiser.beta2,
                one_minus_beta2=1 - optimiser.beta2,
                eps=optimiser.eps,
                **self._inputs,
                **shape._asdict(),
                **shape.options,
            )
        return np.split(scored.cpu().numpy()[..., : self._outputs], np.cumsum(sizes)[:-1])

    def _sentences(self, problem: Problem, vectors: Tensor) -> np.ndarray:
        """[rows, 2]. Places count from the first problem's vectors, so that none are copied."""
        origin = (vectors.data_ptr() - self._vectors[0].data_ptr()) // vectors.element_size()
        numbers = np.column_stack([problem.features.first, problem.features.second])
        return origin + numbers.astype(np.int64) * self.shape.WIDTH

    def _targets(self, problem: Problem) -> np.ndarray:
        if problem.classes:
            return np.eye(self.shape.OUTPUTS, dtype=np.float32)[problem.targets]
        return np.pad(problem.spread_scores(), [(0, 0), (0, self.shape.OUTPUTS - self._outputs)])

    def _standardisers(self, programs: Sequence[Program]) -> Tensor:
        if not self.shape.STANDARDISE:
            return torch.empty(1, dtype=torch.float32, device=self.device)
        moments = {
            (problem, fit): self._tiled(torch.stack(problem.features.standardiser(fit.train)))
            for problem, fit in dict.fromkeys((p.problem, p.fit) for p in programs)
        }
        return torch.stack([moments[p.problem, p.fit] for p in programs]).mT.contiguous()

    def _initial_weights(self, problem: Problem) -> Tensor:
        """[tiles, columns, models, outputs]"""
        shape, ((weight, bias),) = self.shape, problem.initial_layers()
        weights = weight.new_zeros(shape.TILES, shape.COLUMNS, shape.MODELS, shape.OUTPUTS)
        weights[..., : self._outputs] = self._tiled(weight, bias)[:, :, None]
        return weights.to(self.device)

    def _tiled(self, matrix: Tensor, bias: Tensor | float = 0.0) -> Tensor:
        """[tiles, columns, rows], from [rows, features]."""
        shape, rows, parts = self.shape, len(matrix), len(self.shape.PARTS)
        padded = matrix.new_zeros(rows, parts, shape.TILES // parts * shape.COLUMNS)
        padded[:, :, : shape.WIDTH] = matrix.view(rows, parts, shape.WIDTH)
        padded[:, 0, shape.WIDTH] = bias
        return padded.view(rows, parts, -1, shape.COLUMNS).permute(2, 1, 3, 0).flatten(0, 1)

    def _by_model(self, values: Sequence[float]) -> list[float]:
        return [*values, *[0] * (self.shape.MODELS - len(values))]

    def _joined(self, arrays: Sequence[Any], dtype: str) -> Tensor:
        """The arrays end to end, on the device. An upload waits for it, so there are few."""
        return torch.as_tensor(np.concatenate(arrays).astype(dtype, copy=False), device=self.device)


def _starts(arrays: Sequence[np.ndarray]) -> list[int]:
    """Where each array starts when they are put end to end."""
    return np.cumsum([0, *map(len, arrays)])[:-1].tolist()


def _aligned(vectors: Tensor) -> Tensor:
    """The kernel reads 16 bytes at a time."""
    vectors = vectors.contiguous()
    return vectors.clone() if vectors.data_ptr() % 16 else vectors


def _schedule(optimiser: Optimiser) -> np.ndarray:
    """The size and root_scale of each step, from 1. Row 0 only fills its place."""
    steps = np.arange(_SCHEDULED_STEPS).clip(1)[:, None]
    betas = [optimiser.beta1, optimiser.beta2] if optimiser.corrects_bias else [0.0, 0.0]
    return [optimiser.lr, 1] / (1 - np.power(betas, steps)) ** [1, 0.5]
