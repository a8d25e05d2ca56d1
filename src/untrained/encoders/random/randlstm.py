"""A bidirectional LSTM with random weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from untrained.encoders.base import BatchOrder
from untrained.encoders.pooling import Pooling
from untrained.encoders.random.recurrent import RecurrentEncoder, Weights
from untrained.errors import InputError
from untrained.initialisers import Init, generator_for, random_matrix, uniform
from untrained.settings import Positive
from untrained.text import Sentence


@dataclass(eq=False, kw_only=True)
class LSTMEncoder(RecurrentEncoder):
    """[i, f, g, o] = drive_t;  c_t = s(f) c_(t-1) + s(i) tanh(g);  h_t = s(o) tanh(c_t)

    where s is the sigmoid. `pool_padding` repeats a known mistake, for the paper's Table 5: the
    max also takes in the zeros that pad a sentence to the longest of its batch.
    """

    pooling: Pooling = "max"
    pool_padding: BatchOrder | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pool_padding and self.pooling != "max":
            raise InputError(f"pool_padding needs pooling=max, not {self.pooling}.")

    def _advance(self, drive: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        i, f, g, o = drive.chunk(4, dim=1)
        if memory is None:
            memory = i.sigmoid_() * g.tanh_()
        else:
            memory.mul_(f.sigmoid_()).addcmul_(i.sigmoid_(), g.tanh_())
        return o.sigmoid_().mul_(torch.tanh(memory, out=g)), memory

    @property
    def batch_order(self) -> BatchOrder | None:
        return self.pool_padding

    @property
    def identity(self) -> dict[str, Any]:
        identity = super().identity
        if not self.pool_padding:
            del identity["pool_padding"]
        return identity

    @property
    def _weight_bytes(self) -> int:
        return 16 * self.dim * (self.dim // 2 + self.vectors.dim)

    @property
    def _finishes(self) -> bool:
        return self.batch_dependent

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        lengths = [len(numbers) for numbers in self.word_numbers(sentences)[1]]
        longest = max(lengths, default=0)
        padded = [row for row, length in enumerate(lengths) if length < longest]
        pooled[padded] = pooled[padded].relu()


@dataclass(eq=False, kw_only=True)
class RandLSTM(LSTMEncoder):
    """h = pool(BiLSTM(e_1, ..., e_n)), with H = dim / 2 units in each direction.

    `init` draws the stacked [4H, input width] and [4H, H] matrices; its heuristic is ±1/sqrt(H).
    The two biases keep the heuristic under every initialiser.
    """

    name = "randlstm"

    init: Init = "heuristic"
    normal_std: Positive = 1.0  # for init="normal"

    def _draw(self, direction: str) -> Weights:
        units = self.dim // 2
        matrix = partial(
            random_matrix, self.init, 4 * units, normal_std=self.normal_std, heuristic_size=units
        )

        def generator(part: str) -> torch.Generator:
            return generator_for(self.seed, f"randlstm/{direction}/{part}")

        biases = uniform((2, 4 * units), 1 / math.sqrt(units), generator("biases"))
        return Weights(
            matrix(self.vectors.dim, generator("input")),
            matrix(units, generator("recurrent")),
            biases.sum(0),
        )
