"""Fills a table's rows from the results of one condition."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from untrained.paper.conditions import PaperScope, vectors_family
from untrained.paper.grids import (
    DOWNSTREAM,
    GRIDS,
    NAMES,
    RANDOM_ENCODERS,
    SEEDS,
    WIDE,
    WIDTH,
    WIDTHS,
    WORD_WIDTH,
)
from untrained.paper.published import CITATION, published
from untrained.results import tuning
from untrained.results.entries import QUOTED, Entries, Entry, Row
from untrained.results.table import guesses_by, main_scores
from untrained.results.tuning import Grid, Winner, counted

FEWER_SEEDS, SMALLER_GRID, SHORTER_SEARCH, OTHER_MODELS = "†", "‡", "¶", "◊"
MEANINGS = {
    FEWER_SEEDS: f"Fewer seeds than the paper's {SEEDS}",
    SMALLER_GRID: "A smaller grid than the paper's",
    SHORTER_SEARCH: "Settings were compared on fewer seeds than were scored",
    QUOTED: f"Quoted from {CITATION}, or computed from a quoted figure",
    OTHER_MODELS: "Other files or checkpoints of this model have results too",
}
_TRAINED: Grid = {"weights": ["trained", None], "pool_padding": [None]}
# Few columns, and text as Python objects: these are sliced thousands of times.
_TEXTS = ["encoder", "init", "pooling", "settings", "vectors_settings", "task", "caveat"]
_NUMBERS = ["seed", "dim", "dev", "test", "coverage"]
_LEAST_COVERAGE = 0.99  # of a task's tokens, for a file that stands for published vectors
_DEFINING = ("init", "normal_std", "pooling")  # with another value, it is not the paper's model


class Study:
    def __init__(self, scope: PaperScope, dim: int | None = None) -> None:
        self.scope = scope
        self.condition, self.synthetic = scope.condition, scope.condition.data == "demo"
        # Beside scores on other vectors, the paper's figures would invite a false comparison.
        self.quotes = not self.synthetic and self.condition.family in ("glove", "none")
        self._results = scope.results.assign(task=scope.results["task"].str.removeprefix("demo/"))
        scores = main_scores(self._results)[_TEXTS + _NUMBERS].astype(dict.fromkeys(_TEXTS, object))
        self._by_encoder = dict(list(scores.groupby("encoder")))
        self._nothing = scores.iloc[:0]
        self.guesses = guesses_by("task", self._results)

        sized = scores[scores["encoder"].isin(RANDOM_ENCODERS) & scores["task"].isin(DOWNSTREAM)]
        main = sized[sized["vectors_settings"] == self.condition.vectors_settings]
        random = sized[sized["vectors_settings"].map(vectors_family) == "random"]
        plain = tuning.matching(main, tuning.PLAIN)
        widths = [tuning.fullest_width(runs, WIDTH) for runs in (plain, random, main)]
        self.width: int = next(filter(None, [dim, *widths, WIDTH]))
        self.width_rule = "chosen with --dim" if dim else "the width that fills most entries"
        run = set(plain["dim"].tolist())
        wider = max((width for width in run if width > self.width), default=6 * self.width)
        self.wide: int = WIDE if WIDE in run or self.width == WIDTH else wider
        self.widths = sorted(run.union(WIDTHS if self.width == WIDTH else [self.width]))
        self.word_width = json.loads(self.condition.vectors_settings).get("dim", WORD_WIDTH)
        texts = set(scores["vectors_settings"])
        drawn = {json.loads(text)["dim"] for text in texts if vectors_family(text) == "random"}
        narrowest = min(drawn - {self.width}, default=WORD_WIDTH)
        self.random_word_width: int = WORD_WIDTH if WORD_WIDTH in drawn else narrowest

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
            fair = dim in (None, WIDTH) and _covered(best.runs, deciding)
            for task, own in best.runs[best.runs["task"].isin(tasks)].groupby("task"):
                entries[task] = self._entry(own, best, best, grid, fair)
        return entries

    def trained(
        self,
        place: tuple[int, str, str],
        encoder: str,
        vectors: str,
        tasks: Sequence[str] = DOWNSTREAM,
        projected_to: int | None = None,
        **fixed: Any,
    ) -> Row:
        """Its runs on the paper's `vectors`, or else on the report's; failing that, a quotation.

        `place` is the table, label and group under which the paper prints it.
        """
        figures = published(*place)
        runs = self._by_encoder.get(encoder, self._nothing)
        runs = tuning.matching(runs, {**_TRAINED, **{k: [v] for k, v in fixed.items()}})
        unprojected = runs.index.isin(tuning.matching(runs, {"projected_from": [None]}).index)
        runs = runs[~unprojected & (runs["dim"] == projected_to) if projected_to else unprojected]
        counts = runs["vectors_settings"].value_counts(sort=False).sort_index()
        ranked = counts.sort_values(ascending=False, kind="stable").index
        usable = [text for text in ranked if vectors_family(text) == vectors]
        own_vectors = usable[0] if usable else self.condition.vectors_settings

        entries = dict.fromkeys(tasks, Entry())
        if self.quotes:
            entries |= {
                task: Entry(mean, marks={QUOTED: ""}) for task, (mean, _) in figures.items()
            }
        runs = runs[(runs["vectors_settings"] == own_vectors) & runs["task"].isin(tasks)]
        runs, marks = _one_model(runs)
        for task, own in runs.groupby("task"):
            if best := tuning.best_on_dev(own, [task]):
                fair = bool(usable) and projected_to in (None, WIDE)
                # The paper gives one run of a trained encoder, so any number of seeds will do.
                about = {"setting": _describe(best.settings, {}), "search": best.search}
                entries[task] = self._scored(best.runs, fair, marks=marks, **about)
        return Row(place[1], entries, figures, "reference", place[2])

    def padding(self, task: str, metric: str) -> Entry:
        results = self._results
        shares = results["test"][(results["task"] == task) & (results["metric"] == metric)]
        return Entry(shares.iloc[0], comparable=not self.synthetic) if len(shares) else Entry()

    @staticmethod
    def width_of(encoder: str, dim: int) -> int | None:
        """None for BOE, which is as wide as its word vectors."""
        return dim if encoder in RANDOM_ENCODERS else None

    def _entry(
        self, runs: pd.DataFrame, best: Winner, search: Winner, grid: Grid, paper_sized: bool
    ) -> Entry:
        first, size, marks = runs.iloc[0], tuning.grid_size(grid), {}
        name = NAMES[first["encoder"]]
        if len(runs) < SEEDS:
            marks[FEWER_SEEDS] = counted(len(runs), "seed")
        if search.tried < size:
            tried = f"{name}: {search.tried} of {size} settings"
            marks[SMALLER_GRID] = tried if search.tried else "settings from outside it"
        for one in (best, search):
            if one.stages[0].seeds < min(SEEDS, len(runs)):
                marks[SHORTER_SEARCH] = f"{name}: {one.rounds}"
        how = best.search
        if search is not best:
            earlier = f"{search.search}, at {self.width:,} features"
            how = earlier if how == tuning.NO_CHOICE else f"{earlier}; here, {how}"
        fair = paper_sized and vectors_family(first["vectors_settings"]) in ("glove", "random")
        fair &= all(best.settings.get(key) in grid[key] for key in _DEFINING if key in grid)
        return self._scored(
            runs, fair, setting=_describe(best.settings, grid), search=how, marks=marks
        )

    def _scored(self, runs: pd.DataFrame, fair: bool, **about: Any) -> Entry:
        fair &= not self.synthetic and self.condition.protocol == "paper"
        fair &= _covered(runs, runs["task"].unique())
        return Entry.of(runs, comparable=fair, **about)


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
    return vectors["dim"] == WORD_WIDTH and bool((coverage >= _LEAST_COVERAGE).all())


def _describe(settings: Mapping[str, Any], grid: Grid) -> str:
    """As overrides, without those that the grid fixes at the same value."""
    return " ".join(
        f"{name}={tuning.as_typed(value)}"
        for name, value in settings.items()
        if list(grid.get(name, ())) != [value]
    )
