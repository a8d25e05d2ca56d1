"""Refuses a model that would load, but not as its makers run it."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from packaging.version import Version

from untrained.errors import InputError
from untrained.io.snapshots import Snapshot, module_folders

Config = Mapping[str, Any]

# Transformers took these over from the code that comes with their checkpoints.
_ADOPTED = ("nomic_bert",)
# A setting that makes a decoder look both ways, and the first Transformers that honours it.
_BOTH_WAYS = {("use_bidirectional_attention", True): "4.57", ("is_causal", False): "5.2"}
_OTHER_KINDS = {
    "CrossEncoder": "a cross-encoder: it scores two texts together, and gives neither a vector",
    "SparseEncoder": "a sparse encoder, which needs sentence-transformers' class of that name",
    "MultiVectorEncoder": "a late-interaction model: it compares texts token by token",
}


def check_files(snapshot: Snapshot, pooling_is_chosen: bool) -> None:
    name, root = snapshot.model, snapshot.folder
    for folder in module_folders(root, name):
        for file in ("config.json", "tokenizer_config.json"):
            check_code(name, _read(folder / file))
        check_attention(name, _read(folder / "config.json"))
    kind = _read(root / "config_sentence_transformers.json").get("model_type")
    if not (root / "modules.json").exists():
        kind = kind_of(name, _read(root / "config.json"))
    if not pooling_is_chosen:
        check_kind(name, kind, "set pooling=mean")


def _read(path: Path) -> Config:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def check_code(name: str, config: Config) -> None:
    """Transformers would run a built-in class in its place, and say nothing."""
    classes = config.get("auto_map") or ()
    if isinstance(classes, Mapping):  # else it is an older list of tokenisers
        classes = [classes[key] for key in classes if re.match("Auto(Model|Tokenizer)", key)]
    if classes and config.get("model_type") not in _ADOPTED:
        raise InputError(
            f"The model {name!r} needs code of its own (its files have an auto_map), which is "
            "never run here. If you trust it, load it with SentenceTransformer(..., "
            "trust_remote_code=True), and pass that object or use encoder=custom."
        )


def check_attention(name: str, config: Config) -> None:
    for (key, value), needed in _BOTH_WAYS.items():
        if config.get(key) is value and Version(found := version("transformers")) < Version(needed):
            raise InputError(
                f"The model {name!r} sets {key}, which transformers {found} ignores, so no token "
                f"would see those after it. Run: pip install 'transformers>={needed}'"
            )


def kind_of(name: str, config: Config) -> str | None:
    """For a model whose sentence-transformers files, if it has any, do not say."""
    architectures = str(config.get("architectures"))
    if "ColBERT" in architectures:
        return "MultiVectorEncoder"
    has_head = "ForSequenceClassification" in architectures
    gives_one_score = has_head and len(config.get("id2label") or ()) == 1
    is_marked = "sbert_ce_default_activation_function" in config or (
        has_head and "sentence_transformers" in config
    )
    is_named = re.search("cross-encoder|rerank", name.lower()) and (
        has_head or "ForCausalLM" in architectures
    )
    return "CrossEncoder" if gives_one_score or is_marked or is_named else None


def check_kind(name: str, kind: str | None, remedy: str) -> None:
    if kind in _OTHER_KINDS:
        raise InputError(
            f"The model {name!r} is {_OTHER_KINDS[kind]}. Only a vector for each text can be "
            f"scored here. To score the mean of its states all the same, {remedy}."
        )
