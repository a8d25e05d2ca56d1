"""Bidirectional recurrent encoders, which compute each distinct prefix and suffix once."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from untrained import defaults
from untrained.devices import working_bytes
from untrained.encoders.random.products import multiply
from untrained.encoders.words import Reader, WordEncoder, on_device, word_projector
from untrained.errors import InputError
from untrained.settings import Count, Natural

_DIRECTIONS = ("forward", "backward")


class Weights(NamedTuple):
    """One direction's: drive_t = input e_t + recurrent h_(t-1) + bias."""

    input: Tensor  # [drive width, input width]
    recurrent: Tensor  # [drive width, units]
    bias: Tensor | None

    def to(self, device: torch.device) -> "Weights":
        bias = None if self.bias is None else self.bias.to(device)
        return Weights(self.input.to(device), self.recurrent.to(device), bias)


class _Level(NamedTuple):
    """One depth of the tree of prefixes. A node is a distinct prefix of that length."""

    words: Any  # [nodes] each node's last word
    parents: Any  # [nodes] its node one level up
    distinct_parents: Any
    parent_places: Any  # [nodes] where its parent is in `distinct_parents`
    nodes: Any  # [sentences that reach this depth] each sentence's node


def prefix_tree(steps: list[np.ndarray]) -> Iterator[_Level]:
    nodes = np.zeros(len(steps[0]), np.int64)
    for words in steps:
        base = int(words.max()) + 1
        keys, nodes = np.unique(nodes[: len(words)] * base + words, return_inverse=True)
        parents, last_words = np.divmod(keys, base)
        distinct_parents, places = np.unique(parents, return_inverse=True)
        yield _Level(last_words, parents, distinct_parents, places, nodes)


def prefix_tree_on(device: torch.device, steps: list[np.ndarray]) -> Iterator[_Level]:
    """The same on a device. The whole tree goes at once, so that no step waits for the host."""
    fields = [on_device(field, device) for field in zip(*prefix_tree(steps), strict=True)]
    return map(_Level, *fields)


@dataclass(eq=False, kw_only=True)
class RecurrentEncoder(WordEncoder):
    """The first half of the features reads forward, and the second backward."""

    dim_step = 2
    _rebuilt = ("_weights",)

    dim: Count = defaults.DIM
    seed: Natural = defaults.SEED

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dim % 2:
            raise InputError(
                f"dim={self.dim} is odd, but {self.name} gives half to each direction."
            )

    @abstractmethod
    def _draw(self, direction: str) -> Weights:
        """On the CPU."""

    @abstractmethod
    def _advance(self, drive: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The next state, and what else the step after it needs. May overwrite its arguments."""

    def _output(self, states: Tensor, words: Tensor, numbers: Tensor) -> Tensor:
        """What is pooled for nodes with these states and last word numbers."""
        return states

    @property
    def _width(self) -> int:
        return self.dim

    @cached_property
    def _weights(self) -> list[Weights]:
        return [self._draw(direction).to(self._device) for direction in _DIRECTIONS]

    def state(self) -> dict[str, Any]:
        return super().state() | {
            f"{direction}/{name}": tensor
            for direction, weights in zip(_DIRECTIONS, self._weights, strict=True)
            for name, tensor in weights._asdict().items()
            if tensor is not None
        }

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        for weights, backward in zip(self._weights, (False, True), strict=True):
            yield self._reader(words, weights, backward)

    def _reader(self, words: Tensor, weights: Weights, backward: bool) -> Reader:
        project = word_projector(words, weights.input, weights.bias)
        width, units = weights.recurrent.shape
        at_once = max(256, 2 * working_bytes(words.device) // (4 * (width + 4 * units)))
        buffers = _Buffers(words, at_once)

        def states(steps: list[np.ndarray]) -> Iterator[Tensor]:
            hidden = memory = None
            for depth, level in enumerate(prefix_tree_on(words.device, steps)):
                previous = None
                if hidden is not None:  # taken first, because the next drive overwrites it
                    previous = buffers.select("previous", hidden, level.distinct_parents)
                if memory is not None:
                    memory = buffers.select(f"memory {depth % 2}", memory, level.parents)
                drive = project(level.words, buffers.take("drive", len(level.words), width))
                if previous is not None and len(previous) == len(drive):
                    multiply(previous, weights.recurrent, drive, add=True)
                elif previous is not None:  # siblings share their parent's product
                    product = buffers.take("product", len(previous), width)
                    multiply(previous, weights.recurrent, product)
                    drive += buffers.select("spread", product, level.parent_places)
                hidden, memory = self._advance(drive, memory)
                yield buffers.select(
                    "output", self._output(hidden, words, level.words), level.nodes
                )

        return Reader(states, at_once, backward)


class _Buffers:
    """Named scratch tensors, reused because fresh pages cost as much as filling them."""

    def __init__(self, like: Tensor, most_rows: int) -> None:
        self._like, self._most_rows = like, most_rows
        self._tensors: dict[str, Tensor] = {}

    def take(self, name: str, rows: int, columns: int) -> Tensor:
        if len(self._tensors.get(name, ())) < rows:
            self._tensors[name] = self._like.new_empty(min(2 * rows, self._most_rows), columns)
        return self._tensors[name][:rows]

    def select(self, name: str, source: Tensor, rows: Tensor) -> Tensor:
        return torch.index_select(source, 0, rows, out=self.take(name, len(rows), source.shape[1]))
