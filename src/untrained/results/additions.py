"""What a user has added to an export, and a new export must keep: titles, and columns of notes."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from untrained.results.old_exports import NEW_IN_FORMAT_4
from untrained.results.table import COLUMNS, as_csv, titles_and_fields

_ROW = ["cell_id", "metric"]


@dataclass(frozen=True, eq=False)
class Additions:
    titles: list[str]
    notes: pd.DataFrame  # indexed by cell and metric, for the rows that have any

    @classmethod
    def of(cls, export: Path) -> "Additions":
        titles, fields = titles_and_fields(export)
        names = fields.columns.str.lower()
        later = () if "protocol_settings" in names else NEW_IN_FORMAT_4  # so `name` may be a note
        is_ours = names.isin(COLUMNS) & ~names.isin(later) & ~names.duplicated()
        ours = fields.loc[:, is_ours].rename(columns=str.lower)
        rows = pd.MultiIndex.from_arrays([ours[name].str.removeprefix("'") for name in _ROW])
        notes = fields.loc[:, ~is_ours].set_axis(rows)
        # Excel's `sep=;` is no title, and the new file has commas.
        titles = [title for title in titles if not title.startswith("sep=")]
        return cls(titles, notes[notes.ne("").any(axis="columns")])

    def left_out_of(self, table: pd.DataFrame) -> int:
        """How many notes have no row of their own in `table`."""
        rows = self.notes.index
        return int((~rows.isin(pd.MultiIndex.from_frame(table[_ROW])) | rows.duplicated()).sum())

    def export_of(self, table: pd.DataFrame) -> str:
        notes = self.notes[~self.notes.index.duplicated()]
        notes = notes.reindex(pd.MultiIndex.from_frame(table[_ROW])).set_axis(table.index)
        return "".join(f"{title}\n" for title in self.titles) + as_csv(table, notes)
