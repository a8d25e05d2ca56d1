"""What a model's makers put before a text: from the model's files, or else from its card."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from untrained.raw_text import ROLES, SEARCH_ROLES

Prompts = dict[str, str]  # by role; the role "" is for every other text

_SIMILARITY = ("sts", "sts_query", "s2s_query")
# What a model's files may call the prompt of each role, in lower case. The first that it has holds.
_NAMES = {
    "query": (
        *("query", "retrieval-query", "retrieval.query", "search_query"),
        *("web_search_query", "s2p_query", "retrieval"),
    ),
    "document": (
        *("document", "passage", "corpus"),
        *("retrieval-document", "retrieval-passage", "retrieval.passage", "search_document"),
    ),
    "classification": ("classification",),
    "clustering": ("clustering",),
    "similarity": _SIMILARITY,
    "duplicates": ("pairclassification", *_SIMILARITY),
    "bitext": ("bitextmining", "bitext_query"),
}
FILE_NAMES = {role: names[0] for role, names in _NAMES.items()}

_BGE = "Represent this sentence for searching relevant passages: "
_SIMILAR = "Instruct: Retrieve semantically similar text.\nQuery: "
_WEB_SEARCH = (
    "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery:"
)
# Families that state their prompts only on their model cards, by a part of the name.
_FAMILIES: dict[str, Prompts] = {
    r"e5-(large|mistral-7b)-instruct": {
        "query": f"{_WEB_SEARCH} ",
        "similarity": _SIMILAR,
        "duplicates": _SIMILAR,
        "bitext": "Instruct: Retrieve parallel sentences.\nQuery: ",
    },
    r"e5-(small|base|large)": {"": "query: ", "query": "query: ", "document": "passage: "},
    r"bge-(small|base|large)-en": {"query": _BGE},
    r"bge-(small|base|large)-zh(?!-noinstruct)": {
        "query": "为这个句子生成表示以用于检索相关文章：",  # noqa: RUF001
    },
    r"mxbai-embed-large|uae-large-v1": {"query": _BGE},
    r"nomic-embed-text|modernbert-embed-(base|large)": {
        "": "classification: ",
        "query": "search_query: ",
        "document": "search_document: ",
        "clustering": "clustering: ",
    },
}
# Families that have theirs in their files, which a service neither shows nor applies.
_SERVED_FAMILIES: dict[str, Prompts] = {
    r"qwen3-embedding": {"query": _WEB_SEARCH},
    r"arctic-embed(2|-[ml]-v2)": {"query": "query: "},
    r"arctic-embed": {"query": _BGE},
    r"bge-large(:|$)": {"query": _BGE},  # Ollama's name for bge-large-en
    r"embeddinggemma": {
        "query": "task: search result | query: ",
        "document": "title: none | text: ",
        "classification": "task: classification | query: ",
        "clustering": "task: clustering | query: ",
        "similarity": "task: sentence similarity | query: ",
        "duplicates": "task: sentence similarity | query: ",
        "bitext": "task: search result | query: ",
    },
}


def prompts_of(saved: Mapping[str, str], default: str, names: Iterable[str]) -> Prompts:
    """For each role, from a model's `saved` prompts, its `default` one, and the names it goes by.

    Its family fills the gaps, unless the saved prompts show that it has gone another way.
    """
    named = {name.lower(): prompt for name, prompt in saved.items() if prompt}
    own = {role: next(filter(None, map(named.get, _NAMES[role])), "") for role in _NAMES}
    own = {role: prompt for role, prompt in (own | {"": default}).items() if prompt}
    family = family_of(names)
    if any(family.get(role, family.get("", prompt)) != prompt for role, prompt in own.items()):
        family = {}
    return _for_each_role(family | own)


def served_prompts(model: str) -> Prompts:
    """For each role, from nothing but the name that a service knows the model by."""
    return _for_each_role(family_of([model.rpartition("/")[2]], _FAMILIES | _SERVED_FAMILIES))


def _for_each_role(found: Prompts) -> Prompts:
    return {
        role: found.get(role, "" if role in SEARCH_ROLES else found.get("", "")) for role in ROLES
    }


def family_of(names: Iterable[str], families: Mapping[str, Prompts] = _FAMILIES) -> Prompts:
    for name in names:
        for pattern, prompts in families.items():
            if re.search(rf"(?<![a-z0-9])({pattern})", name.lower().replace("_", "-")):
                return prompts
    return {}


def names_of(model: str) -> list[str]:
    """A name on the hub as it is. For a folder: its own, and those that its files say it had."""
    if not model or not (folder := Path(model).expanduser()).is_dir():
        return [Path(model).name]
    folder = folder.resolve()
    if folder.parent.name == "snapshots":  # in Hugging Face's cache
        return [folder.parents[1].name.rpartition("--")[2]]
    names: list[Any] = [folder.name]
    with suppress(OSError, ValueError, LookupError, TypeError):
        names.append(json.loads((folder / "config.json").read_bytes())["_name_or_path"])
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError):
        card = yaml.safe_load((folder / "README.md").read_text("utf-8").split("---\n", 2)[1])
        bases = card.get("base_model")
        names += [entry.get("name") for entry in card.get("model-index") or []]
        names += bases if isinstance(bases, list) else [bases]
    return [Path(name).name for name in names if isinstance(name, str)]


def departures(prompts: Prompts, usual: Prompts) -> dict[str, str]:
    """The keys of an identity for the prompts that are not the `usual` ones.

    Results that were stored without these keys had those.
    """
    return {
        f"{role}_prompt".lstrip("_"): prompt
        for role, prompt in prompts.items()
        if prompt != usual.get(role, prompts[""])
    }
