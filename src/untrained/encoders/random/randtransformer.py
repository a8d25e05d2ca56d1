"""A Transformer encoder with random weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from untrained.devices import working_bytes
from untrained.encoders.batches import batches_of_one_length
from untrained.encoders.random.feedforward import FeedForward
from untrained.encoders.random.positions import sinusoids
from untrained.encoders.words import Reader, WordNumbers
from untrained.errors import InputError
from untrained.settings import Count
from untrained.text import Sentence

_MATRICES = ("query", "key", "value", "output", "inner", "outer")  # of each layer
_LIVE_STATES = 8  # about how many [tokens, dim] tensors a layer holds at once


@dataclass(eq=False, kw_only=True)
class RandTransformer(FeedForward):
    """x_t = P (e_t + p_t), with sinusoids p; then, `layers` times, before pooling:

        x = norm(x + O attention(Q x, K x, V x));  x = norm(x + W_2 relu(W_1 x))

    P is [dim, input width] and the others are [dim, dim]. There are no biases or gains.
    Attention's cost grows with the square of a sentence's length, which `max_tokens` bounds.
    """

    name = "randtransformer"
    _label = "randtransformer/{}"

    layers: Count = 1
    heads: Count = 8
    dim_step = heads
    positions: bool = True
    max_tokens: Count | None = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dim % self.heads:
            raise InputError(f"dim={self.dim} must be a multiple of heads={self.heads}.")

    @property
    def _columns(self) -> dict[str, int]:
        square = [f"{layer}/{name}" for layer in range(self.layers) for name in _MATRICES]
        return {"input": self.vectors.dim, **dict.fromkeys(square, self.dim)}

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        """Of the encoders on word vectors, only this one has a limit that nobody has asked for."""
        if not (self.max_tokens and sentences):
            return None
        return sum(len(one) > self.max_tokens for one in self._split(sentences)) / len(sentences)

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        lengths = [len(sentence[: self.max_tokens]) for sentence in sentences]
        tokens = max(min(sum(lengths), self._tokens_at_once), max(lengths, default=0))
        return 4 * _LIVE_STATES * self.dim * tokens

    @property
    def _tokens_at_once(self) -> int:
        return working_bytes(self._device) // (4 * _LIVE_STATES * self.dim)

    def _chunks(self, sentences: Sequence[WordNumbers], reader: Reader) -> Iterator[list[int]]:
        return batches_of_one_length(map(len, sentences), self._tokens_at_once)

    def _readers(self, words: Tensor) -> Iterator[Reader]:
        def states(steps: list[np.ndarray]) -> Sequence[Tensor]:
            inputs = words[torch.from_numpy(np.stack(steps, axis=1)).to(words.device)]
            if self.positions:
                places = torch.arange(1, len(steps) + 1, device=words.device)
                inputs += sinusoids(places, words.shape[1])
            hidden = linear(inputs, self._weights["input"])
            for layer in range(self.layers):
                hidden = self._layer(hidden, layer)
            return hidden.unbind(1)

        yield Reader(states, self._tokens_at_once)

    def _layer(self, hidden: Tensor, layer: int) -> Tensor:
        """[sentences, tokens, dim] to the same."""
        query, key, value, output, inner, outer = (
            self._weights[f"{layer}/{name}"] for name in _MATRICES
        )

        def by_head(weight: Tensor) -> Tensor:
            return linear(hidden, weight).unflatten(2, (self.heads, -1)).transpose(1, 2)

        attended = scaled_dot_product_attention(by_head(query), by_head(key), by_head(value))
        attended = linear(attended.transpose(1, 2).flatten(2), output)
        hidden = layer_norm(attended.add_(hidden), [self.dim])
        return layer_norm(linear(linear(hidden, inner).relu_(), outer).add_(hidden), [self.dim])
