"""All that a training needs to go on after a kill."""

import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from untrained.encoders.trained.infersent_files import read_tensors, write_tensors
from untrained.errors import InputError

Weights = dict[str, Tensor]
_KIND = "state"


@dataclass
class State:
    """Plain SGD keeps nothing, and an epoch's order follows from the seed, so this is enough."""

    settings: dict[str, Any]  # all that decides the weights after a given number of steps
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    epochs: list[dict[str, float]] = field(default_factory=list)  # the finished ones' figures
    steps: int = 0  # of the epoch under way
    loss_sum: float = 0.0  # over the pairs of those steps

    @property
    def dev_accuracies(self) -> list[float]:
        return [epoch["dev_accuracy"] for epoch in self.epochs]

    @property
    def best_epoch(self) -> int:
        """The first with the highest dev accuracy, counted from 1."""
        return self.dev_accuracies.index(max(self.dev_accuracies)) + 1


def write_state(path: Path, state: State, current: Weights, best: Weights) -> None:
    tensors = {f"current/{name}": tensor for name, tensor in current.items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    write_tensors(path, _KIND, tensors, asdict(state))


def read_state(path: Path, settings: dict[str, Any]) -> tuple[State, Weights, Weights]:
    """The state, the current weights and the best ones, of a training with these settings."""
    tensors, values = read_tensors(path, _KIND)
    state = State(**values)
    for name, value in settings.items():
        if (earlier := state.settings.get(name)) != value:
            raise InputError(
                f"{path.parent} holds a training with {name}={earlier}, not {value}. "
                "Repeat its settings to go on, or choose another folder."
            )
    current, best = (
        {name.removeprefix(part): t for name, t in tensors.items() if name.startswith(part)}
        for part in ("current/", "best/")
    )
    return state, current, best
