"""The Triton back end: one launch a round, for every fit and penalty of one problem or several.

The host only scores each round's dev logits, and leaves what has stopped out of the next launch.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from untrained.devices import working_bytes
from untrained.probes.cuda.layout import Program, Shape, Stack
from untrained.probes.fitting import Fit, Problem, Trained
from untrained.probes.meeting import Order
from untrained.progress import Advance


def train(problem: Problem, fits: Sequence[Fit], advance: Advance) -> list[list[Trained]]:
    return train_together([Order(problem, fits, advance)])[0]


def train_together(orders: Sequence[Order]) -> list[list[list[Trained]]]:
    """For each order, what `train` would give it, bit for bit."""
    alike: dict[Any, dict[Program, Advance]] = defaultdict(dict)
    by_order = []
    for problem, fits, advance in orders:
        by_order.append([_programs(problem, fit) for fit in fits])
        alike[_common(problem)] |= {program: advance for own in by_order[-1] for program in own}
    for (device, shape, *_), advances in alike.items():
        programs = list(advances)
        at_once = max(1, working_bytes(device) // shape.bytes_of_a_program)
        for start in range(0, len(programs), at_once):
            _train(programs[start : start + at_once], advances)
    return [
        [[model for program in own for model in program.models] for own in by_fit]
        for by_fit in by_order
    ]


def _programs(problem: Problem, fit: Fit) -> list[Program]:
    size = Shape.of(problem).MODELS
    starts = range(0, len(fit.penalties), size)
    return [Program(problem, fit, fit.penalties[start : start + size]) for start in starts]


def _common(problem: Problem) -> tuple[Any, ...]:
    """What the problems of one launch must share."""
    protocol = problem.protocol
    settings = problem.outputs, protocol.optim, protocol.batch_size, protocol.epoch_size
    return problem.features.vectors.device, Shape.of(problem), *settings


def _train(programs: Sequence[Program], advances: dict[Program, Advance]) -> None:
    stack, running = Stack(programs), list(programs)
    tested = [program for program in programs if len(program.fit.test)]
    for number in count():
        improved, going_on = {}, []
        for program, logits in zip(running, stack.train_round(running, number), strict=True):
            problem, fit = program.problem, program.fit
            improved[program] = [
                problem.is_training(model) and model.improves_to(problem.score(guesses, fit.dev))
                for model, guesses in zip(program.models, problem.predict(logits).T, strict=False)
            ]
            if any(program.training) and number + 1 < problem.rounds:
                going_on.append(program)
            else:
                advances[program](len(program.models) / len(fit.penalties))
        if tested:
            stack.keep(improved)
        if not (running := going_on):
            break
    if not tested:
        return
    for program, logits in zip(tested, stack.test(tested), strict=True):
        program.problem.check_converged(logits)
        for model, guesses in zip(program.models, program.problem.predict(logits).T, strict=False):
            model.predictions = guesses
