"""The results that an audit was given under `known=`. They never enter its store."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from untrained.errors import InputError
from untrained.results.predictions import read_predictions
from untrained.results.store import Result, Store
from untrained.sweeps.plan import Work
from untrained.sweeps.relabel import with_labels


class Known:
    def __init__(self, files: Sequence[str], store: Store) -> None:
        """Where several hold a cell, the store counts first, and then the files in order."""
        if not all(name.strip() for name in files):  # an unset shell variable, say
            raise InputError("known= has an empty name.")
        self._store, self._results = store, dict[str, Result]()
        for name in reversed(files):
            self._results |= read_predictions(Path(name).expanduser())

    def among(self, cells: Iterable[Work]) -> dict[str, Result]:
        """Not those of an encoder with no version, which may have changed since."""
        return {
            work.cell.id: with_labels(result, work.classes)
            for work in cells
            if (result := self._results.get(work.cell.id))
            and not work.may_be_stale
            and not self._store.read(work.cell.id)
        }

    def forget(self, cell_id: str) -> None:
        self._results.pop(cell_id, None)
