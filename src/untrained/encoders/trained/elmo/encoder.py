"""ELMo as a sentence encoder."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import FiniteFloat
from torch import Tensor

from untrained.devices import working_bytes
from untrained.encoders.base import Allocate
from untrained.encoders.pooling import Pooling
from untrained.encoders.trained.base import TrainedEncoder
from untrained.encoders.trained.elmo.characters import CharacterCNN
from untrained.encoders.trained.elmo.language_model import LanguageModel
from untrained.encoders.trained.elmo.options import (
    PUBLISHED_SIZES,
    Options,
    as_options,
    read_options,
)
from untrained.encoders.trained.elmo.weights import (
    check_weights,
    import_h5py,
    random_weights,
    read_weights,
    weight_shapes,
)
from untrained.encoders.trained.weight_files import read_published
from untrained.errors import InputError
from untrained.io.files import digest
from untrained.io.reading import content_hash
from untrained.settings import Count
from untrained.text import Sentence


@dataclass(eq=False, kw_only=True)
class ELMo(TrainedEncoder):
    """h = pool_t(sum_j s_j h_tj), where h_t0 is word t's character CNN and h_tj is LSTM j.

    `layers` gives s: equal weights ("mean"), the last LSTM ("top"), or a list, used as it is.
    Then h has 2 × projection_dim features, the forward half first. With "concat", each half holds
    all of its layers in turn. No state is kept between sentences.

    `options` (a JSON file, or its content) and `checkpoint` (HDF5) are AllenNLP's; by default the
    published ones are downloaded. `weights="random"` needs no file.
    """

    name = "elmo"

    options: str | Path | dict[str, Any] | None = None
    checkpoint: str | Path | None = None
    layers: Literal["mean", "top", "concat"] | list[FiniteFloat] = "mean"
    pooling: Pooling = "mean"
    max_tokens: Count | None = None

    _cheap = ("pooling",)
    _rebuilt = ("_model",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sizes, self._file = self._find_files()
        self._content = self._file and content_hash(self._file)
        count = self._sizes.lstm.n_layers + 1
        if isinstance(self.layers, list) and (len(self.layers) != count or not any(self.layers)):
            raise InputError(
                f"layers={self.layers} should be {count} weights, not all zero: "
                "one for the character CNN and one for each LSTM."
            )

    def _find_files(self) -> tuple[Options, Path | None]:
        if self.weights == "random":
            if self.checkpoint:
                raise InputError("weights=random takes no checkpoint: its sizes are in options.")
            return _given_options(self.options or PUBLISHED_SIZES), None
        import_h5py()  # before a download that would be in vain
        if self.options and self.checkpoint:
            sizes = _given_options(self.options)
            return sizes, check_weights(Path(self.checkpoint).expanduser().absolute(), sizes)
        if self.options or self.checkpoint:
            raise InputError("ELMo needs both options and checkpoint, or neither to download them.")
        sizes = read_published("elmo", "ELMo's options", read_options)
        check = partial(check_weights, options=sizes)
        return sizes, read_published("elmo", "ELMo's weights", check)

    @property
    def dim(self) -> int:
        return self._width

    @property
    def _width(self) -> int:
        lstm = self._sizes.lstm
        return 2 * lstm.projection_dim * (1 if self._mix else lstm.n_layers + 1)

    @property
    def _mix(self) -> list[float] | None:
        count = self._sizes.lstm.n_layers + 1
        named = {"mean": [1 / count] * count, "top": [0.0] * (count - 1) + [1.0], "concat": None}
        return named[self.layers] if isinstance(self.layers, str) else self.layers

    @property
    def _source(self) -> dict[str, Any]:
        return {"options": digest(self._sizes.model_dump()), "checkpoint": self._content}

    @property
    def identity(self) -> dict[str, Any]:
        return {**super().identity, **self._source}

    @property
    def random_twin(self) -> dict[str, Any] | None:
        return {"weights": "random", "checkpoint": None} if self._file else None

    @property
    def _weight_bytes(self) -> int:
        return 4 * sum(map(math.prod, weight_shapes(self._sizes).values()))

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        # A drive for each word, and four for each sentence of a chunk; both are capped.
        drives = len(set(chain.from_iterable(sentences))) + 4 * len(sentences)
        return min(16 * self._sizes.lstm.dim * drives, 5 * working_bytes(self._device))

    @cached_property
    def _model(self) -> LanguageModel:
        sizes, file = self._sizes, self._file
        weights = read_weights(file, sizes) if file else random_weights(sizes, self.seed)
        return self._model_with(weights)

    def _model_with(self, given: Mapping[str, Tensor]) -> LanguageModel:
        sizes, weights = self._sizes, {name: own.to(self._device) for name, own in given.items()}
        return LanguageModel(
            vectors=CharacterCNN(sizes.char_cnn, weights, self._source),
            options=sizes.lstm,
            mix=self._mix,
            max_tokens=self.max_tokens,
            device=str(self._device),
        )

    def _pickled_state(self) -> dict[str, Any]:
        """Once it has been used, with the weights, so that it needs no file."""
        weights = self._model.vectors.weights if "_model" in vars(self) else {}
        return {
            "options": self._sizes.model_dump(),
            "file": self._file and str(self._file),
            "content": self._content,
            "weights": {name: own.cpu() for name, own in weights.items()},
        }

    def _unpickle(self, content: dict[str, Any]) -> None:
        state = content["state"]
        self.__setstate__(content["arguments"] | {"_is_built": True})  # and no file is opened
        self._sizes, self._content = as_options(state["options"]), state["content"]
        self._file = state["file"] and Path(state["file"])
        if state["weights"]:
            vars(self).update(_model=self._model_with(state["weights"]), _rebuilt=())

    def _features(self, sentences: Sequence[Sentence], allocate: Allocate) -> Tensor:
        return next(self.embed_variants([self], sentences, allocate))

    def embed_variants(
        self, variants: Sequence["ELMo"], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        models = [replace(self._model, pooling=variant.pooling) for variant in variants]
        return self._model.embed_variants(models, sentences, allocate)


def _given_options(options: str | Path | dict[str, Any]) -> Options:
    return as_options(options) if isinstance(options, dict) else read_options(options)
