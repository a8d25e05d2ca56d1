"""InferSent under its classifier of sentence pairs, with gradients."""

import math
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from untrained.encoders.trained.infersent import InferSent
from untrained.encoders.words import WordNumbers
from untrained.initialisers import generator_for, uniform


class PairClassifier(nn.Module):
    """logits = W_2 tanh(W_1 [u, v, |u - v|, u * v] + b_1) + b_2

    u and v [dim] are the max over the BiLSTM's states of each sentence, without padding.
    W_1 is [hidden, 4 dim]. The word vectors `words` are not trained.
    """

    def __init__(self, start: InferSent, words: Tensor, hidden: int, classes: int) -> None:
        super().__init__()
        self.words = words
        with torch.device("meta"):  # which draws nothing from the global generator
            self.lstm = nn.LSTM(words.shape[1], start.dim // 2, bidirectional=True)
            self.hidden = nn.Linear(4 * start.dim, hidden)
            self.output = nn.Linear(hidden, classes)
        self.to_empty(device=words.device).float()
        self.lstm.load_state_dict(start.lstm_weights)
        for name, layer in (("hidden", self.hidden), ("output", self.output)):
            generator = generator_for(start.seed, f"training/{name}")
            bound = 1 / math.sqrt(layer.in_features)
            layer.load_state_dict(
                {key: uniform(old.shape, bound, generator) for key, old in layer.named_parameters()}
            )

    def encode(self, sentences: Sequence[WordNumbers]) -> Tensor:
        """[sentences, dim]"""
        numbers = torch.tensor(list(chain(*sentences)), device=self.words.device)
        packed = pack_sequence(list(numbers.split([*map(len, sentences)])), enforce_sorted=False)
        states, _ = self.lstm(packed._replace(data=self.words[packed.data]))
        return pad_packed_sequence(states, padding_value=-math.inf)[0].max(0).values

    def forward(self, first: Sequence[WordNumbers], second: Sequence[WordNumbers]) -> Tensor:
        """[pairs, classes]"""
        u, v = self.encode([*first, *second]).chunk(2)
        return self.output(self.hidden(torch.cat([u, v, (u - v).abs(), u * v], dim=1)).tanh())
