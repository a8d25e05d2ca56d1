"""Any sentence-transformers or Transformers model, trained or re-initialised."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from untrained import defaults
from untrained.encoders.base import Allocate
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.encoders.pooling import Pooling, pool
from untrained.encoders.trained import fitting, loading, pretrained, suitability
from untrained.encoders.trained.base import TrainedEncoder
from untrained.encoders.trained.feeding import Feed
from untrained.encoders.trained.prompts import departures, names_of
from untrained.encoders.trained.readers import Reader
from untrained.errors import InputError, UntrainedError
from untrained.io.snapshots import Snapshot, find_snapshot, tokeniser_folder
from untrained.progress import progress, say
from untrained.raw_text import Role
from untrained.settings import Count
from untrained.text import Sentence
from untrained.vectors.sources import HubVectors


@dataclass(eq=False)
class HubEncoder(TrainedEncoder, CostlyEncoder):
    """h = model(prompt + text)[:truncate], for a name on the Hugging Face hub or a folder.

    The prompt is its makers', for the text's role. A `prefix` replaces them all, and in a search
    `query_prompt` and `document_prompt` replace that. A text is cut at `max_length` tokens, by
    default the model's own limit.

    With `pooling`, `first_token` or `layer`, h = pool(that layer's states, special tokens
    included): by default the mean, of the last layer. Layer 0 is the embeddings. That default
    also holds for a causal or chat model that has no pooling of its own.
    """

    name = "hub"
    libraries = pretrained.LIBRARIES
    _cheap = ("pooling", "layer", "prompt", "truncate", "similarity")

    model: str = defaults.HUB_MODEL
    _: KW_ONLY
    revision: str | None = None
    pooling: Pooling | None = None
    first_token: bool = False  # the [CLS] state
    layer: int | None = None
    prefix: str = ""
    keep_word_embeddings: bool = False  # for weights="random"
    query_prompt: str | None = None
    document_prompt: str | None = None
    truncate: Count | None = None  # keeps so many features, as of a Matryoshka model
    max_length: Count | None = None
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"

    def __post_init__(self) -> None:
        self.model = str(self.model) if isinstance(self.model, PathLike) else self.model
        super().__post_init__()
        pretrained.require_extra()
        if self.first_token and self.pooling:
            raise InputError(f"Choose either first_token or pooling={self.pooling}.")

    def __getstate__(self) -> dict[str, Any]:
        """Without the weights: Transformers' hooks on them cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def _pickled_state(self) -> dict[str, Any] | None:
        """Which files it has read, and how: a name may come to stand for others."""
        if "_snapshot" not in vars(self):
            return None
        folder, model, revision = self._snapshot
        readers = {role: own and tuple(own) for role, own in self._sizes.readers.items()}
        about = {
            "sizes": self._sizes._asdict() | {"readers": readers},
            "prompts": self._makers_prompts,
        }
        return about | {"folder": str(folder), "model": model, "revision": revision}

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        snapshot = Snapshot(Path(state["folder"]), state["model"], state["revision"])
        if not snapshot.folder.exists():  # as on another machine
            commit = snapshot.revision if snapshot.revision == snapshot.folder.name else None
            with loading.opening(self.model):
                snapshot = snapshot._replace(folder=find_snapshot(self.model, commit).folder)
        sizes = pretrained.Sizes(**state["sizes"])
        vars(self).update(_snapshot=snapshot, _sizes=sizes, _makers_prompts=state["prompts"])

    # What it is.

    @cached_property
    def _snapshot(self) -> Snapshot:
        with loading.opening(self.model):
            return find_snapshot(self.model, self.revision)

    @cached_property
    def _sizes(self) -> pretrained.Sizes:
        with loading.opening(self.model):
            suitability.check_files(self._snapshot, self._sets_pooling)
        sizes = pretrained.sizes_of(self._snapshot)
        layers = len(sizes.layer_widths)
        if not layers and (self._sets_pooling or self.weights == "random"):
            raise InputError(
                f"The model {self.model!r} is not one Transformer, so it can be used only as it "
                "is: leave out pooling, first_token, layer and weights."
            )
        if self.layer is not None and not -layers <= self.layer < layers:
            raise InputError(f"layer={self.layer}, but {self.model!r} has 0 to {layers - 1}.")
        if self.max_length:
            self._check_length(self.max_length, sizes.every_reader)
        return sizes

    def _check_length(self, length: int, readers: Sequence[Reader]) -> None:
        if not readers:
            raise InputError(f"The model {self.model!r} is no Transformer: leave out max_length.")
        for reader in readers:
            most = max(reader.positions, reader.limit)
            if not reader.added < length <= most:
                raise InputError(
                    f"max_length={length}, but {self.model!r} reads {reader.added + 1} to "
                    f"{most:,} tokens."
                )

    @property
    def _sets_pooling(self) -> bool:
        return self.pooling is not None or self.layer is not None or self.first_token

    @property
    def _has_own_pooling(self) -> bool:
        return self._sizes.has_pooling and not self._sets_pooling

    @property
    def _layer(self) -> int:
        return (-1 if self.layer is None else self.layer) % self.layer_count

    @property
    def _whole_width(self) -> int:
        return self._sizes.width if self._has_own_pooling else self._sizes.layer_widths[self._layer]

    @property
    def _width(self) -> int:
        if (self.truncate or 0) > (whole := self._whole_width):
            raise InputError(f"truncate={self.truncate}, but {self.model!r} has {whole} features.")
        return self.truncate or whole

    @property
    def _dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype)

    @property
    def weight_types(self) -> set[torch.dtype]:
        return {self._dtype}

    @property
    def similarity_fn_name(self) -> str | None:  # type: ignore[override]
        return self._sizes.similarity if self._has_own_pooling else None

    @property
    def uses_dot_product(self) -> bool:  # type: ignore[override]
        return self._has_own_pooling and self._sizes.uses_dot_product

    @property
    def identity(self) -> dict[str, Any]:
        snapshot, sizes = self._snapshot, self._sizes
        identity: dict[str, Any] = {"model": snapshot.model, "revision": snapshot.revision}
        identity["weights"] = self.weights
        if self.weights == "random":
            identity["keep_word_embeddings"] = self.keep_word_embeddings
        if not self._has_own_pooling:
            identity["pooling"] = "first" if self.first_token else self.pooling or "mean"
            identity["layer"] = self._layer
        # Results that were stored without the following keys had none of what these say.
        if sizes.prompt and self._has_own_pooling == bool(self.prefix):
            identity["prompt"] = "" if self.prefix else sizes.prompt
        if not self.prefix:
            identity |= departures(self._makers_prompts, sizes.usual_prompts)
        identity |= {f"{role}_prompt": prompt for role, prompt in self._given_prompts.items()}
        limits = {reader.limit for reader in sizes.every_reader}
        later = {
            "prefix": self.prefix,
            "chat_template": sizes.uses_chat_template,
            "routes": bool(sizes.routes),
            "similarity": self.similarity_fn_name != "cosine" and self.similarity_fn_name,
            "truncate": self._width < self._whole_width and self.truncate,
            "max_length": limits != {self.max_length} and self.max_length,
            "dtype": self.dtype != "float32" and self.dtype,
        }
        return identity | {key: value for key, value in later.items() if value}

    @property
    def title(self) -> str:
        model = self._snapshot.model
        return f"{model} with random weights" if self.weights == "random" else model

    @property
    def layer_count(self) -> int:
        return len(self._sizes.layer_widths)

    @property
    def embedding_table(self) -> dict[str, Any] | None:
        return table_of(self.model, self.revision)

    @property
    def random_twin(self) -> dict[str, Any] | None:
        return {"weights": "random"} if self.weights == "trained" and self.layer_count else None

    # What it reads.

    @cached_property
    def _makers_prompts(self) -> dict[str, str]:
        return self._sizes.prompts(names_of(self.model))

    @property
    def _given_prompts(self) -> dict[str, str]:
        given = {"query": self.query_prompt, "document": self.document_prompt}
        return {role: prompt for role, prompt in given.items() if prompt is not None}

    @property
    def _feed(self) -> Feed:
        prompts = ({} if self.prefix else self._makers_prompts) | self._given_prompts
        return Feed(self._sizes, prompts, self.prefix, self.max_length, self._tokeniser)

    def prompt_for(self, role: Role) -> str:
        feed = self._feed
        return "\0".join([*feed.prompt_and_prefix(role), feed.route(role) or ""]).rstrip("\0")

    def _tokeniser(self, reader: Reader) -> Any:
        if "_model" in vars(self):
            first = self._model[0]
            return (first.sub_modules[reader.route][0] if reader.route else first).tokenizer
        folder = tokeniser_folder(self._snapshot.folder, reader.route)
        return loading.tokeniser_of(self._snapshot, folder)

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        return self._feed.share_cut(sentences)

    # Its memory.

    @property
    def _weight_bytes(self) -> int:
        return self._sizes.weight_bytes * self._dtype.itemsize // 4

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        return self._need(sentences).working_bytes(self._dtype)

    def _need(self, sentences: Sequence[Sentence]) -> fitting.Need:
        weights, longest = self._sizes.weight_bytes // 4, self._feed.longest(sentences)
        return fitting.Need(weights, longest, self._device, not self._has_own_pooling)

    def check_room(self, sentences: Sequence[Sentence], room: float) -> None:
        self._need(sentences).check(self.title, self._dtype, room)

    def release(self) -> None:
        """The weights wait in the host's memory, and are not read again."""
        if "_model" in vars(self):
            loading.move(self._model, torch.device("cpu"))

    # Encoding.

    @cached_property
    def _model(self) -> Any:
        self._sizes  # noqa: B018  first, since it opens the model as its files have it
        model = loading.trained(self._snapshot, self._dtype)
        if self.weights == "trained":
            return model
        return loading.reinitialised(model, self._dtype, self.seed, self.keep_word_embeddings)

    @property
    def _whole(self) -> "HubEncoder":
        """Without `truncate`. The cache keeps these vectors, which serve every length."""
        self._sizes  # noqa: B018  first, so that the copy need not read its files again
        whole = copy(self)
        vars(whole)["truncate"] = None
        return whole

    @property
    def _cache_name(self) -> str | None:
        return self._whole._cache_name if self.truncate else super()._cache_name

    def embed_variants(
        self, variants: Sequence[Any], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        keys = [repr(variant._whole.identity) for variant in variants]
        wholes = {key: variant._whole for key, variant in zip(keys, variants, strict=True)}
        passes = super().embed_variants([*wholes.values()], sentences, allocate)
        held: dict[str, Tensor] = {}
        for place, (key, variant) in enumerate(zip(keys, variants, strict=True)):
            features = held.pop(key) if key in held else next(passes)
            if key in keys[place + 1 :]:
                held[key] = features
            if (width := variant.width) < features.shape[1]:
                features = allocate(len(features), width).copy_(features[:, :width])
            yield features
            del features  # so that their memory is free for the next

    def _parts(
        self, variants: Sequence["HubEncoder"], sentences: Sequence[Sentence]
    ) -> Iterator[Part]:
        widths = [variant._width for variant in variants]
        readouts = [None if variant._has_own_pooling else variant._pool for variant in variants]
        model, width, feed = self._model, self._sizes.width, self._feed
        try:
            with (
                progress(f"Encoding with {self.title}", len(sentences)) as advance,
                loading.quietly(),
            ):
                for role, rows, texts in feed.batches(sentences, self._dtype, self._device):
                    how = feed.prompt_and_prefix(role)[0], feed.route(role), self.max_length
                    with loading.in_use:
                        loading.move(model, self._device)
                        found = pretrained.read_out(model, texts, *how, width, readouts)
                    yield rows, [own[:, :kept] for own, kept in zip(found, widths, strict=True)]
                    advance(len(rows))
        except torch.OutOfMemoryError:
            self.release()
            need = self._need(sentences)._replace(keeps_layers=any(readouts))
            need.check(self.title, self._dtype, torch.cuda.mem_get_info(self._device)[1])
            raise UntrainedError(
                f"{self.title} ran out of memory on {self._device}. Free the GPU of other "
                "programs, or set encoder.dtype=bfloat16 or a lower encoder.max_length."
            ) from None

    def _pool(self, layers: Sequence[Tensor]) -> Tensor:
        states = layers[self._layer].float()
        if self.first_token:
            return states[:, 0]
        lengths = torch.full((len(states),), states.shape[1], device=states.device)
        pooling = self.pooling or "mean"
        return pool(states.unbind(1), lengths, [pooling])[pooling]


def table_of(model: str, revision: str | None) -> dict[str, Any] | None:
    """The settings of `vectors=hub` for a model's own word pieces, if they can be read."""
    try:
        HubVectors(model, revision).open()
    except InputError as error:
        say(f"No baseline reads the encoder's own word vectors. {error}")
        return None
    return {"model": model, "revision": revision}
