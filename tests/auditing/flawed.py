"""Encoders as users write them: one that is clean, and one for each flaw."""

import zlib

import numpy as np


class Clean:
    """The greatest value of hashed word vectors, which are mostly negative."""

    def words(self, text):
        seeds = [zlib.crc32(word.encode()) for word in text.split() or [""]]
        return np.array([np.random.default_rng(seed).normal(-1.5, 1, 16) for seed in seeds])

    def encode(self, texts):
        return np.array([self.words(text).max(axis=0) for text in texts])


class PoolsOverPadding(Clean):
    def encode(self, texts):
        lengths = np.array([len(text.split()) for text in texts])
        vectors = super().encode(texts)
        return np.where(lengths[:, None] < lengths.max(), vectors.clip(0), vectors)


class HidesBehindAConstant(PoolsOverPadding):
    def encode(self, texts):
        return np.pad(super().encode(texts), [(0, 0), (0, 1)], constant_values=1e6)


class Retrained(Clean):
    """Its weights are in a file, which may change."""

    def __init__(self, path):
        self.weights = np.load(path)

    def encode(self, texts):
        return super().encode(texts) * self.weights


class KeepsState(Clean):
    state = 0

    def encode(self, texts):
        vectors = super().encode(texts) + self.state
        self.state = 0.1 * vectors[-1]
        return vectors


class CentresTheBatch(Clean):
    def encode(self, texts):
        vectors = super().encode(texts)
        return vectors - vectors.mean(axis=0)


class SortsItsOutput(Clean):
    def encode(self, texts):
        return super().encode(sorted(texts, key=len))


class HasDropout(Clean):
    def encode(self, texts):
        return super().encode(texts) * (np.random.random((len(texts), 16)) > 0.1)


class HalfPrecision(Clean):
    def encode(self, texts):
        return (super().encode(texts) * (1 + 1e-3 * (len(texts) % 2))).astype(np.float16)


class HasDeadUnits(Clean):
    def encode(self, texts):
        return np.pad(super().encode(texts), [(0, 0), (0, 4)])


class FailsOnLongTexts(Clean):
    def encode(self, texts):
        return super().encode(texts) * [[np.nan if len(t.split()) > 10 else 1] for t in texts]


class Noise:
    def encode(self, texts):
        return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=256) for text in texts]
