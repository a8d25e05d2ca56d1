"""Choosing settings. Only dev scores are looked at."""

from collections.abc import Sequence

import pandas as pd

from untrained.results.table import MAIN_METRICS

SETTING = ["encoder", "dim", "init", "pooling", "settings"]  # the columns that name a setting


def main_scores(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with its task's main metric."""
    return table[table["metric"].isin(MAIN_METRICS)]


def best_setting(candidates: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    """All rows of the setting with the best mean dev score over `tasks`; none if none has them all.

    Settings are compared on the seeds that they share, so a grid may be searched on one seed and
    its winner run on more. `candidates` must be main scores that differ in nothing but setting,
    task and seed. The first best, in the table's order, wins.
    """
    scored = candidates[candidates["task"].isin(tasks)].dropna(subset="dev")
    if scored.empty:
        return scored
    # [setting, seed]: the mean over the tasks, or NaN unless all are there.
    by_seed = scored.groupby([*SETTING, "seed"])["dev"].agg(["mean", "size"])
    dev = by_seed["mean"][by_seed["size"] == len(set(tasks))].unstack("seed")
    if dev.empty:
        return scored.iloc[:0]
    shared = dev.dropna(axis="columns")
    if shared.empty:  # then those that have the commonest seed compete
        shared = dev[[dev.count().idxmax()]].dropna()
    winner = shared.mean(axis="columns").round(9).idxmax()
    return candidates[(candidates[SETTING] == winner).all(axis="columns")]
