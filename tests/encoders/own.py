"""Encoders as a user might write them."""

import random
import zlib
from pathlib import Path

import numpy as np
import torch
from sklearn.feature_extraction.text import CountVectorizer


class Hashing:
    version = "1"

    def __init__(self, seed, width=6):
        self.seed, self.width = seed, width

    def encode(self, texts):
        seeds = [[self.seed, zlib.crc32(text.encode())] for text in texts]
        rows = [np.random.default_rng(seed).normal(size=self.width) for seed in seeds]
        return torch.tensor(np.array(rows)).to(torch.bfloat16)


def of_width(dim):
    return Hashing(0, dim)


class Counting:
    """Has no width before it is fitted, and would remember every corpus."""

    def __init__(self):
        self.seen, self.counter = [], CountVectorizer()

    def fit(self, texts):
        self.seen += texts
        self.counter.fit(self.seen)

    def encode(self, texts):
        return self.counter.transform(texts)


def _global_draws():
    return [torch.rand(()).item(), np.random.rand(), random.random()]


class Unseeded:
    """Draws from every global generator at every step."""

    def __init__(self):
        self.drawn = _global_draws()

    def fit(self, texts):
        self.drawn += _global_draws()

    def encode(self, texts):
        return [self.drawn + _global_draws() for _ in texts]


class Dropping(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Dropout(), torch.nn.Dropout().eval())

    def encode(self, texts):
        return self(torch.ones(len(texts), 8))


class LookingUp:
    """Knows only the sentences in a file, one on each line."""

    version = 1

    def __init__(self, path, declared=0):
        lines = Path(path).read_text().splitlines()
        self.rows = {line: [len(line), line.count("a")] for line in lines}
        self.embedding_dim, self.asked = declared, []

    def encode(self, texts):
        self.asked += texts
        return [self.rows[text] for text in texts]
