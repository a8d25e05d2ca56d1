"""The results that a sweep starts from: those of its store, and of the exports under `known=`."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import pandas as pd

from untrained.errors import InputError
from untrained.results.names import names_in, stored_names, with_names
from untrained.results.store import Result, Store
from untrained.results.table import read_exports, results_table


class Earlier:
    """Reads the whole store only if it must, since a large one takes seconds."""

    def __init__(self, store: Store, exports: Collection[str]) -> None:
        if not all(name.strip() for name in exports):  # an unset shell variable, say
            raise InputError("known= has an empty name. Give it files from `untrained export`.")
        self._store, self.exports = store, [Path(name).expanduser() for name in exports]

    @cached_property
    def _stored(self) -> pd.DataFrame:
        return results_table(self._store.results())

    @cached_property
    def table(self) -> pd.DataFrame:
        return read_exports(self.exports, self._stored)

    def only_exported(self) -> set[str]:
        """The ids of the cells that an export holds and the store does not."""
        return set(self.table["cell_id"]) - set(self._stored["cell_id"]) if self.exports else set()

    def beside(self, results: Iterable[Result], cell_ids: Collection[str]) -> pd.DataFrame:
        """A table of `results` and of these earlier cells."""
        known = [self.table[self.table["cell_id"].isin(cell_ids)]] if cell_ids else []
        table = pd.concat([results_table(results), *known], ignore_index=True)
        return with_names(table, {**names_in(table), **stored_names(self._store)})
