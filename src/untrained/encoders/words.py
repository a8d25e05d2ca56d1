"""Encoders that turn word vectors into a state per token, and pool the states."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from untrained.devices import working_bytes
from untrained.encoders.base import Allocate, Encoder, Sentences
from untrained.encoders.centring import mean_over
from untrained.encoders.pooling import Pooling, pool
from untrained.encoders.segmenting import Segmenter
from untrained.errors import NotFitted
from untrained.progress import progress
from untrained.settings import Count
from untrained.text import Sentence
from untrained.vectors.base import WordVectors
from untrained.vectors.cache import FileVectors

WordNumbers = tuple[int, ...]  # rows of a table of word vectors, whose row 0 is zeros
_WORKING_SHARES = 7  # three for the table of projected words, four for a chunk's states
W = TypeVar("W", bound="WordEncoder")


@dataclass(frozen=True)
class Reader:
    """Computes the states of one group of feature columns."""

    # From the word numbers at each step, for sentences sorted from longest to shortest.
    states: Callable[[list[np.ndarray]], Iterable[Tensor]]
    sentences_at_once: int
    backward: bool = False


@dataclass(eq=False)
class WordEncoder(Encoder):
    """An empty sentence is one zero vector, and so is an unknown word.

    `unknown_words="recase"` first tries the capitalised and the lower-case form, and `max_tokens`
    cuts sentences short. The paper's code does both.

    `centre` subtracts the mean features of the sentences given to `fit`, and `unit_length` then
    divides each row by its length.
    """

    vectors: WordVectors
    _: KW_ONLY
    pooling: Pooling = "mean"
    unknown_words: Literal["zeros", "recase"] = "zeros"
    max_tokens: Count | None = None
    centre: bool = False
    unit_length: bool = False

    _cheap: ClassVar[tuple[str, ...]] = ("pooling",)
    _segments = False  # true once it is built; files and pickles of version 0.1 keep their tokens

    def __post_init__(self) -> None:
        super().__post_init__()
        self._task_vectors, self._segments = self.vectors, True
        self._corpus: Sequence[Sentence] = ()  # what it is centred on
        self._means: dict[tuple[Any, ...], Tensor] = {}  # over that, for each variant

    @abstractmethod
    def _readers(self, words: Tensor) -> Iterable[Reader]:
        """Readers for the word vectors [distinct words, input width], in column order."""

    def _finish(self, pooled: Tensor, sentences: Sequence[Sentence]) -> None:
        """Changes pooled states in place, where `_finishes` says so."""

    @property
    def _finishes(self) -> bool:
        return type(self)._finish is not WordEncoder._finish

    @property
    def word_vectors(self) -> WordVectors:
        return self.vectors

    @property
    def identity(self) -> dict[str, Any]:
        later = ("centre", "unit_length")  # they count only when set, so that earlier ids stay
        return {name: own for name, own in super().identity.items() if name not in later or own}

    @property
    def _splitter(self) -> Segmenter | None:
        if self._segments and isinstance(self.vectors, FileVectors):
            return Segmenter(self.vectors, may_lower=self.unknown_words == "zeros")
        return None

    def _split(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        """As the words that are looked up. A second call changes nothing."""
        segmenter = self._splitter
        return [*map(segmenter.split, sentences)] if segmenter else sentences

    def state(self) -> dict[str, Any]:
        if not self.centre:
            return {}
        return {"mean": self._mean_of(self, [], self._in_memory(0, self._width))}

    def restore(self, state: Mapping[str, Any]) -> None:
        if "mean" in state and self.centre:
            self._means = {self._variant: torch.empty(self._width)}  # which is filled below
        super().restore(state)

    def fit(self: W, corpus: Sentences) -> W:
        super().fit(corpus)
        if self.centre:  # now, so that it need not keep the corpus
            self._mean_of(self, [], self._in_memory(0, self._width))
            self._corpus = ()
        return self

    def _pickled(self) -> dict[str, Any] | None:
        if self._task_vectors is not self.vectors:  # drawn for a vocabulary, and in no state()
            return None
        return (content := super()._pickled()) and content | {"segments": self._segments}

    def _unpickle(self, content: dict[str, Any]) -> None:
        super()._unpickle(content)
        self._segments = content["segments"]

    def _pickled_state(self) -> dict[str, Any] | None:
        """Weights that have never been drawn are not drawn for a worker, which may need others."""
        is_unused = self._rebuilt and vars(self).keys().isdisjoint(self._rebuilt)
        is_never_fitted = type(self).prepare is WordEncoder.prepare and not self.centre
        return None if is_unused and is_never_fitted else super()._pickled_state()

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        self._task_vectors = self.vectors.for_vocabulary(list(set(chain(*everything))))
        if self.centre:  # the mean waits for the features, since most of the corpus is among them
            self._corpus, self._means = training, {}

    def coverage(self, sentences: Sentences) -> float:
        counts = Counter(chain.from_iterable(self._split(self._as_sentences(sentences))))
        known = self._look_up(list(counts))[1]
        return float(np.dot(known, list(counts.values())) / counts.total()) if counts else 1.0

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        # Each word and each sentence of a chunk needs a few rows; both are capped.
        rows = len(set(chain.from_iterable(sentences))) + 4 * len(sentences)
        return min(8 * self._width * rows, _WORKING_SHARES * working_bytes(self._device))

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return next(self.embed_variants([self], sentences, allocate))

    def embed_variants(
        self: W, variants: Sequence[W], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        sentences = self._split(sentences)
        finished = self._finished(variants, sentences, allocate)
        for variant, features in zip(variants, finished, strict=True):
            if self.centre:
                features -= self._mean_of(variant, sentences, features).to(features.device)
            if self.unit_length:
                torch.nn.functional.normalize(features, out=features)
            yield features

    @property
    def _variant(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self._cheap)

    def _mean_of(self: W, variant: W, sentences: Sequence[Sentence], features: Tensor) -> Tensor:
        if variant._variant not in self._means:
            if not self._corpus:
                raise NotFitted(
                    f"{self.name} is centred on a corpus, but is not fitted. "
                    "Call its fit(corpus) first, or give `untrained encode` --fit FILE."
                )
            self._means[variant._variant] = mean_over(
                self._split(self._corpus),
                sentences,
                features,
                lambda others: next(self._finished([variant], others, self._in_memory)),
            )
        return self._means[variant._variant]

    def _finished(
        self: W, variants: Sequence[W], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        """Each variant's features before centring and unit length, which may change them."""
        pooled = self._pool(sentences, {variant.pooling for variant in variants}, allocate)
        spare = None
        for index, variant in enumerate(variants):
            needed_again = any(later.pooling == variant.pooling for later in variants[index + 1 :])
            features = pooled[variant.pooling] if needed_again else pooled.pop(variant.pooling)
            if needed_again and (variant._finishes or self.centre or self.unit_length):
                spare = allocate(*features.shape) if spare is None else spare
                features = spare.copy_(features)
            if variant._finishes:
                variant._finish(features, sentences)
            yield features

    def _pool(
        self, sentences: Sequence[Sentence], poolings: Collection[Pooling], allocate: Allocate
    ) -> dict[Pooling, Tensor]:
        words, numbered = self.word_numbers(sentences)
        pooled = {pooling: allocate(len(sentences), self._width) for pooling in poolings}
        column = 0
        with progress(f"Encoding with {self.name}", len(sentences) * self._width) as advance:
            for reader in self._readers(words) if sentences else ():
                read = [numbers[::-1] for numbers in numbered] if reader.backward else numbered
                for rows in self._chunks(read, reader):
                    steps, lengths = _steps([read[row] for row in rows])
                    chunk = pool(reader.states(steps), lengths.to(self._device), poolings)
                    for pooling, values in chunk.items():
                        out, width = pooled[pooling], values.shape[1]
                        places = torch.tensor(rows, device=out.device)
                        out[places, column : column + width] = values.to(out.device)
                    advance(len(rows) * width)
                column += width
                del reader  # frees its table of projected words before the next is made
        return pooled

    def _chunks(self, sentences: Sequence[WordNumbers], reader: Reader) -> Iterator[list[int]]:
        """The rows that are read together, each group from longest to shortest."""
        return _neighbours(sentences, reader.sentences_at_once)

    def word_numbers(self, sentences: Sequence[Sentence]) -> tuple[Tensor, list[WordNumbers]]:
        """The vectors of the distinct known words, and each sentence as rows of them."""
        cut = [sentence[: self.max_tokens] for sentence in self._split(sentences)]
        words = sorted(set(chain.from_iterable(cut)))
        matrix, known = self._look_up(words)
        number = dict(zip(words, (known.cumsum() * known).tolist(), strict=True)).__getitem__
        table = np.vstack([np.zeros((1, self.vectors.dim), np.float32), matrix[known]])
        numbered = [tuple(map(number, sentence)) or (0,) for sentence in cut]
        return torch.from_numpy(table).to(self._device), numbered

    def _look_up(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        matrix, known = self._task_vectors.lookup(words)
        for recase in (str.capitalize, str.lower) if self.unknown_words == "recase" else ():
            missing = np.flatnonzero(~known)
            others = [recase(words[index]) for index in missing.tolist()]
            matrix[missing], known[missing] = self._task_vectors.lookup(others)
        return matrix, known

    def _bag_reader(self, states_of: Callable[[Tensor, int], Tensor]) -> Reader:
        """A reader whose states depend only on the word numbers and on the step."""

        def states(steps: list[np.ndarray]) -> Iterator[Tensor]:
            for step, numbers in enumerate(on_device(steps, self._device)):
                yield states_of(numbers, step)

        # Pooling is limited by memory traffic, so a chunk should stay in a CPU's cache.
        return Reader(states, max(1, working_bytes(self._device) // (256 * self._width)))


def word_projector(
    words: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Callable[..., Tensor]:
    """A function from word numbers, and perhaps `out`, to their rows of words @ weight.T + bias.

    Each word is projected once, unless the table of them all would be too large to keep.
    """
    if 4 * len(words) * len(weight) <= 3 * working_bytes(words.device):
        table = torch.nn.functional.linear(words, weight, bias)
        return lambda numbers, out=None: torch.index_select(table, 0, numbers, out=out)

    def project(numbers: Tensor, out: Tensor | None = None) -> Tensor:
        product = torch.mm(words[numbers], weight.T, out=out)
        return product if bias is None else product.add_(bias)

    return project


def on_device(arrays: Sequence[np.ndarray], device: torch.device) -> Sequence[Tensor]:
    """Moves index arrays in one transfer; one for each would make every step wait for a GPU."""
    joined = torch.from_numpy(np.concatenate(arrays)).to(device)
    return joined.split([len(array) for array in arrays])


def _neighbours(sentences: Sequence[WordNumbers], size: int) -> Iterator[list[int]]:
    """Equal groups of neighbours in sorted order, which share prefixes; each longest first."""
    order = sorted(range(len(sentences)), key=sentences.__getitem__)
    for rows in np.array_split(order, -(-len(order) // size)):
        yield sorted(rows.tolist(), key=lambda row: -len(sentences[row]))


def _steps(sentences: Sequence[WordNumbers]) -> tuple[list[np.ndarray], Tensor]:
    """For each step, the word numbers of the sentences that reach it; and the lengths."""
    lengths = np.array([len(sentence) for sentence in sentences])
    flat, starts = np.fromiter(chain.from_iterable(sentences), np.int64), lengths.cumsum() - lengths
    reaching = np.searchsorted(-lengths, -np.arange(lengths[0]))
    steps = [flat[starts[:count] + step] for step, count in enumerate(reaching)]
    return steps, torch.from_numpy(lengths)
