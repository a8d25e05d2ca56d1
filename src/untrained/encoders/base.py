"""What every encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from untrained import old_pickles
from untrained.devices import check_device_name, find_device, float32_products
from untrained.errors import InputError, NotFitted
from untrained.pickling import PickledByName
from untrained.raw_text import SEARCH_ROLES, Role
from untrained.settings import Settings, setting_names
from untrained.text import Sentence, as_sentences, distinct
from untrained.vectors.base import WordVectors

# How the sentences are put into batches for an encoder whose vectors depend on the batch:
# as SentEval sorts them (by length, then label), by length alone, or not at all.
BatchOrder = Literal["sorted", "length", "shuffled"]

# Gives an empty float32 [rows, columns] tensor on the encoder's device, perhaps backed by a file.
Allocate = Callable[[int, int], Tensor]

Sentences = Iterable[str | Sequence[str]]
E = TypeVar("E", bound="Encoder")


@dataclass(eq=False, kw_only=True)
class Encoder(Settings, PickledByName, ABC):
    """Maps sentences to vectors. Making one is cheap: weights are built on first use.

    Users call `fit` and `encode`. Sweeps and audits use the other public members, and those in
    `optional.py`. A subclass declares its settings as fields, and writes `_width` and `_features`.
    """

    name: ClassVar[str]
    # Not annotated, so that they are no settings, and a subclass may make them properties.
    sparse = False  # whether its features are a SciPy CSR matrix, not a tensor
    uses_dot_product = False  # whether a search compares its vectors by that, not by the cosine
    similarity_fn_name = cast("str | None", None)  # a model's own measure, which then holds instead
    dim_step = 1  # `dim` must be a multiple of this, under the default settings
    libraries = tuple[str, ...]()  # optional packages that compute its features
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
        if name in _MEMBERS:
            raise InputError(
                f"{type(self).__name__} has a setting or attribute called {name!r}, but that is a "
                "member of every Encoder, which sweeps need. Give yours another name."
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

    # What it is.

    @property
    def title(self) -> str:
        """A short name for people."""
        return type(self).__name__

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments as JSON values, besides the word vectors, seed and device."""
        given = {name: getattr(self, name) for name in setting_names(type(self))}
        return {
            name: str(value) if isinstance(value, Path) else value
            for name, value in given.items()
            if name not in self._not_settings
        }

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides the features, besides the word vectors and the seed."""
        values = self.settings
        if values.get("init") != "normal":
            values.pop("normal_std", None)
        return values

    @property
    def shared_identity(self) -> dict[str, Any]:
        """The part of `identity` that decides the costly work."""
        return {name: value for name, value in self.identity.items() if name not in self._cheap}

    @property
    def depends_on_seed(self) -> bool:
        """Whether another seed draws other weights or word vectors."""
        return hasattr(self, "seed") or hasattr(self.word_vectors, "seed")

    @property
    def weight_types(self) -> set[torch.dtype]:
        """The float types that it computes in, which bound its rounding noise."""
        return {torch.float32}

    @property
    def width(self) -> int:
        """The number of features, or 0 until fitting has decided it."""
        return self._width

    @property
    def word_vectors(self) -> WordVectors | None:
        return None

    @property
    def wrapped(self) -> "Encoder | None":
        """The encoder whose features this one changes, if it does that."""
        return None

    @property
    def innermost(self) -> "Encoder":
        return self.wrapped.innermost if self.wrapped else self

    # Encoding a task.

    def copy_to_fit(self) -> "Encoder":
        """An equal encoder whose fitting leaves this one as it is."""
        return self if type(self).prepare is Encoder.prepare else deepcopy(self)

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        """Statistics may come from `training` only; a vocabulary may come from `everything`."""

    def embed(self, sentences: Sequence[Sentence], allocate: Allocate | None = None) -> Tensor:
        """[sentences, width] on the device, from one call with just these, in this order."""
        return self._features(sentences, allocate or self._in_memory)

    def embed_variants(
        self: E, variants: Sequence[E], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        """The features of encoders with this `shared_identity`, each valid until the next."""
        for variant in variants:
            yield variant._features(sentences, allocate)

    def prompt_for(self, role: Role) -> str:
        """The prompt or route for texts in this role. Roles that encode alike get the same."""
        return role if role in SEARCH_ROLES else ""

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        """The share of them that are longer than it reads, if that is known. It encodes nothing."""
        return None

    def coverage(self, sentences: Sentences) -> float | None:
        """The share of tokens that have a word vector, for encoders that look words up."""
        return None

    def memory(self, sentences: Sequence[Sentence]) -> tuple[int, int]:
        """Upper estimates in bytes: of the weights, and of the space to encode `sentences`."""
        return self._weight_bytes, self._working_bytes(sentences)

    @property
    def batch_order(self) -> BatchOrder | None:
        """How to batch a task's sentences, if that changes their vectors."""
        return None

    @property
    def torch_device(self) -> torch.device:
        return self._device

    def release(self) -> None:
        """Frees the weights that it holds on a GPU. They are built again at the next use."""
        for name in self._rebuilt if self._device.type == "cuda" else ():
            vars(self).pop(name, None)

    # Saving and pickling.

    def state(self) -> dict[str, Any]:
        """The tensors that it computes with, and fitted statistics as JSON values, by name."""
        raise InputError(f"{self.title} cannot be saved: its class has no state().")

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes over the `state()` of an encoder with the same settings."""
        vars(self)["_rebuilt"] = ()  # its seed may no longer give these weights
        for name, value in self.state().items():
            if isinstance(value, Tensor):
                value.copy_(state[name].view(value.shape))

    def _pickled(self) -> dict[str, Any] | None:
        arguments = {name: vars(self)[name] for name in setting_names(type(self))}
        try:
            return {"arguments": arguments, "state": self._pickled_state()}
        except NotFitted:
            return {"arguments": arguments, "state": None}
        except InputError:  # it has no state(), so only its attributes are sure to be whole
            return None

    def _unpickle(self, content: dict[str, Any]) -> None:
        type(self).__init__(self, **content["arguments"])
        if content["state"] is not None:
            self._unpickle_state(content["state"])

    def _pickled_state(self) -> dict[str, Any] | None:
        """Written anew where `state()` cannot give it. None stands for a new encoder's."""
        state = self.state().items()
        return {name: own.cpu() if isinstance(own, Tensor) else own for name, own in state}

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        self.restore(state)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(old_pickles.upgraded(type(self), attributes))

    # For subclasses.

    _not_settings: ClassVar[tuple[str, ...]] = ("vectors", "seed", "device")
    _cheap: ClassVar[tuple[str, ...]] = ()  # settings that `embed_variants` varies in one pass
    _rebuilt: ClassVar[tuple[str, ...]] = ()  # cached properties that `release` may forget

    @property
    @abstractmethod
    def _width(self) -> int: ...

    @abstractmethod
    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        """[sentences, width]"""

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        return as_sentences(sentences)

    @property
    def _weight_bytes(self) -> int:
        return 0

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        return 0

    @cached_property
    def _device(self) -> torch.device:
        return find_device(self.device)

    def _in_memory(self, rows: int, columns: int) -> Tensor:
        return torch.empty(rows, columns, dtype=torch.float32, device=self._device)


# No attribute may hide one of these. The two that are left out mean the same as settings.
_MEMBERS = {name for name in vars(Encoder) if name[0] != "_"} - {"device", "similarity_fn_name"}


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("untrained.")


@dataclass(eq=False, kw_only=True)
class TextEncoder(Encoder):
    """Reads `as_text(sentence)`, because it has a tokeniser of its own."""

    def _as_sentences(self, sentences: Sentences) -> list[Sentence]:
        # A string stays one piece: two texts with the same tokens may have different vectors.
        if not isinstance(sentences, str):
            sentences = [(one,) if isinstance(one, str) else one for one in sentences]
        return as_sentences(sentences)


class SparseEncoder(TextEncoder):
    """Has a column for each term that fitting found. It must be fitted before it encodes."""

    sparse = True
    _device = torch.device("cpu")  # whatever `device` is, so it keeps no other job off a GPU

    def encode(self, sentences: Sentences) -> Any:
        """A float32 CSR matrix with a row for each sentence."""
        return self.embed(self._as_sentences(sentences))

    def embed_variants(
        self: E, variants: Sequence[E], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Any]:
        return repeat(self.embed(sentences), len(variants))  # only this one has been fitted
