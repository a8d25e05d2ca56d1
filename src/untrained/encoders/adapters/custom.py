"""A user's encoder in a sweep, built from the name of its class or factory."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import torch

from untrained import defaults
from untrained.credentials import without_secrets
from untrained.encoders.adapters.fingerprints import code_hashes, file_hashes, weight_hashes
from untrained.encoders.adapters.foreign import ForeignEncoder
from untrained.encoders.adapters.global_seeds import globally_seeded
from untrained.encoders.base import BatchOrder
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.encoders.sameness import agree
from untrained.errors import InputError, describe
from untrained.io.files import canonical_json, digest
from untrained.raw_text import Role
from untrained.settings import Count, Natural
from untrained.text import Sentence


class _Traits(NamedTuple):
    """What planning needs to know, kept so that it builds each model once."""

    width: int  # 0 where only a task's sentences show it
    version: str | None
    batch_order: BatchOrder | None
    module: str  # of the model's class
    conventions: dict[str, str]
    prompts: dict[Role, str]
    weight_types: set[torch.dtype]
    examples: np.ndarray | None  # their vectors, where those need no fitting and no task


# The last has a word that no vocabulary holds, for which a model might draw a vector.
_EXAMPLES: list[Sentence] = [
    ("A sentence.",),
    ("It rained for two days.",),
    ("The zxqvw is here.",),
]

_Build = tuple[Callable[..., Any], str]  # a factory and its arguments


class Builds:
    """What building models has shown. It holds for one plan: their files may change after it."""

    def __init__(self) -> None:
        self.traits: dict[_Build, _Traits] = {}
        self.repeats: dict[_Build, bool] = {}
        self.weight_hashes: dict[_Build, str] = {}


@dataclass(eq=False, kw_only=True)
class Custom(CostlyEncoder):
    """`factory(**args)`, which also gets `seed` and `dim` if it has parameters of those names.

    Without a version, here or on the model, hashes of its code and weights identify it.
    """

    name = "custom"
    is_opaque = True

    factory: Callable[..., Any]
    target: str
    args: dict[str, Any] = field(default_factory=dict)
    version: str | int | float | None = None
    seed: Natural = defaults.SEED
    dim: Count = defaults.DIM
    # A job takes its plan's, since weights that are computed round differently on other machines.
    weights_hash: str | None = None
    builds: Builds = field(default_factory=Builds)

    _not_settings = ("factory", "seed", "device", "weights_hash", "builds")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._model: ForeignEncoder | None = None
        for name, value in {**self.args, "version": self.version}.items():
            try:
                json.dumps(value, allow_nan=False)
            except ValueError:
                raise InputError(
                    f"The encoder's {name} is {value}, but a result can hold only finite numbers. "
                    f"If you mean text, quote it twice, as in \"encoder.args.mode='nan'\"."
                ) from None

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        offered = {"seed": self.seed, "dim": self.dim}
        wanted = offered.keys() & inspect.signature(self.factory).parameters.keys()
        return {name: offered[name] for name in wanted} | self.args

    def unseeded(self) -> ForeignEncoder:
        return ForeignEncoder(self._built(self.seed), device=self.device)

    def _built(self, global_seed: int) -> Any:
        try:
            with globally_seeded(global_seed, "build"):
                return self.factory(**deepcopy(self._arguments))
        except Exception as error:
            raise InputError(
                f"Cannot build {self.target} with encoder.args={self.args}: {describe(error)}"
            ) from error

    def _width_of(self, model: ForeignEncoder) -> int:
        with globally_seeded(self.seed, "width"):  # it is found by encoding a sentence
            return model.width

    @cached_property
    def _traits(self) -> _Traits:
        key = self.factory, canonical_json(self._arguments)
        if key not in self.builds.traits:
            built = self.unseeded()
            version = getattr(built.model, "version", None)
            version = version() if callable(version) else version
            self.builds.traits[key] = _Traits(
                self._width_of(built),
                None if version is None else str(version),
                built.batch_order,
                type(built.model).__module__,
                built.conventions,
                {role: built.prompt_for(role) for role in get_args(Role)},
                built.weight_types,
                _vectors_of(built, [_EXAMPLES], self.seed),
            )
        return self.builds.traits[key]

    @property
    def _repeats_itself(self) -> bool:
        """Whether a text's vector survives another global seed, batch and order."""
        key, first = (self.factory, canonical_json(self._arguments)), self._traits.examples
        if first is not None and key not in self.builds.repeats:
            other = ForeignEncoder(self._built(self.seed + 1), device=self.device)
            again = _vectors_of(other, [[one] for one in reversed(_EXAMPLES)], self.seed + 1)
            self.builds.repeats[key] = again is not None and agree(self, first, again[::-1])
        return self.builds.repeats.get(key, False)

    @property
    def depends_on_seed(self) -> bool:
        gets_ours = "seed" in self._arguments and "seed" not in self.args
        return gets_ours or not self._repeats_itself

    @property
    def _cache_name(self) -> str | None:
        return super()._cache_name if self._repeats_itself else None

    @property
    def weight_types(self) -> set[torch.dtype]:
        return self._traits.weight_types

    @property
    def _modules(self) -> tuple[str, ...]:
        homes = {getattr(self.factory, "__module__", ""), self._traits.module}
        return tuple(sorted(homes & sys.modules.keys()))

    def _hash_weights(self) -> str:
        first = replace(self, seed=Custom.seed)  # one hash for all seeds, so that they are averaged
        key = self.factory, canonical_json(first._arguments)
        if key not in self.builds.weight_hashes:
            held: set[str] = set()
            with suppress(InputError):  # it may load a file for each seed, and have none for this
                # What two builds do not share is drawn at random, or is a time stamp.
                held = weight_hashes(first._built(1), self._modules)
                held &= weight_hashes(first._built(2), self._modules)
            self.builds.weight_hashes[key] = digest(sorted(held))
        return self.builds.weight_hashes[key]

    @property
    def libraries(self) -> tuple[str, ...]:  # type: ignore[override]
        loaded = [name for name in ("sentence_transformers", "transformers") if name in sys.modules]
        return tuple(name.replace("_", "-") for name in loaded)

    def copy_to_fit(self) -> "Custom":
        return replace(self)

    @property
    def title(self) -> str:
        return self.target

    @property
    def identity(self) -> dict[str, Any]:
        given = {name: value for name, value in self._arguments.items() if name != "seed"}
        identity = {
            "model": self.target,
            "args": without_secrets(given | self.args),  # the cell has its own seed
            "version": None if self.version is None else str(self.version),
            "own_version": self._traits.version,
            **self._traits.conventions,
        }
        if self.version is None and self._traits.version is None:
            identity["code_hash"] = digest([code_hashes(self._modules), file_hashes(self.args)])
            identity["weights_hash"] = self.weights_hash or self._hash_weights()
        return {name: value for name, value in identity.items() if value not in (None, {})}

    @property
    def _width(self) -> int:
        return self._width_of(self._model) if self._model else self._traits.width

    @property
    def batch_order(self) -> BatchOrder | None:
        return self._traits.batch_order

    @property
    def similarity_fn_name(self) -> str | None:  # type: ignore[override]
        return self._traits.conventions.get("similarity")

    @property
    def uses_dot_product(self) -> bool:  # type: ignore[override]
        return self.similarity_fn_name == "dot"

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        self._model = self._model or self.unseeded()
        return self._model.share_cut(sentences)

    def prompt_for(self, role: Role) -> str:
        return self._traits.prompts[role]

    def prepare(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> None:
        # A new model for each task, so that no state of one task reaches the next.
        self._model = None  # frees its memory first
        self._model = self.unseeded()
        with globally_seeded(self.seed, "fit"):
            self._model.prepare(training, [])
        self._width_of(self._model)  # on the same sentence for every task, if it can encode that
        self._model.take_example(everything)

    def _parts(self, variants: Sequence[Any], sentences: Sequence[Sentence]) -> Iterator[Part]:
        self._model = self._model or self.unseeded()
        self._width_of(self._model)  # first, so that its draws never shift those below
        # By sentences, or a model that draws a vector for each new word would repeat them.
        with globally_seeded(self.seed, list(sentences)):
            yield from self._model._parts(variants, sentences)


def takes_dim(factory: Callable[..., Any], args: Mapping[str, Any]) -> bool:
    """Whether the sweep's `dim` reaches it."""
    return "dim" in inspect.signature(factory).parameters and "dim" not in args


def _vectors_of(
    model: ForeignEncoder, calls: Sequence[Sequence[Sentence]], seed: int
) -> np.ndarray | None:
    if model._is_fittable or model.batch_dependent:
        return None
    # It may know only the tasks' sentences. Any other error shows again when it is used.
    with suppress(Exception), torch.no_grad(), globally_seeded(seed, "examples"):
        return np.vstack([model.embed(call).cpu().numpy() for call in calls])
    return None
