"""Any sentence-transformers or Transformers model, trained or re-initialised."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from untrained import defaults
from untrained.encoders.batches import batches_of_one_length
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.encoders.pooling import Pooling, pool
from untrained.encoders.trained import pretrained
from untrained.encoders.trained.base import TrainedEncoder
from untrained.errors import InputError, UntrainedError, describe, warn
from untrained.io.snapshots import Snapshot, find_snapshot
from untrained.progress import progress
from untrained.raw_text import Role, by_role
from untrained.text import Sentence, as_text
from untrained.vectors.sources import HubVectors

_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 16384}
_SENTENCES_AT_ONCE = 32768  # bounds the tokeniser's output


@dataclass(eq=False)
class HubEncoder(TrainedEncoder, CostlyEncoder):
    """h = model(prefix + text), for a name on the Hugging Face hub or a folder.

    With `pooling`, `first_token` or `layer`, h = pool(that layer's states, special tokens
    included): by default the mean, of the last layer. Layer 0 is the embeddings. That default
    also holds for a causal or chat model that has no pooling of its own. A `prefix` replaces the
    model's default prompt. A text is cut at the model's own limit.

    In a search, `query_prompt` and `document_prompt` go before the texts; by default the `prefix`
    if there is one, or else the model's own prompts for queries and documents.
    """

    name = "hub"
    libraries = pretrained.LIBRARIES
    _cheap = ("pooling", "layer", "prompt")
    _rebuilt = ("_model",)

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

    def __post_init__(self) -> None:
        self.model = str(self.model) if isinstance(self.model, PathLike) else self.model
        super().__post_init__()
        pretrained.require_extra()
        if self.first_token and self.pooling:
            raise InputError(f"Choose either first_token or pooling={self.pooling}.")

    @cached_property
    def _snapshot(self) -> Snapshot:
        with pretrained.opening(self.model):
            return find_snapshot(self.model, self.revision)

    @property
    def _sets_pooling(self) -> bool:
        return self.pooling is not None or self.layer is not None or self.first_token

    @property
    def _has_own_pooling(self) -> bool:
        return self._sizes.has_pooling and not self._sets_pooling

    @property
    def _prompt(self) -> str:
        return "" if self.prefix else self._sizes.prompt

    @property
    def _given_prompts(self) -> dict[str, str]:
        given = {"query": self.query_prompt, "document": self.document_prompt}
        return {role: prompt for role, prompt in given.items() if prompt is not None}

    def _prompt_and_prefix(self, role: str) -> tuple[str, str]:
        """A model may leave a prompt out of its pooling, but a prefix is part of the text."""
        prompts = ({} if self.prefix else self._sizes.search_prompts) | self._given_prompts
        return (prompts[role], "") if role in prompts else (self._prompt, self.prefix)

    def prompt_for(self, role: Role) -> str:
        prompt, prefix = self._prompt_and_prefix(role)
        return f"{prompt}\0{prefix}" if prefix else prompt

    @property
    def uses_dot_product(self) -> bool:  # type: ignore[override]
        return self._has_own_pooling and self._sizes.uses_dot_product

    @cached_property
    def _sizes(self) -> pretrained.Sizes:
        sizes = pretrained.sizes_of(self._snapshot)
        layers = len(sizes.layer_widths)
        if not layers and (self._sets_pooling or self.weights == "random"):
            raise InputError(
                f"The model {self.model!r} is no Transformer, so it can be used only as it is: "
                "leave out pooling, first_token, layer and weights."
            )
        if self.layer is not None and not -layers <= self.layer < layers:
            raise InputError(f"layer={self.layer}, but {self.model!r} has 0 to {layers - 1}.")
        return sizes

    @property
    def _layer(self) -> int:
        return (-1 if self.layer is None else self.layer) % self.layer_count

    @property
    def _width(self) -> int:
        return self._sizes.width if self._has_own_pooling else self._sizes.layer_widths[self._layer]

    @property
    def identity(self) -> dict[str, Any]:
        snapshot = self._snapshot
        identity: dict[str, Any] = {"model": snapshot.model, "revision": snapshot.revision}
        identity["weights"] = self.weights
        if self.weights == "random":
            identity["keep_word_embeddings"] = self.keep_word_embeddings
        if not self._has_own_pooling:
            identity["pooling"] = "first" if self.first_token else self.pooling or "mean"
            identity["layer"] = self._layer
        # Results that were stored without these keys had another prompt, or perhaps no template.
        if self._sizes.prompt and self._has_own_pooling == bool(self.prefix):
            identity["prompt"] = self._prompt
        if self._sizes.uses_chat_template:
            identity["chat_template"] = True
        identity |= {f"{role}_prompt": prompt for role, prompt in self._given_prompts.items()}
        return identity | ({"prefix": self.prefix} if self.prefix else {})

    @property
    def title(self) -> str:
        model = self._snapshot.model
        return f"{model} with random weights" if self.weights == "random" else model

    @property
    def layer_count(self) -> int:
        return len(self._sizes.layer_widths)

    @property
    def embedding_table(self) -> dict[str, Any] | None:
        try:
            HubVectors(self.model, self.revision).open()
        except InputError as error:
            warn(f"The baselines cannot use the encoder's own word vectors. {error}")
            return None
        return {"model": self.model, "revision": self.revision}

    @property
    def random_twin(self) -> dict[str, Any] | None:
        return {"weights": "random"} if self.weights == "trained" and self.layer_count else None

    @property
    def _weight_bytes(self) -> int:
        return self._sizes.weight_bytes

    @cached_property
    def _model(self) -> Any:
        model = pretrained.load(self._snapshot)
        if self.weights == "random":
            pretrained.reinitialise(model, self.seed, self.keep_word_embeddings)
        return pretrained.make_ready(model, self._device)

    def _working_bytes(self, sentences: Sequence[Sentence]) -> int:
        # Every layer's states of one batch, and about as much as 16 more within a layer.
        widths = self._sizes.layer_widths or [self._sizes.width]
        return 4 * _TOKENS_AT_ONCE[self._device.type] * (sum(widths) + 16 * max(widths))

    def _parts(
        self, variants: Sequence["HubEncoder"], sentences: Sequence[Sentence]
    ) -> Iterator[Part]:
        widths = [variant._width for variant in variants]
        readouts = [None if variant._has_own_pooling else variant._pool for variant in variants]
        with (
            progress(f"Encoding with {self.title}", len(sentences)) as advance,
            pretrained.quietly(),
        ):
            for rows, prompt, texts in self._batches(sentences):
                joined = pretrained.read_out(
                    self._model, texts, prompt, self._sizes.width, readouts
                )
                yield rows, joined.split(widths, dim=1)
                advance(len(rows))

    def _batches(self, sentences: Sequence[Sentence]) -> Iterator[tuple[list[int], str, list[str]]]:
        """Rows, their prompt and texts. A text without a token is left out, and so stays zero."""
        for role, places in by_role(sentences, _SENTENCES_AT_ONCE):
            prompt, prefix = self._prompt_and_prefix(role)
            texts = [_readable(prefix + as_text(sentences[place])) for place in places]
            lengths = self._lengths([prompt + text for text in texts])
            for rows in batches_of_one_length(lengths, _TOKENS_AT_ONCE[self._device.type]):
                if lengths[rows[0]]:
                    yield [places[row] for row in rows], prompt, [texts[row] for row in rows]

    def _lengths(self, texts: list[str]) -> list[int]:
        if not self._sizes.layer_widths:
            return [len(text.split()) for text in texts]
        return [len(pieces) for pieces in pretrained.tokenised(self._model, texts)["input_ids"]]

    def _pool(self, layers: Sequence[Tensor]) -> Tensor:
        states = layers[self._layer]
        if self.first_token:
            return states[:, 0]
        lengths = torch.full((len(states),), states.shape[1], device=states.device)
        pooling = self.pooling or "mean"
        return pool(states.unbind(1), lengths, [pooling])[pooling]


def _readable(text: str) -> str:
    return text.strip().encode(errors="replace").decode()  # the tokenisers refuse lone surrogates


def saved_copy(model: Any, folder: Path) -> HubEncoder | None:
    """Saves a SentenceTransformer, so that jobs anywhere can read its table and architecture."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch, pretrained.quietly():
            draft = Path(scratch, "model")
            model.save(str(draft), create_model_card=False)
            saved = folder / HubEncoder(str(draft))._snapshot.revision / "model"
            if not saved.exists():
                saved.parent.mkdir(exist_ok=True)
                shutil.move(draft, saved)
    except (UntrainedError, OSError) as error:
        warn(f"The baselines cannot use the encoder's table and architecture. {describe(error)}")
        return None
    return HubEncoder(str(saved))
