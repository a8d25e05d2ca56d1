"""A model behind an OpenAI-compatible `/v1/embeddings`, as vLLM, TEI and Ollama serve."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders import optional
from untrained.encoders.base import Allocate, Encoder, Sentences
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.encoders.trained.prompts import Prompts, departures, served_prompts
from untrained.errors import InputError, warn
from untrained.io.service import Service, ServiceError, base_url
from untrained.progress import progress
from untrained.raw_text import ROLES, role_of
from untrained.settings import Count, Natural
from untrained.text import Sentence, as_text

_NAMING = ("url", "model", "version", "dimensions")  # with the prompts, all that decides a vector
_WIDTHS: dict[tuple[str, str, int | None], int] = {}  # a plan makes an encoder for every cell


@dataclass(eq=False)
class Endpoint(CostlyEncoder):
    """h = the service's vector of prompt + text. A blank text is not sent, and gets zeros.

    A model of a well-known family, such as E5, gets its makers' prompts. A `prefix` replaces them
    all, and in a search `query_prompt` and `document_prompt` replace that.

    The key is read from the environment variable that `key_env` names. Without one, only the
    service that OPENAI_API_KEY is meant for gets a key. A text that the service refuses as too
    long is shortened by a tenth at a time, until it is accepted.
    """

    name = "endpoint"
    is_opaque = True

    url: str = ""
    model: str = ""
    _: KW_ONLY
    version: str | int | float | None = None  # of the model behind that name
    dimensions: Count | None = None  # for a service that can shorten its vectors
    prefix: str | None = None
    query_prompt: str | None = None
    document_prompt: str | None = None
    key_env: str | None = None
    batch_size: Count = 32  # TEI's default limit
    concurrency: Count = 4  # requests in flight
    retries: Natural = 12  # the waits add up to over a minute, the span of most rate limits

    def __post_init__(self) -> None:
        if not (self.url and self.model):
            raise InputError("encoder=endpoint needs encoder.url=URL and encoder.model=NAME.")
        self.url = base_url(str(self.url))
        super().__post_init__()
        if not find_spec("openai"):
            raise InputError(
                "encoder=endpoint needs an extra: pip install '.[endpoint]' in the checkout"
            )
        self._cut: list[np.ndarray] = []  # keys
        self._service = Service(**{own.name: getattr(self, own.name) for own in fields(Service)})

    @property
    def title(self) -> str:
        return self.model

    @property
    def identity(self) -> dict[str, Any]:
        given = self.settings | {"version": None if self.version is None else str(self.version)}
        identity = {name: given[name] for name in _NAMING if given[name] is not None}
        return identity | departures(self._prompts, {"": ""})

    @property
    def weight_types(self) -> set[torch.dtype]:
        return {torch.bfloat16}  # it does not say, and most servers compute in half precision

    def encode(self, sentences: Sentences) -> np.ndarray:
        """A float32 row for each sentence. Through the cache, since each text may be paid for.

        As with a hub model, a text that is too long gets the vector of its beginning.
        """
        given = self._as_sentences(sentences)
        (vectors,) = self.embed_variants([self], given, self._in_memory)
        if self.share_cut(given):  # also when their vectors came from the cache
            self._warn_of_cuts()
        return vectors.numpy()

    def embed_variants(
        self, variants: Sequence[Any], sentences: Sequence[Sentence], allocate: Allocate
    ) -> Iterator[Tensor]:
        with self._cache.turn() if self._cache else nullcontext():
            return iter([*super().embed_variants(variants, sentences, allocate)])

    def prompt_for(self, role: str) -> str:
        return self._prompts[role]

    @cached_property
    def _prompts(self) -> Prompts:
        if self.prefix is None:
            prompts = served_prompts(self.model)
        else:
            prompts = dict.fromkeys(ROLES, self.prefix if self.prefix.strip() else "")
        given = {"query": self.query_prompt, "document": self.document_prompt}
        return prompts | {role: prompt for role, prompt in given.items() if prompt is not None}

    def _pickled_state(self) -> dict[str, Any]:
        return {"prompts": self._prompts}  # a later release may know more families

    def _unpickle_state(self, state: Mapping[str, Any]) -> None:
        vars(self)["_prompts"] = state["prompts"]

    @property
    def _device(self) -> torch.device:
        return torch.device("cpu")  # the GPU may well be the server's

    @property
    def _known_as(self) -> tuple[str, str, int | None]:
        return self.url, self.model, self.dimensions

    @property
    def _width(self) -> int:
        """Only an answer shows it. If there has been none, one word of ours is sent."""
        if self._known_as not in _WIDTHS:
            self._note_width(len(self._service.first_answer("width")))
        return _WIDTHS[self._known_as]

    def _note_width(self, width: int) -> None:
        if self.dimensions not in (None, width):
            raise ServiceError(
                f"{self.url} ignores encoder.dimensions={self.dimensions}: it gives {width}."
            )
        earlier, _WIDTHS[self._known_as] = _WIDTHS.get(self._known_as, width), width
        if earlier != width:
            raise ServiceError(
                f"The model {self.model} at {self.url} has changed: its vectors had {earlier:,} "
                f"features, and now have {width:,}. Run this again."
            )

    def _parts(self, variants: Sequence[Any], sentences: Sequence[Sentence]) -> Iterator[Part]:
        texts = [self.prompt_for(role_of(one)) + as_text(one) for one in sentences]
        rows = [row for row, text in enumerate(texts) if text.strip()]  # OpenAI refuses the others
        sent = [texts[row].encode(errors="replace").decode() for row in rows]  # lone surrogates
        self._note_width(self._width)  # so that a wrong address fails at once, without retries
        with progress(f"Encoding with {self.title}", len(sent)) as advance:
            for places, vectors, is_cut in self._service.answers(sent):
                self._note_width(vectors.shape[1])
                own = [rows[place] for place in places]
                if is_cut:
                    self._note_cut(self._keys([sentences[row] for row in own]).values)
                yield own, [torch.from_numpy(vectors)] * len(variants)
                advance(len(places))

    def _warn_of_cuts(self) -> None:
        warn(f"{self.title} refuses some texts as too long, so their ends are cut off.")

    def _note_cut(self, keys: np.ndarray) -> None:
        """Beside the cached vectors too, since only a refusal shows that a text is too long."""
        self._warn_of_cuts()
        self._cut.append(keys)
        if cache := self._cache:
            cache.marks.add("cut", keys, np.empty((len(keys), 0), np.float32))

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        """Of texts that it has encoded. A service may also cut a text and not say so."""
        keys = self._keys(sentences)
        found = [one.rows for one in self._cache.marks.find(keys)] if self._cache else []
        cut = {row for rows in (*found, *map(keys.rows_of, self._cut)) for row in rows} - {-1}
        return len(cut) / int(keys.is_first.sum()) if cut else None


def endpoints_in(encoder: Encoder) -> list[Endpoint]:
    """Those that its texts are sent to."""
    return [one for one in optional.behind(encoder) if isinstance(one, Endpoint)]
