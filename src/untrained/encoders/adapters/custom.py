"""A user's encoder in a sweep, built from the name of its class or factory."""

import inspect
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from torch import Tensor

from untrained.encoders.adapters.foreign import ForeignEncoder
from untrained.encoders.adapters.global_seeds import globally_seeded
from untrained.encoders.base import Allocate, BatchOrder, TextEncoder
from untrained.errors import InputError, describe
from untrained.io.files import canonical_json
from untrained.settings import Count, Natural
from untrained.text import Sentence


class _Traits(NamedTuple):
    """What planning needs to know, kept so that it builds each model once."""

    width: int  # 0 where only fitting decides it
    version: str | None
    batch_order: BatchOrder | None


_TRAITS: dict[tuple[Callable[..., Any], str], _Traits] = {}


@dataclass(eq=False, kw_only=True)
class Custom(TextEncoder):
    """`factory(**args)`, which also gets `seed` and `dim` if it has parameters of those names."""

    name = "custom"

    factory: Callable[..., Any]
    target: str
    args: dict[str, Any] = field(default_factory=dict)
    version: str | int | float | None = None
    seed: Natural = 10
    dim: Count = 4096

    _not_settings = ("factory", "seed", "device")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._model: ForeignEncoder | None = None

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        offered = {"seed": self.seed, "dim": self.dim}
        wanted = offered.keys() & inspect.signature(self.factory).parameters.keys()
        return {name: offered[name] for name in wanted} | self.args

    def unseeded(self) -> ForeignEncoder:
        try:
            with globally_seeded(self.seed, "build"):
                model = self.factory(**deepcopy(self._arguments))
        except Exception as error:
            raise InputError(
                f"Cannot build {self.target} with encoder.args={self.args}: {describe(error)}"
            ) from error
        return ForeignEncoder(model, device=self.device)

    def _width_of(self, model: ForeignEncoder) -> int:
        with globally_seeded(self.seed, "width"):  # it is found by encoding a sentence
            return model._width

    @cached_property
    def _traits(self) -> _Traits:
        key = self.factory, canonical_json(self._arguments)
        if key not in _TRAITS:
            built = self.unseeded()
            try:
                width = self._width_of(built)
            except Exception:
                if not built._is_fittable:
                    raise
                width = 0  # it cannot encode before it is fitted
            version = getattr(built.model, "version", None)
            version = version() if callable(version) else version
            _TRAITS[key] = _Traits(
                width, None if version is None else str(version), built.batch_order
            )
        return _TRAITS[key]

    @property
    def title(self) -> str:
        return self.target

    @property
    def identity(self) -> dict[str, Any]:
        given = {name: value for name, value in self._arguments.items() if name != "seed"}
        identity = {
            "model": self.target,
            "args": given | self.args,  # the cell has its own seed
            "version": None if self.version is None else str(self.version),
            "own_version": self._traits.version,
        }
        return {name: value for name, value in identity.items() if value not in (None, {})}

    @property
    def _width(self) -> int:
        return self._width_of(self._model) if self._model else self._traits.width

    @property
    def batch_order(self) -> BatchOrder | None:
        return self._traits.batch_order

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        # A new model for each task, so that no state of one task reaches the next.
        self._model = None  # frees its memory first
        self._model = self.unseeded()
        with globally_seeded(self.seed, "fit"):
            self._model.prepare(training, everything)

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        self._model = self._model or self.unseeded()
        self._width_of(self._model)  # first, so that its draws never shift those below
        # By sentences, or a model that draws a vector for each new word would repeat them.
        with globally_seeded(self.seed, list(sentences)):
            return self._model._features(sentences, allocate)
