"""Any sweep's results as mean ± std over seeds: a row for each setting, a column for each task."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from untrained.results.entries import Entry, Row, Table
from untrained.results.keys import BEST_OF, assigned, is_tunable, keys_of, labelled
from untrained.results.protocols import aligned, protocol_notes
from untrained.results.splitting import split_alike
from untrained.results.table import NO_ENCODER, SETTING, guesses_by, main_scores
from untrained.results.tuning import best_on_dev
from untrained.tasks.catalogue import ALL_ENTRIES

SYNTHETIC = "SYNTHETIC demo data: these scores say nothing about real text."

_METRIC_NAMES = {
    "pearson": "100 × Pearson's r",
    "spearman": "100 × Spearman's rho",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "ndcg_at_10": "nDCG@10",
    "v_measure": "V-measure",
    "map": "MAP",
    "ap": "average precision",
    "max_ap": "average precision of the best similarity",
    "max_accuracy": "accuracy of the best similarity and threshold",
    "f1": "F1",
}
ERROR_METRICS = ("mse",)  # for all others, higher is better


@dataclass(frozen=True, eq=False)
class Summary(Table):
    runs: pd.DataFrame = field(default_factory=pd.DataFrame)  # those behind its entries


def summarise(table: pd.DataFrame, most_rows: int = 40) -> Iterator[Summary]:
    """Past `most_rows`, the models with most settings get one row each: their best on dev."""
    table = table.reset_index(drop=True)
    scores = main_scores(table)
    for _, part in scores.groupby(scores["data"] == "demo"):
        # Tasks without dev scores allow no choice, so they stand apart wherever one is made.
        keys = aligned(with_columns(part), keys_of(part))[1].drop_duplicates()
        crowded = bool(_crowded_models(keys, most_rows))
        for _, own in part.groupby(part["dev"].isna() & crowded):
            yield _summary(with_columns(own), most_rows if own["dev"].notna().all() else len(keys))
    measures = table[table["encoder"] == NO_ENCODER]
    for synthetic, part in with_columns(measures).groupby(measures["data"] == "demo"):
        blank = dict.fromkeys(part["column"], Entry())
        rows = [
            Row(str(name), blank | {task: Entry.of(one) for task, one in own.groupby("column")})
            for name, own in part.groupby("metric")
        ]
        caption = "Measures of the data, with no encoder."
        yield Summary("summary", "Summary", caption, rows, "metric", False, synthetic=synthetic)


def with_columns(scores: pd.DataFrame) -> pd.DataFrame:
    """Names each score's column, in SentEval's order. Two versions of a task's data are two."""
    place = {name: index for index, name in enumerate(ALL_ENTRIES)}
    scores = split_alike(scores)
    versions = scores.groupby("task")["data_id"].transform("nunique")
    names = scores["task"].where(versions == 1, scores["task"] + " " + scores["data_id"].str[:6])
    places = [
        place.get(task.rpartition("/")[2] if data in ("demo", "probing") else task, len(place))
        for task, data in zip(scores["task"], scores["data"], strict=True)
    ]
    return scores.assign(column=names, place=places).sort_values("place", kind="stable")


def _summary(scores: pd.DataFrame, most_rows: int) -> Summary:
    blank = dict.fromkeys(scores["column"], Entry())
    notes = [metrics_in(scores), *protocol_notes(scores)]
    scores, keys = aligned(scores.sort_index(), keys_of(scores))
    lines = _lines(scores, keys, most_rows)
    keys, rows, shown = keys.loc[:, keys.nunique() > 1], [], []
    for name, details, own in labelled(scores, lines):
        best = {task: chosen(runs, keys, [task]) for task, runs in own.groupby("column")}
        shown += [runs for runs, _ in best.values()]
        entries = {task: Entry.of(runs, **about) for task, (runs, about) in best.items()}
        rows.append(Row(name, blank | entries, details=details))
    caption = over_seeds(entry for row in rows for entry in row.entries.values())
    if lines[BEST_OF].any():
        caption += f" Rows that are the {BEST_OF} several show each task's best setting on dev."
    table = Summary("summary", "Summary", caption, rows, "encoder", has_best=False)
    synthetic = bool((scores["data"] == "demo").any())
    guesses = guesses_by("column", scores)
    return replace(table, notes=notes, synthetic=synthetic, guesses=guesses, runs=pd.concat(shown))


def _crowded_models(keys: pd.DataFrame, most_rows: int) -> list[pd.DataFrame]:
    """The `keys` of each model whose settings must share a row."""
    models = keys.groupby([key for key in keys if not is_tunable(key)]).ngroup()
    sizes = models[~keys.duplicated()].value_counts()
    # Once some models must shrink, the small ones stay whole only if that leaves a short table.
    room = most_rows if sizes.sum() <= most_rows else most_rows // 2
    limits = [size for size in set(sizes) if sizes.where(sizes <= size, 1).sum() <= room]
    return [keys[models == model] for model in sizes.index[sizes > max(limits, default=1)]]


def _lines(scores: pd.DataFrame, keys: pd.DataFrame, most_rows: int) -> pd.DataFrame:
    """`keys`, made equal among the settings that share a row, with how many of them a task has."""
    lines = keys.assign(**{BEST_OF: ""})
    tuned = [key for key in keys if is_tunable(key) and key.startswith("encoder.")]
    for own in _crowded_models(keys, most_rows):
        settings = scores.loc[own.index].drop_duplicates([*SETTING, "column"])
        lines.loc[own.index, BEST_OF] = _candidates(settings.groupby("column").size())
        lines.loc[own.index, tuned] = ""
        for key in ("init", "pooling"):
            values = sorted(set(own[key]) - {""})
            lines.loc[own.index, key] = "/".join(values) if len(values) <= 3 else "tuned"
    return lines


def _candidates(counts: Collection[int]) -> str:
    """One setting is no choice, so it goes unsaid."""
    return "" if max(counts) == 1 else f"up to {max(counts)}" if min(counts) == 1 else _span(counts)


def _span(counts: Collection[int]) -> str:
    return str(max(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def chosen(
    runs: pd.DataFrame, keys: pd.DataFrame, columns: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The runs of the setting that is best on dev over `columns`, and an entry's words for it.

    No runs, if there are several settings and none has dev scores on all those columns.
    """
    own = keys.loc[runs.index]
    open_keys = [key for key in own if (is_tunable(key) or key == "dim") and len(set(own[key])) > 1]
    if not open_keys:
        return runs, {}
    if not (best := best_on_dev(runs.assign(task=runs["column"]), columns)):
        return runs.iloc[:0], {}
    values = own.loc[best.runs.index[0], open_keys]
    setting = " ".join(assigned(key, value) for key, value in values.items() if value)
    return runs.loc[best.runs.index], {"setting": setting or "the defaults", "search": best.search}


def over_seeds(entries: Iterable[Entry]) -> str:
    counts = {entry.seeds for entry in entries} - {0}
    if counts <= {1}:
        return "Test scores of one seed." if counts else "Test scores."
    return f"Test scores, mean ± std over {_span(counts)} seeds."


def metrics_in(scores: pd.DataFrame) -> str:
    """As in `Metric: accuracy, but nDCG@10 on scifact.`"""
    tasks = scores.groupby("metric", sort=False)["column"].unique()
    usual, *others = sorted(tasks.index, key=lambda metric: -len(tasks[metric]))
    listed = "; ".join(f"{_METRIC_NAMES.get(m, m)} on {', '.join(tasks[m])}" for m in others)
    return f"Metric: {_METRIC_NAMES.get(usual, usual)}{f', but {listed}' if others else ''}."
