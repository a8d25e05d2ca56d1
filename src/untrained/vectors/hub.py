"""Word vectors from the input embedding table of a model on the Hugging Face hub."""

import hashlib
import json
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy.sparse import csr_matrix
from tokenizers import Tokenizer

from untrained.errors import InputError
from untrained.io.files import digest
from untrained.io.snapshots import ROUTES, Find, find_files, opening
from untrained.pickling import PickledByName
from untrained.vectors.base import WordVectors

# How BERT and its kin, GPT-2, T5, Llama, ModernBERT and GPT-NeoX name the table.
_TABLES = ("word_embeddings", "wte", "shared", "embed_tokens", "tok_embeddings", "embed_in")
_STATIC_TABLES = ("embedding.weight", "embeddings")  # of sentence-transformers, and of model2vec
_BLANK_PIECE = "▁"  # SentencePiece puts it before a word that it does not know
_MOST_REMEMBERED = 300_000  # words


class TableVectors(WordVectors, PickledByName):
    """A word is the mean or the sum of its word pieces. One with no known piece is unknown."""

    def __init__(
        self, name: str, tokeniser: bytes, table: np.ndarray, std: float | None, sums: bool = False
    ) -> None:
        description = json.loads(tokeniser)
        self.dim = table.shape[1]
        self._tokeniser = Tokenizer.from_buffer(tokeniser)
        self._tokeniser.no_padding()
        self._tokeniser.no_truncation()
        # Byte-level tokenisers take a word without a space before it for the end of another.
        self._prefix = " " if "ByteLevel" in json.dumps(description["pre_tokenizer"]) else ""
        pieces = description["model"]
        unknown_piece = self._tokeniser.token_to_id(pieces.get("unk_token") or "")
        self._unknown = pieces.get("unk_id", unknown_piece)
        self._blank = self._tokeniser.token_to_id(_BLANK_PIECE)

        deviation = float(table.std(dtype=np.float64))
        if not deviation > 0 or self._tokeniser.get_vocab_size() > len(table):
            raise InputError(f"The table of {name} is blank, not finite, or lacks word pieces.")
        self._table = table
        self._scale = np.float32(1 if std is None else std / deviation)
        content = digest([description, hashlib.sha256(table.data).hexdigest()])
        self._identity = {"model": name, "content": content, "dim": self.dim, "std": std}
        self._identity |= {"pieces": "sum"} if sums else {}  # so that earlier ids stay

    @property
    def identity(self) -> dict[str, Any]:
        return dict(self._identity)

    def _pickled(self) -> dict[str, Any]:
        content = {"tokeniser": self._tokeniser.to_str().encode(), "table": self._table}
        return content | {"identity": self._identity, "source": self.source}

    def _unpickle(self, content: dict[str, Any]) -> None:
        identity = content["identity"]
        given = identity["model"], content["tokeniser"], content["table"], identity["std"]
        TableVectors.__init__(self, *given)
        self._identity, self.source = identity, content["source"]

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        if len(self._split) > _MOST_REMEMBERED:
            self._split.clear()
        each = [*map(self._pieces_of, words)]
        counts, pieces = np.array([*map(len, each)], int), np.fromiter(chain(*each), int)
        parts = np.ones(len(pieces), np.float32), pieces, np.append(0, counts.cumsum())
        matrix = csr_matrix(parts, (len(words), len(self._table))) @ self._table
        if "pieces" not in self._identity:
            matrix /= np.maximum(counts, 1).astype(np.float32)[:, None]
        return matrix * self._scale, counts > 0

    @cached_property
    def _split(self) -> dict[str, tuple[int, ...]]:
        """The pieces of the words so far, since each of a task's encoders asks for them again."""
        return {}

    def _pieces_of(self, word: str) -> tuple[int, ...]:
        if (pieces := self._split.get(word)) is None:
            text = self._prefix + word.encode(errors="replace").decode()
            encoding = self._tokeniser.encode(text, add_special_tokens=False)
            pieces = tuple(piece for piece in encoding.ids if piece != self._unknown)
            if not word.strip() or all(piece == self._blank for piece in pieces):
                pieces = ()
            self._split[word] = pieces
        return pieces


def open_hub_vectors(
    model: str, revision: str | None, std: float | None, sums: bool
) -> TableVectors:
    """Opens a model by its name on the hub, or from a folder."""
    with opening(model, "vectors"):
        name, (tokeniser, weights) = find_files(model, revision, partial(_model_files, model))
        return TableVectors(name, tokeniser.read_bytes(), _read_table(model, weights), std, sums)


def _model_files(model: str, find: Find) -> tuple[Path, Path]:
    """The tokeniser, and the one file of weights that holds the table."""
    tokeniser = find("tokenizer.json")
    if tokeniser is None and (listing := find("modules.json")):
        # sentence-transformers may keep its first module in a subfolder.
        subfolder = Path(json.loads(listing.read_bytes())[0]["path"]).name
        if subfolder:
            return _model_files(model, lambda name: find(f"{subfolder}/{name}"))
    if tokeniser is None and (router := find(ROUTES)):
        routes = json.loads(router.read_bytes())["structure"]
        subfolder = Path(routes.get("document", next(iter(routes.values())))[0]).name
        return _model_files(model, lambda name: find(f"{subfolder}/{name}"))
    if tokeniser is None:
        raise InputError(f"The model {model!r} has no tokenizer.json. Choose one that has.")
    weights = find("model.safetensors")
    if weights is None and (index := find("model.safetensors.index.json")):
        shards = json.loads(index.read_bytes())["weight_map"]
        weights = find(Path(shards[_table_name(model, shards)]).name)
    if weights is None:
        raise InputError(
            f"The model {model!r} has no model.safetensors. Pickled weights are never opened; "
            "if you trust them, load the model with transformers and call save_pretrained."
        )
    return tokeniser, weights


def _table_name(model: str, tensors: Collection[str]) -> str:
    by_ending = {".".join(name.split(".")[-2:]): name for name in sorted(tensors)}
    for table in _TABLES:
        if name := by_ending.get(f"{table}.weight"):
            return name
    for name in _STATIC_TABLES:
        if name in tensors:
            return name
    raise InputError(f"The model {model!r} has no table of word pieces ({', '.join(_TABLES)}).")


def _read_table(model: str, weights: Path) -> np.ndarray:
    with safe_open(weights, "numpy") as file:
        name = _table_name(model, file.keys())
        if file.get_slice(name).get_dtype() != "BF16":
            table = file.get_tensor(name).astype(np.float32, copy=False)
        else:
            with safe_open(weights, "pt") as torch_file:  # NumPy has no bfloat16
                table = torch_file.get_tensor(name).float().numpy()
        # model2vec may share rows among word pieces, and keep a weight for each piece.
        extras = set(file.keys()) if name == "embeddings" else set()
        if "mapping" in extras:
            table = table[file.get_tensor("mapping")]
        if "weights" in extras:
            table = table * file.get_tensor("weights").astype(np.float32)[:, None]
    return table
