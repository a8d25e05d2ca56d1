"""Renaming a model or a table's labels moves no score, so nothing is computed again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from untrained.evaluation.kinds.classes import CLASS_F1
from untrained.results.names import give_names, model_id
from untrained.results.store import Result, Store, unpack
from untrained.sweeps.plan import Work


def name_models(cells: Iterable[Work], store: Store) -> bool:
    """Keeps the names that were asked for, the first for each model. True if any is new."""
    named = [(work.cell.setup, work.name) for work in cells if work.name is not None]
    return give_names(store, {model_id(setup): name for setup, name in dict(named[::-1]).items()})


def relabel(result: Result, classes: Sequence[str], store: Store) -> bool:
    """Gives the stored result's scores of single classes these names. True if they had others."""
    names = _class_names(result)
    if names in ([], [CLASS_F1 + label for label in classes]):
        return False
    if not (whole := store.read(result.cell.id)) or (new := with_labels(whole, classes)) is whole:
        return False
    store.write(new)
    return True


def _class_names(result: Result) -> list[str]:
    return [metric["name"] for metric in result.metrics if metric["name"].startswith(CLASS_F1)]


def with_labels(whole: Result, classes: Sequence[str]) -> Result:
    """The same object, if it has these names already."""
    names, wanted = _class_names(whole), [CLASS_F1 + label for label in classes]
    if 0 < len(names) < len(wanted):  # a class that is neither tested nor predicted has no score
        both = np.concatenate([unpack(whole.targets), unpack(whole.predictions)])
        present = np.unique(both) if both.ndim == 1 else np.flatnonzero(both.any(0))
        wanted = [wanted[int(number)] for number in present]
    if names == wanted or len(names) != len(wanted):
        return whole
    new = dict(zip(names, wanted, strict=True))
    metrics = [one | {"name": new.get(one["name"], one["name"])} for one in whole.metrics]
    return replace(whole, metrics=metrics)
