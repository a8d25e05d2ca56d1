"""Modules that have moved, and that users' programs, configs, job files or pickles may name."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ENCODERS = {
    "random": "boe borep dan esn randlstm randtransformer recurrent",
    "lexical": "sif tfidf weighted",
    "trained": "hub pretrained infersent infersent_files elmo elmo.encoder elmo.options "
    "elmo.characters elmo.language_model",
    "adapters": "custom foreign precomputed projected vectorizer",
}
# Each old module, and the modules that now hold its names.
_MOVED: dict[str, list[str]] = {
    **{
        f"encoders.{name}": [f"encoders.{folder}.{name}"]
        for folder, names in _ENCODERS.items()
        for name in names.split()
    },
    "encoders.snapshots": ["io.snapshots"],
    "evaluation.engine": ["evaluation.senteval.engine"],
    "evaluation.api": ["sweeps.direct"],
    "evaluation.evaluators": [
        "evaluation.builtin",
        "evaluation.senteval.original",
        "paper.padding",
    ],
    "cells": [],
    "cells.parts": ["sweeps.parts"],
    "launch": [],
    "launch.launchers": ["sweeps.launchers.base"],
    "launch.local": ["sweeps.launchers.local"],
    "launch.slurm": ["sweeps.launchers.slurm"],
}


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        is_ours = package == "untrained" and module in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        homes = _MOVED[module.__name__.partition(".")[2]]

        def look_up(name: str) -> Any:
            for home in [] if name.startswith("__") else homes:
                if name in (names := vars(import_module(f"untrained.{home}"))):
                    return names[name]
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.insert(0, _Finder())
