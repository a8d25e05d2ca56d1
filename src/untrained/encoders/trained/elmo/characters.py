"""ELMo's lowest layer: a vector for any word, from its spelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.trained.elmo.options import CharacterOptions
from untrained.encoders.trained.elmo.weights import Tensors
from untrained.progress import progress
from untrained.vectors.base import WordVectors

START, END = "<S>", "</S>"
_SENTENCE_MARKERS = {START: [256], END: [257]}  # characters 0 to 255 are UTF-8 bytes
_WORD_START, _WORD_END, _PADDING = 258, 259, 260
_WORDS_AT_ONCE = 256


@dataclass(eq=False)
class CharacterCNN(WordVectors):
    """x = activation(max over positions of each filter), then highways, then a projection.

    A highway is x <- (1 - g) x + g relu(x W_transform + b), with g = sigmoid(x W_carry + b).
    """

    options: CharacterOptions
    weights: Tensors
    source: dict[str, Any]  # what decides the weights

    def __post_init__(self) -> None:
        self.dim = len(self.weights["CNN_proj/b_proj"])

    @property
    def identity(self) -> dict[str, Any]:
        return self.source

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        matrix = np.empty((len(words), self.dim), np.float32)
        with progress("Spelling words for elmo", len(words)) as advance:
            for start in range(0, len(words), _WORDS_AT_ONCE):
                rows = slice(start, start + _WORDS_AT_ONCE)
                matrix[rows] = self.embed(words[rows]).cpu().numpy()
                advance(len(matrix[rows]))
        return matrix, np.ones(len(words), bool)

    def embed(self, words: Sequence[str]) -> Tensor:
        """[words, dim], on the weights' device."""
        table = self.weights["char_embed"]
        spelled = torch.tensor([self._spell(word) for word in words], device=table.device)
        characters = table[spelled].mT  # [words, character width, positions]
        found = [self._filter(characters, index) for index in range(len(self.options.filters))]
        hidden = getattr(torch, self.options.activation)(torch.cat(found, dim=1))
        for index in range(self.options.n_highway):
            gate = self._affine(hidden, f"CNN_high_{index}", "carry").sigmoid_()
            hidden.lerp_(self._affine(hidden, f"CNN_high_{index}", "transform").relu_(), gate)
        return self._affine(hidden, "CNN_proj", "proj")

    def _spell(self, word: str) -> list[int]:
        room = self.options.max_characters_per_token - 2
        characters = _SENTENCE_MARKERS.get(word) or word.encode(errors="ignore")[:room]
        return [_WORD_START, *characters, _WORD_END, *[_PADDING] * (room - len(characters))]

    def _filter(self, characters: Tensor, index: int) -> Tensor:
        kernel = self.weights[f"CNN/W_cnn_{index}"][0].permute(2, 1, 0)
        return torch.conv1d(characters, kernel).amax(2) + self.weights[f"CNN/b_cnn_{index}"]

    def _affine(self, inputs: Tensor, group: str, part: str) -> Tensor:
        bias, matrix = self.weights[f"{group}/b_{part}"], self.weights[f"{group}/W_{part}"]
        return torch.addmm(bias, inputs, matrix)
