"""What every encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from untrained.devices import check_device_name, find_device, float32_products
from untrained.settings import Settings, setting_names
from untrained.text import Sentence, as_sentences, distinct

# How the sentences are put into batches for an encoder whose vectors depend on the batch:
# as SentEval sorts them (by length, then label), by length alone, or not at all.
BatchOrder = Literal["sorted", "length", "shuffled"]

# Gives an empty float32 [rows, columns] tensor on the encoder's device, perhaps backed by a file.
Allocate = Callable[[int, int], Tensor]

Sentences = Iterable[str | Sequence[str]]
E = TypeVar("E", bound="Encoder")


@dataclass(eq=False, kw_only=True)
class Encoder(Settings, ABC):
    """Maps sentences to vectors. Making one is cheap: weights are built on first use."""

    name: ClassVar[str]
    device: str = "auto"

    def __post_init__(self) -> None:
        self.device = str(self.device)
        super().__post_init__()
        check_device_name(self.device)
        self._is_built = True

    def __setattr__(self, name: str, value: Any) -> None:
        # Weights that are already drawn would not follow the change.
        if vars(self).get("_is_built") and name in setting_names(type(self)):
            raise AttributeError(
                f"An encoder's {name} is fixed. Use dataclasses.replace(encoder, {name}=...)."
            )
        super().__setattr__(name, value)

    def encode(self, sentences: Sentences) -> np.ndarray:
        """A float32 row for each sentence. Strings are tokenised; token lists are left as is."""
        unique, places = distinct(self._as_sentences(sentences))
        with torch.no_grad(), float32_products():
            return self._features(unique, self._in_memory).cpu().numpy()[places]

    def fit(self: E, corpus: Sentences) -> E:
        """Shows the encoder a task's sentences. Most encoders need nothing from them."""
        sentences = self._as_sentences(corpus)
        self.prepare(sentences, sentences)
        return self

    @property
    def batch_dependent(self) -> bool:
        """Whether a sentence's vector depends on the others in the same call."""
        return self.batch_order is not None

    @property
    def width(self) -> int:
        """The number of features."""
        return self._width

    @property
    def wrapped(self) -> "Encoder | None":
        """The encoder whose features this one changes, if it does that."""
        return None

    def embed(self, sentences: Sequence[Sentence], allocate: Allocate | None = None) -> Tensor:
        """[sentences, width] on the device, from one call with just these, in this order."""
        return self._features(sentences, allocate or self._in_memory)

    def memory(self, sentences: Sequence[Sentence]) -> tuple[int, int]:
        """Upper estimates in bytes: of the weights, and of the space to encode `sentences`."""
        return self._weight_bytes, self._working_bytes(sentences)

    @property
    @abstractmethod
    def _width(self) -> int: ...

    @abstractmethod
    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        """[sentences, width]"""

    def embed_variants(
        self: E, variants: Sequence[E], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        """The features of encoders with this `shared_identity`, each valid until the next."""
        for variant in variants:
            yield variant._features(sentences, allocate)

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        return as_sentences(sentences)

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        """Statistics may come from `training` only; a vocabulary may come from `everything`."""

    def coverage(self, sentences: Iterable[Sentence]) -> float | None:
        """The share of tokens that have a word vector, for encoders that look words up."""
        return None

    @property
    def batch_order(self) -> BatchOrder | None:
        return None

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that decide the features, besides the word vectors and the seed."""
        names = [n for n in setting_names(type(self)) if n not in ("vectors", "seed", "device")]
        values = {name: getattr(self, name) for name in names}
        if values.get("init") != "normal":
            values.pop("normal_std", None)
        return values

    @property
    def shared_identity(self) -> dict[str, Any]:
        """The part of `identity` that decides the costly work."""
        return self.identity

    @property
    def ignores_seed(self) -> bool:
        """True for a trained model, whose one costly pass then serves every classifier seed."""
        return False

    @property
    def random_twin(self) -> dict[str, Any] | None:
        """For a trained model, the changes of settings that give it random weights."""
        return None

    @property
    def _weight_bytes(self) -> int:
        return 0

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        """An upper estimate of the temporary memory needed to encode `sentences`."""
        return 0

    @cached_property
    def _device(self) -> torch.device:
        return find_device(self.device)

    def _in_memory(self, rows: int, columns: int) -> Tensor:
        return torch.empty(rows, columns, dtype=torch.float32, device=self._device)


@dataclass(eq=False, kw_only=True)
class TextEncoder(Encoder):
    """Reads `as_text(sentence)`, because it has a tokeniser of its own."""

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        # A string stays one piece: two texts with the same tokens may have different vectors.
        if not isinstance(sentences, str):
            sentences = [(one,) if isinstance(one, str) else one for one in sentences]
        return as_sentences(sentences)
