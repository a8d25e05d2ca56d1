"""Any sweep's results as mean ± std over seeds: a row for each setting, a column for each task."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from untrained.results.selection import SETTING, best_setting, main_scores

_CONDITION = ["vectors", "protocol", "evaluator", "computation"]


@dataclass(frozen=True)
class Summary:
    caption: str
    labels: pd.DataFrame  # text: the encoder, and whatever differs between the rows
    scores: pd.DataFrame  # text: the same rows


def summarise(table: pd.DataFrame, task_order: Sequence[str], most_rows: int) -> Iterator[Summary]:
    """Past `most_rows` settings, each encoder and width gets one row: its best on dev, per task."""
    shown = pd.concat([main_scores(table), table[table["evaluator"] == "padding"]])
    for (synthetic, padding), part in shown.groupby(
        [shown["data"] == "demo", shown["evaluator"] == "padding"]
    ):
        part = part.assign(column=_column_names(part))
        place = {name: index for index, name in enumerate(task_order)}
        bare = part["task"].str.removeprefix("demo/")
        part = part.iloc[
            bare.map(lambda name, place=place: place.get(name, len(place))).argsort(kind="stable")
        ]
        if padding:
            keys, caption = ["metric"], "Percent of sentences, in SentEval's batches."
        else:
            part, keys, caption = _settings(part, most_rows)
        cells = part.groupby([*keys, "column"])["test"].agg(_mean_and_std).unstack("column")
        labels = _labels(cells.index.to_frame(index=False))
        scores = cells[part["column"].unique()].fillna("–").reset_index(drop=True)
        warning = "SYNTHETIC demo data: these scores say nothing about real text.\n"
        yield Summary(warning * synthetic + caption, labels, scores)


def _column_names(scores: pd.DataFrame) -> pd.Series:
    """Two versions of a task's data are two columns."""
    versions = scores.groupby("task")["data_id"].transform("nunique")
    return scores["task"].where(versions == 1, scores["task"] + " " + scores["data_id"].str[:6])


def _settings(scores: pd.DataFrame, most_rows: int) -> tuple[pd.DataFrame, list[str], str]:
    keys, chosen = [*SETTING, *_CONDITION], ""
    if len(scores.drop_duplicates(keys)) > most_rows and scores["dev"].notna().all():
        keys, chosen = ["encoder", "dim", *_CONDITION], " Settings are chosen on dev for each task."
        groups = scores.groupby([*keys, "column"], sort=False)
        scores = pd.concat(best_setting(group, [group["task"].iloc[0]]) for _, group in groups)
    counts = scores.groupby([*keys, "column"]).size()
    fewest, most = counts.min(), counts.max()
    seeds = f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"
    caption = "Test scores of one seed." if most == 1 else f"Test scores, mean ± std over {seeds}."
    return scores, keys, caption + chosen


def _mean_and_std(values: pd.Series) -> str:
    spread = f"±{values.std(ddof=0):.1f}" if len(values) > 1 else ""
    return f"{values.mean():.1f}{spread}"


def _labels(keys: pd.DataFrame) -> pd.DataFrame:
    if "settings" in keys:
        keys["settings"] = keys.groupby("encoder")["settings"].transform(differing_settings)
    kept = [name for name in keys if name in ("encoder", "metric") or keys[name].nunique() > 1]
    return keys[kept].astype(str)


def differing_settings(settings: pd.Series) -> list[str]:
    """For each JSON object of settings, those that are not the same in all, as `key=value`."""
    parsed = [
        {k: json.dumps(v).strip('"') for k, v in json.loads(text).items()} for text in settings
    ]
    return [
        " ".join(f"{k}={v}" for k, v in own.items() if any(other.get(k) != v for other in parsed))
        for own in parsed
    ]
