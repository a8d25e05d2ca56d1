"""The trained model whose embedding table is the word vectors: what its other layers add."""

import json
from collections.abc import Sequence

import pandas as pd

from untrained.paper.layout import difference
from untrained.paper.study import Study
from untrained.results import tuning
from untrained.results.entries import Entry, Row
from untrained.results.table import main_scores

NOTE = (
    "The trained model is the one whose embedding table the others read, as it is and projected "
    "at random. BestRand is the highest of the random encoders."
)
STANDARDISED_NOTE = (
    "Standardised: each feature is scaled to unit variance first, since SentEval's classifier can "
    "underfit small features. The other rows are not, so no difference is given."
)


def whole_model_rows(study: Study, random: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """Those of its rows that have results, on the tasks of the `random` rows, and their notes."""
    vectors = json.loads(study.condition.vectors_settings)
    if vectors.get("name") != "hub":
        return [], []
    name, rows, notes = vectors["model"].rpartition("/")[2], [], []
    labels = {None: name, study.word_width: f"{name}, projected"}  # by `projected_from`
    for projected_from, label in labels.items():
        own = {"model": vectors["model"], "projected_from": projected_from}
        dim = study.width if projected_from else study.word_width
        plain, standardised = (
            _row(title, _runs(results, own, dim), list(random[0].entries))
            for title, results in {
                label: study.scope.results,
                f"{label}, standardised": study.scope.standardised,
            }.items()
        )
        if plain.has_results:
            rows += [plain, difference(f"Δ {label}, BestRand", [plain], random)]
            notes.append(NOTE)
        if standardised.has_results:
            rows.append(standardised)
            notes.append(STANDARDISED_NOTE)
    return rows, list(dict.fromkeys(notes))


def _runs(results: pd.DataFrame, own: dict[str, object], dim: int) -> pd.DataFrame:
    """With no other setting: another layer, pooling or prompt is not the model as published."""
    runs = main_scores(results[(results["encoder"] == "hub") & (results["dim"] == dim)])
    wanted = {key: value for key, value in own.items() if value} | {"weights": "trained"}

    def is_wanted(settings: str) -> bool:
        return {k: v for k, v in json.loads(settings).items() if k != "revision"} == wanted

    runs = runs[runs["settings"].map(is_wanted).astype(bool) & (runs["pooling"] == "")]
    return runs.assign(task=runs["task"].str.removeprefix("demo/"))


def _row(label: str, runs: pd.DataFrame, tasks: Sequence[str]) -> Row:
    entries = dict.fromkeys(tasks, Entry())
    for task, own in runs[runs["task"].isin(tasks)].groupby("task"):
        if best := tuning.best_on_dev(own, [task]):
            entries[task] = Entry.of(best.runs)
    return Row(label, entries, role="reference")
