"""Any sweep's results as mean ± std over seeds: a row for each setting, a column for each task."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from untrained.results.table import SETTING, main_scores
from untrained.results.tuning import GRIDS, PLAIN, as_typed, best_on_dev

SYNTHETIC = "SYNTHETIC demo data: these scores say nothing about real text."
_CONDITION = ["vectors", "protocol", "evaluator", "computation"]


@dataclass(frozen=True)
class Summary:
    caption: str
    labels: pd.DataFrame  # text: the encoder, its model, and whatever differs between the rows
    scores: pd.DataFrame  # text: the same rows
    means: pd.DataFrame  # the numbers behind `scores`
    stds: pd.DataFrame
    numbers: pd.DataFrame  # a line for each score, with all that names its row


def summarise(table: pd.DataFrame, task_order: Sequence[str], most_rows: int) -> Iterator[Summary]:
    """Past `most_rows` settings, each encoder and width gets one row: its best on dev, per task."""
    shown = pd.concat([main_scores(table), table[table["evaluator"] == "padding"]])
    # Tasks without dev scores allow no choice, so they stand apart wherever one is made.
    crowded = len(shown.drop_duplicates([*SETTING, *_CONDITION])) > most_rows
    parts = shown["data"] == "demo", shown["evaluator"] == "padding", shown["dev"].isna() & crowded
    for (synthetic, padding, _), part in shown.groupby(list(parts)):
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
        tests = part.groupby([*keys, "column"])["test"]
        cells = pd.DataFrame(
            {"mean": tests.mean(), "std": tests.std(ddof=0), "seeds": tests.size()}
        )
        cells["text"] = [_mean_and_std(*cell) for cell in cells.itertuples(index=False)]
        wide, order = cells.unstack("column"), part["column"].unique()
        texts, means, stds = (
            wide[name][order].reset_index(drop=True) for name in ("text", "mean", "std")
        )
        numbers = cells.drop(columns="text").reset_index().rename(columns={"column": "task"})
        yield Summary(
            f"{SYNTHETIC}\n" * bool(synthetic) + caption,
            _labels(wide.index.to_frame(index=False)),
            texts.fillna("–"),
            means,
            stds,
            numbers.assign(synthetic=synthetic),
        )


def _column_names(scores: pd.DataFrame) -> pd.Series:
    """Two versions of a task's data are two columns."""
    versions = scores.groupby("task")["data_id"].transform("nunique")
    return scores["task"].where(versions == 1, scores["task"] + " " + scores["data_id"].str[:6])


def _settings(scores: pd.DataFrame, most_rows: int) -> tuple[pd.DataFrame, list[str], str]:
    keys, chosen = [*SETTING, *_CONDITION], ""
    if len(scores.drop_duplicates(keys)) > most_rows and scores["dev"].notna().all():
        keys = ["encoder", "dim", "settings", *_CONDITION]
        chosen = " Settings are chosen on dev for each task."
        scores = scores.assign(model=list(map(_model, scores["encoder"], scores["settings"])))
        groups = scores.groupby(["encoder", "dim", "model", *_CONDITION, "column"], sort=False)
        winners = (best_on_dev(group, [group["task"].iloc[0]]) for _, group in groups)
        scores = pd.concat(best.runs for best in winners if best)
        scores = scores.assign(settings=scores["model"])
    counts = scores.groupby([*keys, "column"]).size()
    fewest, most = counts.min(), counts.max()
    seeds = f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"
    caption = "Test scores of one seed." if most == 1 else f"Test scores, mean ± std over {seeds}."
    return scores, keys, caption + chosen


@cache
def _model(encoder: str, settings: str) -> str:
    """The settings that make a model of its own, which no choice may cross."""
    if encoder not in GRIDS:
        return settings
    return json.dumps({name: v for name, v in json.loads(settings).items() if name in PLAIN})


def _mean_and_std(mean: float, std: float, seeds: int) -> str:
    return f"{mean:.1f}" + f"±{std:.1f}" * (seeds > 1)


def _labels(keys: pd.DataFrame) -> pd.DataFrame:
    if "settings" in keys:
        keys["settings"] = keys.groupby("encoder")["settings"].transform(differing_settings)
    always = ["encoder", "metric", *["settings"] * any(keys.get("settings", ()))]
    kept = [name for name in keys if name in always or keys[name].nunique() > 1]
    return keys[kept].astype(str)


def differing_settings(settings: pd.Series) -> list[str]:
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
