"""An audit's tables, from which everything that people read is made."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from untrained.auditing.findings import Finding


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Each of `tables` is also an attribute, such as `gains`. One not asked for is empty."""

    encoder: str  # all their names, if there are several
    about: dict[str, Any]
    findings: list[Finding]
    tables: dict[str, pd.DataFrame]

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables: dict[str, pd.DataFrame] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"An audit has no {name!r}. Its tables: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    @property
    def titles(self) -> list[str]:
        return list(self.average["encoder"].unique())

    @property
    def averaged_seeds(self) -> list[int]:
        """Those that some score is a mean over. A training run has one, which may do nothing."""
        runs = self.main(self.scores).groupby(["encoder", "task", "model", "run"])["seed"]
        used = {seed for _, seeds in runs if seeds.nunique() > 1 for seed in seeds}
        return [seed for seed in self.about["seeds"] if seed in used]

    def main(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table's rows under the protocol as it was given."""
        return table[table["standardised"] == self.about["protocol"]["standardise"]]
