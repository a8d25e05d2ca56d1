"""The rows and columns of the results table that choices are made on."""

import pandas as pd

from untrained.results.table import MAIN_METRICS

SETTING = ["encoder", "dim", "init", "pooling", "settings"]  # the columns that name a setting


def main_scores(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with its task's main metric."""
    return table[table["metric"].isin(MAIN_METRICS)]
