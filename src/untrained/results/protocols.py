"""Protocols set rows apart only where they compete: on one task that has a classifier."""

from collections.abc import Collection

import pandas as pd

from untrained.results.cell import BATCHES, SAMPLING
from untrained.results.keys import is_tunable, protocol_keys

# MTEB's protocol, or one shot, gives no dev score.
_OF_CLASSIFIERS = ("accuracy", "macro_f1", "micro_f1")
_BATCHES = f"encoder.{BATCHES}"


def is_protocols(key: str) -> bool:
    return key.partition(".")[0] == "protocol"


def has_classifier(scores: pd.DataFrame) -> pd.Series:
    """For main scores. The others would be the same under every protocol."""
    is_sampled = scores[SAMPLING].ne("").any(axis="columns")
    return scores["dev"].notna() | scores["metric"].isin(_OF_CLASSIFIERS) | is_sampled


def aligned(
    scores: pd.DataFrame, keys: pd.DataFrame, keep: Collection[str | None] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Main scores and their keys, such that a model has one row unless protocols compete.

    A protocol's key that has one value on each task is left blank, unless it is to be kept.
    A score with no classifier stands under each protocol that its model has.
    """
    keys, fitted = keys.loc[scores.index].copy(), has_classifier(scores)
    names = [key for key in keys if is_protocols(key)]
    on_tasks = keys[fitted].groupby(scores["column"])[names].nunique()
    competing = [key for key in names if key in keep or (on_tasks[key] > 1).any()]
    keys[[key for key in names if key not in competing]] = ""
    if _BATCHES in keys:  # which follows from the task too
        models = [scores["column"], *(keys[key] for key in keys if key != _BATCHES)]
        if keys.groupby(models)[_BATCHES].nunique().max() == 1:
            keys[_BATCHES] = ""
    model = [key for key in keys if not (is_protocols(key) or is_tunable(key) or key == "seed")]
    free = keys[~fitted].drop(columns=competing)
    free = free[~free.assign(**scores.loc[free.index, ["column", "seed"]]).duplicated()]
    protocols = keys.loc[fitted, [*model, *competing]].drop_duplicates()
    free = free.reset_index().merge(protocols, "left", model).set_index("index")
    keys = pd.concat([keys[fitted], free.fillna("")])
    keys = keys.iloc[scores.index.get_indexer(keys.index).argsort(kind="stable")]
    return scores.loc[keys.index].reset_index(drop=True), keys.reset_index(drop=True)


def protocol_notes(scores: pd.DataFrame) -> list[str]:
    """As in `Protocol: paper, but converged on reviews.`, if the tasks differ in theirs."""
    fitted = scores[has_classifier(scores)]
    tasks: dict[str, list[str]] = {}
    for task, own in fitted.groupby("column", sort=False)["protocol_settings"].unique().items():
        tasks.setdefault(" or ".join(sorted(set(map(_unsampled, own)))), []).append(str(task))
    if len(tasks) < 2:
        return []
    usual, *others = sorted(tasks, key=lambda label: (-len(tasks[label]), "paper" not in label))
    listed = "; ".join(f"{label} on {', '.join(tasks[label])}" for label in others)
    return [f"Protocol: {usual}, but {listed}."]


def _unsampled(protocol_settings: str) -> str:
    """Its label without the number of training rows, which has a column of its own."""
    keys = protocol_keys(protocol_settings)
    changes = [f"{key.partition('.')[2]}={value}" for key, value in keys.items() if "." in key]
    return f"{keys['protocol']}({', '.join(changes)})" if changes else keys["protocol"]
