"""A migration: the pickles of the first two releases hold modules' paths and private attributes.

Those of the second name modules that are still in place; `tests/released/` shows if one moves.
"""

import sys
from collections.abc import Sequence
from dataclasses import MISSING, fields
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Attributes = dict[str, Any]

# By the folder that they have moved into, modules that were directly in `untrained.encoders`.
_FOLDERS = {
    "encoders.random": "boe borep dan esn randlstm randtransformer recurrent",
    "encoders.lexical": "sif tfidf weighted",
    "encoders.trained": "hub pretrained infersent infersent_files elmo elmo.encoder elmo.options "
    "elmo.characters elmo.language_model",
    "encoders.adapters": "foreign projected vectorizer",
    "io": "snapshots",
}
_MOVED = {
    f"untrained.encoders.{module}": f"untrained.{folder}.{module}"
    for folder, modules in _FOLDERS.items()
    for module in modules.split()
}


def _with_named_weights(attributes: Attributes) -> Attributes:
    if "_projection" in attributes:
        attributes["_weights"] = {"input": attributes.pop("_projection")}
    return attributes


def _without_makers_prompts(attributes: Attributes) -> Attributes:
    """A classifier may have been fitted on what a SentenceTransformer gives without them."""
    return {"_sentence_model": None} | attributes


_STEPS = {
    "untrained.encoders.random.borep.BOREP": _with_named_weights,
    "untrained.encoders.adapters.foreign.ForeignEncoder": _without_makers_prompts,
}


def upgraded(kind: Any, attributes: Attributes) -> Attributes:
    """An encoder's attributes as they are now, with later settings at their defaults."""
    defaults = {own.name: own.default for own in fields(kind) if own.default is not MISSING}
    step = _STEPS.get(f"{kind.__module__}.{kind.__name__}")
    return step(defaults | attributes) if step else defaults | attributes


class _Finder(MetaPathFinder, Loader):
    """Pickle imports a class's module, so the old path has to be importable."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(import_module(_MOVED[module.__name__]))
        vars(module).update({name: own for name, own in names.items() if isinstance(own, type)})


def install() -> None:
    sys.meta_path.insert(0, _Finder())
