"""Fills a table's rows from the results of one condition."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from untrained.reporting.conditions import Scope, vectors_family
from untrained.reporting.published import Published
from untrained.reporting.tables import (
    FEWER_SEEDS,
    OTHER_MODELS,
    QUOTED,
    SEEDS,
    SHORTER_SEARCH,
    SMALLER_GRID,
    Entries,
    Entry,
)
from untrained.results import tuning
from untrained.results.table import main_scores
from untrained.results.tuning import DOWNSTREAM, GRIDS, NAMES, PAPER_WIDE, PAPER_WIDTH, Grid, Winner

PAPER_WORD_WIDTH = 300
PAPER_WIDTHS = [512, 1024, 2048, 4096, 8192, 12288, 24576]
_TRAINED: Grid = {"weights": ["trained", None], "pool_padding": [None]}
# Few columns, and text as Python objects: these are sliced thousands of times.
_READ: dict[str, type] = dict.fromkeys(
    ("encoder", "init", "pooling", "settings", "vectors_settings"), object
)
_READ |= {
    "task": object,
    "seed": object,
    "dim": int,
    "dev": float,
    "test": float,
    "coverage": float,
}
_LEAST_COVERAGE = 0.99  # of a task's tokens, for a file that stands for published vectors
_DEFINING = ("init", "normal_std", "pooling")  # with another value, it is not the paper's model


class Study:
    def __init__(self, scope: Scope, dim: int | None = None) -> None:
        self.condition, self.synthetic = scope.condition, scope.synthetic
        self.departures = scope.condition.departures()
        self._results = scope.results.assign(task=scope.results["task"].str.removeprefix("demo/"))
        scores = main_scores(self._results)[list(_READ)].astype(_READ)
        self._by_encoder = dict(list(scores.groupby("encoder")))
        self._nothing = scores.iloc[:0]

        main = scores[scores["vectors_settings"] == self.condition.vectors_settings]
        random = scores[scores["vectors_settings"].map(vectors_family) == "random"]
        plain = tuning.matching(main, tuning.PLAIN)
        widths = [tuning.table1_width(runs) for runs in (plain, random, main)]
        self.width: int = next(filter(None, [dim, *widths, PAPER_WIDTH]))
        self.width_rule = "chosen with --dim" if dim else "the width that fills most cells"
        sized = plain["encoder"].isin(tuning.RANDOM_ENCODERS) & plain["task"].isin(DOWNSTREAM)
        run = set(plain["dim"][sized].tolist())
        wider = max((width for width in run if width > self.width), default=6 * self.width)
        self.wide: int = PAPER_WIDE if PAPER_WIDE in run or self.width == PAPER_WIDTH else wider
        self.widths = sorted({self.width, *run, *PAPER_WIDTHS * (self.width == PAPER_WIDTH)})
        self.word_width = json.loads(self.condition.vectors_settings).get("dim", PAPER_WORD_WIDTH)
        drawn = {json.loads(text).get("dim") for text in set(random["vectors_settings"])}
        narrow = {width for width in drawn if width != self.width}
        self.random_word_width: int = (
            PAPER_WORD_WIDTH if PAPER_WORD_WIDTH in drawn else min(narrow, default=PAPER_WORD_WIDTH)
        )

    def runs(
        self, encoder: str, dim: int | None, vectors: Mapping[str, Any] | None = None, **fixed: Any
    ) -> pd.DataFrame:
        """An encoder's runs that have the `fixed` settings, by default on the report's vectors."""
        runs = self._by_encoder.get(encoder, self._nothing)
        wanted = json.loads(self.condition.vectors_settings) if vectors is None else vectors
        alike = [text for text in runs["vectors_settings"].unique() if json.loads(text) == wanted]
        runs = runs[runs["vectors_settings"].isin(alike) & (dim is None or runs["dim"] == dim)]
        return tuning.matching(runs, {**tuning.PLAIN, **{k: [v] for k, v in fixed.items()}})

    def best_per_task(
        self,
        runs: pd.DataFrame,
        grid: Grid,
        paper_sized: bool,
        tasks: Sequence[str] = DOWNSTREAM,
        searched_in: pd.DataFrame | None = None,
    ) -> Entries:
        """`searched_in` holds runs at another width, whose winner may stand in for the grid."""
        entries = dict.fromkeys(tasks, Entry())
        for task, own in runs[runs["task"].isin(tasks)].groupby("task"):
            if not (best := tuning.winner(own, grid, [task])):
                continue
            search = best
            if searched_in is not None and best.tried < tuning.grid_size(grid):
                earlier = tuning.winner(searched_in[searched_in["task"] == task], grid, [task])
                if earlier and _competed(earlier, own, grid) and earlier.tried > best.tried:
                    search = earlier
            entries[task] = self._entry(best.runs, best, search, grid, paper_sized)
        return entries

    def best_overall(
        self, encoder: str, deciding: Sequence[str], tasks: Sequence[str] = DOWNSTREAM
    ) -> Entries:
        """The scores of the one setting that wins over the `deciding` tasks of Table 1."""
        entries, grid = dict.fromkeys(tasks, Entry()), GRIDS[encoder]
        dim = self.width_of(encoder, self.width)
        if best := tuning.winner(self.runs(encoder, dim), grid, deciding):
            fair = dim in (None, PAPER_WIDTH) and _covered(best.runs, deciding)
            for task, own in best.runs[best.runs["task"].isin(tasks)].groupby("task"):
                entries[task] = self._entry(own, best, best, grid, fair)
        return entries

    def trained(
        self,
        encoder: str,
        vectors: str,
        figures: Mapping[str, Published],
        tasks: Sequence[str],
        projected_to: int | None = None,
        **fixed: Any,
    ) -> Entries:
        """Its runs on the paper's `vectors`, or else on the report's; failing that, `figures`."""
        runs = self._by_encoder.get(encoder, self._nothing)
        runs = tuning.matching(runs, {**_TRAINED, **{k: [v] for k, v in fixed.items()}})
        unprojected = runs.index.isin(tuning.matching(runs, {"projected_from": [None]}).index)
        runs = runs[~unprojected & (runs["dim"] == projected_to) if projected_to else unprojected]
        counts = runs["vectors_settings"].value_counts(sort=False).sort_index()
        ranked = counts.sort_values(ascending=False, kind="stable").index
        usable = [text for text in ranked if vectors_family(text) == vectors]
        own_vectors = usable[0] if usable else self.condition.vectors_settings

        entries = dict.fromkeys(tasks, Entry())
        if not self.synthetic:
            entries |= {
                task: Entry(mean, marks={QUOTED: ""}) for task, (mean, _) in figures.items()
            }
        runs = runs[(runs["vectors_settings"] == own_vectors) & runs["task"].isin(tasks)]
        runs, marks = _one_model(runs)
        for task, own in runs.groupby("task"):
            if best := tuning.best_on_dev(own, [task]):
                fair = bool(usable) and projected_to in (None, PAPER_WIDE)
                # The paper gives one run of a trained encoder, so any number of seeds will do.
                entries[task] = self._scored(best.runs, _describe(best.settings, {}), marks, fair)
        return entries

    def padding(self, task: str, metric: str) -> Entry:
        results = self._results
        shares = results["test"][(results["task"] == task) & (results["metric"] == metric)]
        return Entry(shares.iloc[0], comparable=not self.synthetic) if len(shares) else Entry()

    @staticmethod
    def width_of(encoder: str, dim: int) -> int | None:
        """None for BOE, which is as wide as its word vectors."""
        return dim if encoder in tuning.RANDOM_ENCODERS else None

    def _entry(
        self, runs: pd.DataFrame, best: Winner, search: Winner, grid: Grid, paper_sized: bool
    ) -> Entry:
        first, size, marks = runs.iloc[0], tuning.grid_size(grid), {}
        name = NAMES[first["encoder"]]
        if len(runs) < SEEDS:
            marks[FEWER_SEEDS] = _seeds(len(runs))
        if search.tried < size:
            tried = f"{name}: {search.tried} of {size} settings"
            marks[SMALLER_GRID] = tried if search.tried else "settings from outside it"
        if (shared := min(search.shared_seeds, best.shared_seeds)) < min(SEEDS, len(runs)):
            marks[SHORTER_SEARCH] = f"{name}: {_seeds(shared)}"
        fair = paper_sized and vectors_family(first["vectors_settings"]) in ("glove", "random")
        fair &= all(best.settings.get(key) in grid[key] for key in _DEFINING if key in grid)
        return self._scored(runs, _describe(best.settings, grid), marks, fair)

    def _scored(self, runs: pd.DataFrame, setting: str, marks: dict[str, str], fair: bool) -> Entry:
        test = runs["test"].to_numpy()
        like_the_paper = not self.synthetic and self.condition.protocol == "paper"
        return Entry(
            mean=float(test.mean()),
            std=float(test.std()) if len(test) > 1 else None,
            marks=marks,
            comparable=fair and like_the_paper and _covered(runs, runs["task"].unique()),
            dim=int(runs["dim"].iloc[0]),
            setting=setting,
        )


def _one_model(runs: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The runs of the file with most tasks; in a tie the best on dev, then the first by hash."""
    files = runs["settings"].map(_file_hash)
    if files.nunique() < 2:
        return runs, {}
    ranks = runs.groupby(files.rename("file")).agg(tasks=("task", "nunique"), dev=("dev", "mean"))
    chosen = ranks.sort_values(["tasks", "dev", "file"], ascending=[False, False, True]).index[0]
    return runs[files == chosen], {OTHER_MODELS: f"shown: {chosen[:8]}, of {len(ranks)}"}


def _file_hash(settings: str) -> str:
    values = json.loads(settings)
    return values.get("checkpoint") or values.get("content") or ""


def _competed(earlier: Winner, runs: pd.DataFrame, grid: Grid) -> bool:
    same = {name: [value] for name, value in earlier.settings.items()}
    return not tuning.matching(tuning.matching(runs, grid), same).empty


def _covered(runs: pd.DataFrame, tasks: Sequence[str]) -> bool:
    """A declared file may be an excerpt, which stands for the whole only where it has the words."""
    vectors = json.loads(runs["vectors_settings"].iloc[0])
    if "stands_for" not in vectors:
        return True
    coverage = runs["coverage"][runs["task"].isin(tasks)]
    return vectors["dim"] == PAPER_WORD_WIDTH and bool((coverage >= _LEAST_COVERAGE).all())


def _describe(settings: Mapping[str, Any], grid: Grid) -> str:
    """As overrides, without those that the grid fixes at the same value."""
    return " ".join(
        f"{name}={tuning.as_typed(value)}"
        for name, value in settings.items()
        if list(grid.get(name, ())) != [value]
    )


def _seeds(count: int) -> str:
    return f"{count} seed{'s' * (count != 1)}"
