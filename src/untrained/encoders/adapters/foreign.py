"""Encoders that are not ours: any object whose `encode` takes a list of strings."""

import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.adapters.conventions import decoded, precision_of, similarity_of
from untrained.encoders.base import BatchOrder, Encoder
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.errors import InputError
from untrained.progress import progress, say
from untrained.raw_text import SEARCH_ROLES, Role, by_role, role_of
from untrained.text import Sentence, as_text

if TYPE_CHECKING:
    from untrained.encoders.adapters.sentence_model import SentenceModel

_SENTENCES_PER_CALL = 1024
_EXAMPLE: Sentence = ("A", "sentence", ".")
_NOT_FOUND = (LookupError, ValueError, AssertionError, FileNotFoundError)


def as_features(output: Any, rows: int, width: int | None, source: str) -> Tensor:
    """Checks what someone else's code returned, and makes it float32 [rows, width]."""
    try:
        if isinstance(output, list | tuple) and output and isinstance(output[0], Tensor):
            output = torch.stack(list(output))
        if hasattr(output, "toarray"):  # SciPy's sparse matrices
            output = output.toarray()
        if not isinstance(output, Tensor):
            with np.errstate(over="ignore"):  # infinities are reported later, with their sentence
                output = torch.from_numpy(np.array(output, dtype=np.float32))
    except (TypeError, ValueError, RuntimeError):
        kind = type(output).__name__
        raise InputError(f"{source} returned a {kind} that is no matrix of numbers.") from None
    shape = tuple(output.shape)
    if len(shape) != 2 or 0 in shape or shape != (rows, width or shape[1]):
        raise InputError(
            f"{source} returned the shape {shape} for {rows} sentences, "
            f"not ({rows}, {width or 'width'})."
        )
    return output.detach().float()


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Turns a PyTorch model's dropout off, and gives each layer its own mode back."""
    if not isinstance(model, torch.nn.Module):
        yield
        return
    modes = [(layer, layer.training) for layer in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


@dataclass(eq=False)
class ForeignEncoder(CostlyEncoder):
    """Also honours the object's `fit(corpus)` and `batch_dependent`, where it has them.

    So too `encode_query` and `encode_document`, `similarity_fn_name` or `similarity`, and
    `precision`. A SentenceTransformer gets its makers' prompts.
    """

    name = "custom"
    is_opaque = True

    model: Any

    _not_settings = ("model", "device")
    _example = _EXAMPLE  # until it is shown a task
    _measured = 0
    _table = None
    _cache_name = None  # an object has no identity

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.model, type):
            raise InputError(f"{self.model.__name__} is a class. Give an instance of it.")
        if isinstance(self.model, str) or not callable(getattr(self.model, "encode", None)):
            raise InputError(
                f"An encoder needs encode(list of str), which {self.model!r:.80} does not have."
            )
        self._sentence_model  # noqa: B018  so that one that cannot be right is refused now

    @cached_property
    def _sentence_model(self) -> "SentenceModel | None":
        library = sys.modules.get("sentence_transformers")
        if not (library and isinstance(self.model, library.SentenceTransformer)):
            return None
        from untrained.encoders.adapters.sentence_model import SentenceModel  # slow to import

        return SentenceModel(self.model)

    @property
    def _width(self) -> int:
        """From a sentence's vector, or 0 if it can encode none that is at hand."""
        if not self._measured:
            try:
                self._call([self._example])
            except Exception as error:
                looks_up = isinstance(error, _NOT_FOUND) and not isinstance(error, InputError)
                if self._example is not _EXAMPLE or not (looks_up or self._is_fittable):
                    raise
        return self._measured or int(getattr(self.model, "embedding_dim", 0))

    @property
    def depends_on_seed(self) -> bool:
        return hasattr(self.model, "seed")

    @property
    def batch_order(self) -> BatchOrder | None:
        return "sorted" if getattr(self.model, "batch_dependent", False) else None

    @cached_property
    def similarity_fn_name(self) -> str | None:  # type: ignore[override]
        return similarity_of(self.model, lambda: self._width)

    @property
    def uses_dot_product(self) -> bool:  # type: ignore[override]
        return self.similarity_fn_name == "dot"

    @property
    def conventions(self) -> dict[str, str]:
        """How it is used, where that is more than comparing what its methods give by the cosine."""
        similarity = self.similarity_fn_name if self.similarity_fn_name != "cosine" else None
        found = {"similarity": similarity, "precision": precision_of(self.model)}
        prompts = self._sentence_model.departures if self._sentence_model else {}
        return {key: value for key, value in found.items() if value} | prompts

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        return self._sentence_model.share_cut(sentences) if self._sentence_model else None

    @property
    def title(self) -> str:
        return type(self.model).__name__

    @property
    def weight_types(self) -> set[torch.dtype]:
        weights = self.model.parameters() if isinstance(self.model, torch.nn.Module) else ()
        return {weight.dtype for weight in weights} or super().weight_types

    def for_jobs(self, folder: Path) -> Encoder:
        if not self._sentence_model:
            return self
        from untrained.encoders.trained.hub import HubEncoder  # slow to import

        saved = HubEncoder(str(self._sentence_model.saved_under(folder)))
        try:
            saved.identity  # noqa: B018
        except InputError as error:
            say(f"No baseline has the architecture of {self.title}. {error}")
            self._table = saved.embedding_table  # which needs none of its code
            return self
        return saved

    @property
    def embedding_table(self) -> dict[str, Any] | None:
        return self._table

    def _pickled_state(self) -> dict[str, Any]:
        return {"width": self._measured, "makers_prompts": bool(self._sentence_model)}

    def _unpickle(self, content: dict[str, Any]) -> None:
        if not content["state"]["makers_prompts"]:
            vars(self)["_sentence_model"] = None
        super()._unpickle(content)

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        self._measured = state["width"]

    def copy_to_fit(self) -> Encoder:
        return super().copy_to_fit() if self._is_fittable else self

    @property
    def _is_fittable(self) -> bool:
        # A trainable model's `fit` trains it (sentence-transformers has one), which is not meant.
        return hasattr(self.model, "fit") and not isinstance(self.model, torch.nn.Module)

    def take_example(self, sentences: Sequence[Sentence]) -> None:
        """A model that looks sentences up can show its width only on one that it knows."""
        self._example = sentences[0] if sentences else _EXAMPLE

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        self.take_example(everything)
        if self._is_fittable:
            self.model.fit([as_text(sentence) for sentence in training])
            self._measured = 0  # a vocabulary may have changed it

    def _parts(self, variants: Sequence[Any], sentences: Sequence[Sentence]) -> Iterator[Part]:
        with progress(f"Encoding with {self.title}", len(sentences)) as advance:
            for _, places in by_role(sentences, _SENTENCES_PER_CALL):
                yield places, [self._call([sentences[place] for place in places])] * len(variants)
                advance(len(places))

    @contextmanager
    def remembering(self) -> Iterator[None]:
        self._cache_name = None if self._is_fittable else uuid.uuid4().hex
        try:
            yield
        finally:
            if cache := self._cache:
                cache.clear()
            self._cache_name = None

    def prompt_for(self, role: Role) -> str:
        if self._sentence_model and self._sentence_model.is_plain:
            return self._sentence_model.prompt_for(role)
        return self._method_for(role)

    def _method_for(self, role: Role) -> str:
        is_own = role in SEARCH_ROLES and hasattr(self.model, f"encode_{role}")
        return f"encode_{role}" if is_own else "encode"

    def _call(self, sentences: Sequence[Sentence]) -> Tensor:
        role, texts = role_of(sentences[0]), [*map(as_text, sentences)]
        source = f"{self.title}.{(method := self._method_for(role))}"
        with _evaluating(self.model):
            if self._sentence_model and self._sentence_model.is_plain:
                output = self._sentence_model.encode(texts, role)
            else:
                output = decoded(getattr(self.model, method)(texts), self.model, source)
        features = as_features(output, len(sentences), self._measured, source)
        self._measured = features.shape[1]
        return features


def as_encoder(model: Any) -> Encoder:
    return model if isinstance(model, Encoder) else ForeignEncoder(model)
