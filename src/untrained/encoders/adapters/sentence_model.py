"""A SentenceTransformer in memory, which is run as `HubEncoder` runs one from its files."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from untrained.encoders.trained import loading, pretrained, readers, suitability
from untrained.encoders.trained.prompts import FILE_NAMES, departures, names_of, prompts_of
from untrained.encoders.trained.readers import Reader
from untrained.io import snapshots
from untrained.raw_text import SEARCH_ROLES, by_role
from untrained.text import Sentence, as_text

_LIBRARY = "sentence_transformers."
_METHODS = {"encode", "encode_query", "encode_document"}
_SAFE_LENGTH = 512  # up to so many tokens, the library's 32 texts at a time need little memory
_SENTENCES_AT_ONCE = 32768


class SentenceModel:
    """It leaves the object as it is."""

    def __init__(self, model: Any) -> None:
        self._model = model
        # A subclass's own methods may add prompts, or choose routes.
        own = [kind for kind in type(model).__mro__ if not kind.__module__.startswith(_LIBRARY)]
        self.is_plain = not any(vars(kind).keys() & _METHODS for kind in own)
        transformers = [module.auto_model for module in loading.readers_in(model)]
        for transformer in transformers:
            _check(transformer)
        origins = [one.name_or_path for one in transformers] + [model.model_card_data.base_model]
        names = [name for origin in filter(None, origins) for name in names_of(str(origin))]
        self._default = model.prompts.get(model.default_prompt_name) or ""
        self._prompts = prompts_of(model.prompts, self._default, names if self.is_plain else [])
        self._routes = readers.routes_of(model)
        with loading.quietly():
            self._readers = {
                role: readers.reader_of(model, self._routes.get(role))
                for role in ("", *SEARCH_ROLES)
            }

    def _route(self, role: str) -> str | None:
        return self._routes.get(role if role in SEARCH_ROLES else "")

    def _reader(self, role: str) -> Reader | None:
        return self._readers[role if role in SEARCH_ROLES else ""]

    def _tokeniser(self, role: str) -> Any:
        return readers.first_module(self._model, self._route(role))[1].tokenizer

    def prompt_for(self, role: str) -> str:
        return f"{self._prompts[role]}\0{self._route(role) or ''}"

    @property
    def departures(self) -> dict[str, str]:
        """The prompts that the object's own methods would not give."""
        saved = self._model.prompts
        usual = {role: saved.get(role, self._default) or "" for role in SEARCH_ROLES}
        return departures(self._prompts, usual | {"": self._default}) if self.is_plain else {}

    def encode(self, texts: list[str], role: str) -> Tensor:
        prompt, reader = self._prompts[role], self._reader(role)
        options = {"show_progress_bar": False, "convert_to_tensor": True}
        options |= pretrained.task(self._route(role))
        options |= {"prompt": prompt} if prompt or self._default else {}  # type: ignore[dict-item]
        if reader is None or reader.limit <= _SAFE_LENGTH:
            return self._model.encode(texts, **options)
        alike, lengths = defaultdict(list), reader.lengths(self._tokeniser(role), texts)
        for row, length in enumerate(lengths):
            alike[min(reader.limit, 2 ** length.bit_length())].append(row)
        weight, found = next(self._model.parameters()), dict[int, Tensor]()
        device = weight.device if weight.is_cuda else torch.device("cpu")
        for length, rows in alike.items():
            size = reader.rows_at_once(length, weight.dtype, device)
            vectors = self._model.encode([texts[row] for row in rows], batch_size=size, **options)
            found.update(zip(rows, vectors, strict=True))
        return torch.stack([found[row] for row in range(len(texts))])

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        if not (sentences and any(self._readers.values())):
            return None
        count = 0
        for role, places in by_role(sentences, _SENTENCES_AT_ONCE):
            if reader := self._reader(role):
                prompt = self._prompts[role]
                texts = [prompt + readers.readable(as_text(sentences[at])) for at in places]
                count += reader.count_cut(lambda role=role: self._tokeniser(role), texts)  # type: ignore[misc]
        return count / len(sentences)

    def saved_under(self, folder: Path) -> Path:
        """So that jobs anywhere can read its table and architecture."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch, loading.quietly():
            draft = Path(scratch, "model")
            self._model.save(str(draft), create_model_card=False)
            if self.departures:  # the copy has lost the name that they follow from
                self._write_prompts(draft / "config_sentence_transformers.json")
            saved = folder / snapshots.content_of(draft) / "model"
            if not saved.exists():
                saved.parent.mkdir(0o700, exist_ok=True)  # a store may be shared
                shutil.move(draft, saved)
        return saved

    def _write_prompts(self, path: Path) -> None:
        prompts = {FILE_NAMES.get(role, "default"): own for role, own in self._prompts.items()}
        settings = {"prompts": prompts, "default_prompt_name": "default"}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | settings))


def _check(transformer: Any) -> None:
    if not type(transformer).__module__.startswith("transformers."):
        return  # its own code, which the user has chosen to trust
    name, config = str(transformer.name_or_path), transformer.config.to_dict()
    suitability.check_code(name, config)
    suitability.check_attention(name, config)
    remedy = f"use HubEncoder({name!r}, pooling='mean')"
    suitability.check_kind(name, suitability.kind_of(name, config), remedy)
