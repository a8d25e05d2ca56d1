"""Encoders that a sweep computes from other encoders' finished features, with no second pass."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import torch

from untrained.encoders import optional
from untrained.encoders.base import Allocate, Encoder, Sentences
from untrained.raw_text import Role
from untrained.text import Sentence


class Derived(Encoder):
    """A subclass writes `inputs`, `_holding` and `_derive`. All else comes from the inputs."""

    @property
    @abstractmethod
    def inputs(self) -> Sequence[Encoder]: ...

    @abstractmethod
    def _holding(self, inputs: Sequence[Encoder]) -> dict[str, Any]:
        """The field that holds its inputs, for these."""

    @abstractmethod
    def _derive(self, features: Sequence[Any], allocate: Allocate) -> Any:
        """Its own features, from those of each input."""

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Any:
        return self._derive([one.embed(sentences, allocate) for one in self.inputs], allocate)

    def embed_variants(
        self, variants: Sequence["Derived"], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Any]:
        """Through the inputs' caches, which `embed` goes around."""
        passes = [
            one.embed_variants([variant.inputs[place] for variant in variants], sentences, allocate)
            for place, one in enumerate(self.inputs)
        ]
        for variant, *features in zip(variants, *passes, strict=True):
            yield variant._derive(features, allocate)

    def encode(self, sentences: Sentences) -> Any:
        """A float32 row for each sentence. Each input reads the sentences as it does alone."""
        given = sentences if isinstance(sentences, str) else list(sentences)
        each = [one.encode(given) for one in self.inputs]
        pairs = zip(self.inputs, each, strict=True)
        tensors = [own if one.sparse else torch.from_numpy(own) for one, own in pairs]
        features = self._derive(tensors, torch.empty)
        return features if self.sparse else features.numpy()

    def fit(self, corpus: Sentences) -> Any:
        given = corpus if isinstance(corpus, str) else list(corpus)
        for one in self.inputs:
            one.fit(given)
        return self

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        for one in self.inputs:
            one.prepare(training, everything)

    def made_of(self, inputs: Sequence[Encoder]) -> "Derived":
        """A copy with other inputs."""
        copied = copy(self)
        vars(copied).update(self._holding(inputs))
        return copied

    def copy_to_fit(self) -> Encoder:
        return self.made_of([one.copy_to_fit() for one in self.inputs])

    def unseeded(self) -> Encoder:
        return self.made_of([*map(optional.unseeded, self.inputs)])

    @property
    def wrapped(self) -> Encoder:
        return self.inputs[0]

    @property
    def word_vectors(self) -> Any:
        return self.wrapped.word_vectors

    @property
    def libraries(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(name for one in self.inputs for name in one.libraries))

    @property
    def depends_on_seed(self) -> bool:
        return any(one.depends_on_seed for one in self.inputs)

    @property
    def weight_types(self) -> set[torch.dtype]:
        return {kind for one in self.inputs for kind in one.weight_types}

    @property
    def batch_order(self) -> Any:
        return next(filter(None, (one.batch_order for one in self.inputs)), None)

    def prompt_for(self, role: Role) -> str:
        return "\0".join(one.prompt_for(role) for one in self.inputs)

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        shares = (one.share_cut(sentences) for one in self.inputs)
        return max((share for share in shares if share is not None), default=None)

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        return self.wrapped._as_sentences(sentences)

    @property
    def _weight_bytes(self) -> int:
        return sum(one._weight_bytes for one in self.inputs)

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        return max(one._working_bytes(sentences) for one in self.inputs)

    def _pickled_state(self) -> dict[str, Any] | None:
        return None  # its inputs are among its arguments, and have their own

    def release(self) -> None:
        for one in self.inputs:
            one.release()

    @property
    def _device(self) -> torch.device:
        return self.wrapped.torch_device


def sources_of(encoder: Encoder) -> list[Encoder]:
    """The encoders that read the texts for it. It shares the pass of the first with its kin."""
    if not isinstance(encoder, Derived):
        return [encoder]
    return [source for one in encoder.inputs for source in sources_of(one)]


def with_sources(encoder: Encoder, swap: Callable[[Encoder], Encoder]) -> Encoder:
    if not isinstance(encoder, Derived):
        return swap(encoder)
    return encoder.made_of([with_sources(one, swap) for one in encoder.inputs])
