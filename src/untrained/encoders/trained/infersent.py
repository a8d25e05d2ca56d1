"""InferSent: a bidirectional LSTM trained on natural language inference."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from torch import Tensor

from untrained.encoders.base import BatchOrder
from untrained.encoders.random.randlstm import LSTMEncoder
from untrained.encoders.random.recurrent import Weights
from untrained.encoders.trained.base import TrainedEncoder
from untrained.encoders.trained.infersent_files import (
    SUFFIXES,
    Checkpoint,
    lstm_shapes,
    read_checkpoint,
)
from untrained.encoders.trained.weight_files import read_published
from untrained.encoders.words import WordNumbers
from untrained.errors import InputError
from untrained.initialisers import generator_for, uniform
from untrained.text import Sentence
from untrained.vectors.base import content_of
from untrained.vectors.published import PUBLICATIONS


class _Version(NamedTuple):
    start: str
    end: str
    pool_padding: BatchOrder | None
    vectors: str | None  # those of its published checkpoint, if it has one


_VERSIONS: dict[int | None, _Version] = {
    1: _Version("<s>", "</s>", "sorted", "glove"),
    2: _Version("<p>", "</p>", None, "fasttext"),
    3: _Version("<s>", "</s>", None, None),
}


def published_checkpoint(version: int | None) -> Checkpoint:
    return read_published(f"infersent{version}", f"InferSent {version}", read_checkpoint)


@dataclass(eq=False, kw_only=True)
class InferSent(TrainedEncoder, LSTMEncoder):
    """h = pool(BiLSTM(e_start, e_1, ..., e_n, e_end)), without the words that have no vector.

    version 1   published; GloVe; its max takes in padding, unless `pool_padding=None`
    version 2   published; fastText
    version 3   a `checkpoint` that `untrained train` wrote

    Without a `checkpoint`, the published one is downloaded. `weights="random"` gives the start of
    a training with this `dim` and `seed`; a checkpoint has a `dim` of its own.
    """

    name = "infersent"

    version: Literal[1, 2, 3] | None = None  # 3 with a checkpoint or random weights, else 1
    checkpoint: str | Path | None = None
    # "auto" is "sorted" for version 1. None leaves padding out of the max.
    pool_padding: BatchOrder | Literal["auto"] | None = "auto"  # type: ignore[assignment]
    check_vectors: bool = True  # false allows other word vectors than its own, such as an excerpt

    _trained = cast("Checkpoint | None", None)  # not annotated, so that it is no setting

    def __post_init__(self) -> None:
        if follows_version := self.pool_padding == "auto":
            self.pool_padding = None
        super().__post_init__()
        if self.weights == "random" and self.checkpoint:
            raise InputError("weights=random takes no checkpoint: its width is set by dim.")
        settle = vars(self).update  # settings that follow from others; assignment is closed by now
        settle(version=self.version or (3 if self.checkpoint or self.weights == "random" else 1))
        if follows_version and self.pooling == "max":
            settle(pool_padding=_VERSIONS[self.version or 1].pool_padding)
        if self.weights == "trained":
            self._trained = self._trained or self._read()
        if self._trained:
            settle(dim=2 * self._trained.units)
            self._check_vectors(self._trained)

    def _read(self) -> Checkpoint:
        is_published = _VERSIONS[self.version].vectors is not None
        if not self.checkpoint:
            if not is_published:
                raise InputError(
                    "InferSent 3 is not published. Make it with `untrained train`, "
                    "and name the file as its checkpoint."
                )
            return published_checkpoint(self.version)
        trained = read_checkpoint(self.checkpoint)
        if is_published and trained.vectors is not None:
            raise InputError(f"{self.checkpoint} is from `untrained train`: set version=3.")
        if not is_published and trained.vectors is None:
            raise InputError(f"{self.checkpoint} does not say its version: set version=1 or 2.")
        return trained

    def _check_vectors(self, trained: Checkpoint) -> None:
        if name := _VERSIONS[self.version].vectors:
            own = f"vectors={name}"
            # Their content's hash is not known, so they are recognised by their size. Nothing is
            # known of the vectors of a checkpoint that has another width than the published one.
            published = PUBLICATIONS[name]
            same = published.is_whole(self.vectors) or trained.input_width != published.dim
        else:
            own = f"the word vectors {trained.vectors}"
            same = content_of(trained.vectors or {}) == content_of(self.vectors.identity)
        if trained.input_width != self.vectors.dim:
            raise InputError(
                f"InferSent {self.version} needs word vectors of width {trained.input_width}, "
                f"not {self.vectors.dim}. Use {own}."
            )
        if self.check_vectors and not same:
            raise InputError(
                f"InferSent {self.version} was trained with {own}, but is given others. Use "
                "those; or, if these share their rows, set encoder.check_vectors=false."
            )

    @property
    def random_twin(self) -> dict[str, Any] | None:
        twin = {"weights": "random", "checkpoint": None, "pool_padding": None}
        return twin if self._trained else None

    @property
    def identity(self) -> dict[str, Any]:
        settings = {key: own for key, own in super().identity.items() if key != "check_vectors"}
        return {**settings, "checkpoint": self._trained and self._trained.content}

    @cached_property
    def lstm_weights(self) -> dict[str, Tensor]:
        """The state dict of a torch.nn.LSTM. Random ones follow its default, U(±1/sqrt(units))."""
        if self._trained:
            return self._trained.tensors
        units = self.dim // 2
        bound = 1 / math.sqrt(units)
        return {
            name: uniform(shape, bound, generator_for(self.seed, f"infersent/{name}"))
            for name, shape in lstm_shapes(units, self.vectors.dim).items()
        }

    def _pickled_state(self) -> dict[str, Any]:
        """With the weights, so that it needs no checkpoint."""
        if self._trained:
            return {"checkpoint": vars(self._trained)}
        return {"weights": self.lstm_weights} if "lstm_weights" in vars(self) else {}

    def _unpickle(self, content: dict[str, Any]) -> None:
        if checkpoint := content["state"].get("checkpoint"):
            self._trained = Checkpoint(**checkpoint)
        super()._unpickle(content)

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        if "weights" in state:
            vars(self)["lstm_weights"] = state["weights"]

    def _draw(self, direction: str) -> Weights:
        tensors, end = self.lstm_weights, SUFFIXES[direction]
        bias = tensors[f"bias_ih{end}"] + tensors[f"bias_hh{end}"]
        return Weights(tensors[f"weight_ih{end}"], tensors[f"weight_hh{end}"], bias)

    def word_numbers(self, sentences: Sequence[Sentence]) -> tuple[Tensor, list[WordNumbers]]:
        version = _VERSIONS[self.version]
        # The markers are numbered apart, so that `max_tokens` neither counts nor cuts them.
        words, (start, end, *numbered) = super().word_numbers(
            [(version.start,), (version.end,), *sentences]
        )
        return words, [tuple(filter(None, start + numbers + end)) or (0,) for numbers in numbered]
