"""Any sweep's results as mean ± std over seeds: a row for each setting, a column for each task."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from untrained.results.entries import Entries, Entry, Row, Table
from untrained.results.table import NO_ENCODER, SETTING, main_scores
from untrained.results.tuning import MODEL, as_typed, best_on_dev
from untrained.tasks.catalogue import ENTRIES

SYNTHETIC = "SYNTHETIC demo data: these scores say nothing about real text."
_CONDITION = ["vectors", "protocol", "evaluator", "computation"]


@dataclass(frozen=True, eq=False)
class Summary(Table):
    keys: pd.DataFrame = field(default_factory=pd.DataFrame)  # all that names each row


def summarise(table: pd.DataFrame, most_rows: int = 40) -> Iterator[Summary]:
    """Past `most_rows` settings, each encoder and width gets one row: its best on dev, per task."""
    shown = pd.concat([main_scores(table), table[table["encoder"] == NO_ENCODER]])
    # Tasks without dev scores allow no choice, so they stand apart wherever one is made.
    crowded = len(shown.drop_duplicates([*SETTING, *_CONDITION])) > most_rows
    parts = shown["data"] == "demo", shown["main"] == 0, shown["dev"].isna() & crowded
    for (synthetic, of_the_data, _), part in shown.groupby(list(parts)):
        part = part.assign(column=_column_names(part)).sort_values(
            "task", key=_places, kind="stable"
        )
        if of_the_data:
            keys, caption = ["metric"], "Measures of the data, with no encoder."
        else:
            part, keys, caption = _settings(part, most_rows)
        blank = dict.fromkeys(part["column"], Entry())
        entries: dict[Any, Entries] = defaultdict(blank.copy)
        for (*key, column), runs in part.groupby([*keys, "column"]):
            entries[tuple(key)][column] = Entry.of(runs)
        named = pd.DataFrame(list(entries), columns=keys)
        rows = [
            Row(labels.pop(keys[0]), own, details=labels)
            for labels, own in zip(_labels(named), entries.values(), strict=True)
        ]
        yield Summary(
            "summary", "Summary", caption, rows, keys[0], False, synthetic=synthetic, keys=named
        )


def _places(tasks: pd.Series) -> pd.Series:
    """SentEval's tasks in their usual order, then all others."""
    place = {name: index for index, name in enumerate(ENTRIES)}
    return tasks.str.removeprefix("demo/").map(lambda name: place.get(name, len(place)))


def _column_names(scores: pd.DataFrame) -> pd.Series:
    """Two versions of a task's data are two columns."""
    versions = scores.groupby("task")["data_id"].transform("nunique")
    return scores["task"].where(versions == 1, scores["task"] + " " + scores["data_id"].str[:6])


def _settings(scores: pd.DataFrame, most_rows: int) -> tuple[pd.DataFrame, list[str], str]:
    keys, chosen = [*SETTING, *_CONDITION], ""
    if len(scores.drop_duplicates(keys)) > most_rows and scores["dev"].notna().all():
        keys = ["encoder", "dim", "settings", *_CONDITION]
        chosen = " Settings are chosen on dev for each task."
        scores = scores.assign(model=scores["settings"].map(_model))
        groups = scores.groupby(["encoder", "dim", "model", *_CONDITION, "column"], sort=False)
        winners = (best_on_dev(group, [group["task"].iloc[0]]) for _, group in groups)
        scores = pd.concat(best.runs for best in winners if best)
        scores = scores.assign(settings=scores["model"])
    counts = scores.groupby([*keys, "column"]).size()
    fewest, most = counts.min(), counts.max()
    seeds = f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"
    caption = "Test scores of one seed." if most == 1 else f"Test scores, mean ± std over {seeds}."
    return scores, keys, caption + chosen


def _model(settings: str) -> str:
    return json.dumps({name: v for name, v in json.loads(settings).items() if name in MODEL})


def _labels(keys: pd.DataFrame) -> list[dict[str, str]]:
    """For each row, the encoder, its model, and whatever differs between the rows."""
    if "settings" in keys:
        keys = keys.assign(settings=keys.groupby("encoder")["settings"].transform(_differing))
    always = ["encoder", "metric", "settings"]
    kept = [
        name for name in keys if any(keys[name]) and (name in always or keys[name].nunique() > 1)
    ]
    return keys[kept].astype(str).to_dict("records")


def _differing(settings: pd.Series) -> list[str]:
    """For each JSON object of settings, the model and those not the same in all, as `key=value`."""
    parsed = [{k: as_typed(v) for k, v in json.loads(text).items()} for text in settings]
    return [
        " ".join(
            f"{k}={v}"
            for k, v in own.items()
            if k == "model" or any(other.get(k) != v for other in parsed)
        )
        for own in parsed
    ]
