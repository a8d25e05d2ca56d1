"""ELMo's two stacks of LSTMs, which compute each distinct prefix and suffix once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from untrained.devices import working_bytes
from untrained.encoders.random.recurrent import prefix_tree_on
from untrained.encoders.trained.elmo.characters import END, START, CharacterCNN
from untrained.encoders.trained.elmo.options import LSTMOptions
from untrained.encoders.trained.elmo.weights import lstm_name
from untrained.encoders.words import Reader, WordEncoder, word_projector


class _LSTM(NamedTuple):
    input: Tensor  # [width, 4 units]
    recurrent: Tensor  # [width, 4 units]
    bias: Tensor
    projection: Tensor  # [units, width]


@dataclass(eq=False, kw_only=True)
class LanguageModel(WordEncoder):
    """[i, g, f, o] = x_t W + h_(t-1) U + b
    c_t = clip(s(f + 1) c_(t-1) + s(i) tanh(g));  h_t = clip((s(o) tanh(c_t)) P)

    where s is the sigmoid. The first LSTM's output is h_t, and a later one's is h_t + x_t.
    Each sentence starts from zeros and its boundary token, whose outputs are not pooled.
    """

    name = "elmo"

    vectors: CharacterCNN
    options: LSTMOptions
    mix: list[float] | None  # a weight for the words and for each LSTM; None concatenates them

    @property
    def _width(self) -> int:
        return 2 * self.vectors.dim * (1 if self.mix else self.options.n_layers + 1)

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        for boundary, backward in ((START, False), (END, True)):
            yield self._reader(torch.cat([words, self.vectors.embed([boundary])]), backward)

    def _reader(self, words: Tensor, backward: bool) -> Reader:
        """The last row of `words` is the boundary token."""
        lstms = [self._lstm(backward, layer) for layer in range(self.options.n_layers)]
        project = word_projector(words, lstms[0].input.T, lstms[0].bias)

        def states(steps: list[np.ndarray]) -> Iterator[Tensor]:
            hidden = [words.new_zeros(1, self.vectors.dim) for _ in lstms]
            memory = [words.new_zeros(1, self.options.dim) for _ in lstms]
            boundaries = np.full_like(steps[0], len(words) - 1)
            for level in prefix_tree_on(words.device, [boundaries, *steps]):
                layers = [words[level.words]]
                for depth, lstm in enumerate(lstms):
                    below = layers[-1]
                    drive = lstm.bias.addmm(below, lstm.input) if depth else project(level.words)
                    product = hidden[depth][level.distinct_parents] @ lstm.recurrent
                    drive += product[level.parent_places]
                    hidden[depth], memory[depth] = self._advance(
                        lstm, drive, memory[depth][level.parents]
                    )
                    layers.append(hidden[depth] + below if depth else hidden[depth])
                yield self._mixed(layers)[level.nodes]

        # A sentence needs about four drives of 4 × units floats at a time.
        at_once = max(256, working_bytes(words.device) // (64 * self.options.dim))
        return Reader(lambda steps: islice(states(steps), 1, None), at_once, backward)

    def _lstm(self, backward: bool, layer: int) -> _LSTM:
        weights, name = self.vectors.weights, lstm_name(backward, layer)
        inputs, recurrent = weights[f"{name}/W_0"].chunk(2)
        return _LSTM(inputs, recurrent, weights[f"{name}/B"], weights[f"{name}/W_P_0"])

    def _advance(self, lstm: _LSTM, drive: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        i, g, f, o = drive.chunk(4, dim=1)
        memory.mul_(f.add_(1).sigmoid_()).addcmul_(i.sigmoid_(), g.tanh_())
        memory.clamp_(-self.options.cell_clip, self.options.cell_clip)
        hidden = o.sigmoid_().mul_(memory.tanh()) @ lstm.projection
        return hidden.clamp_(-self.options.proj_clip, self.options.proj_clip), memory

    def _mixed(self, layers: list[Tensor]) -> Tensor:
        if self.mix is None:
            return torch.cat(layers, dim=1)
        return torch.stack([w * layer for w, layer in zip(self.mix, layers, strict=True)]).sum(0)
