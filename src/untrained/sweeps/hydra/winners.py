"""Gives the points of a grid with `winners` the settings that won on dev in another experiment.

winners: {of: table1}                    each task's own winner
winners: {of: table1, best_on: probing}  one winner over these tasks, written as for `tasks=`
winners: {of: table1, dim: 512}          the winner at this width, not at that of most results
winners: {of: table1, keep: 16}          the best 16, to be compared again on more seeds
"""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import pandas as pd

from untrained.errors import InputError, warn
from untrained.io.files import canonical_json
from untrained.results import tuning
from untrained.results.cell import SHARED_SETTINGS, Cell
from untrained.results.table import SETTING, main_scores
from untrained.settings import Count, Settings, build
from untrained.sweeps.choices import Config
from untrained.sweeps.hydra.grids import WINNERS, Grids
from untrained.sweeps.plan import Planner
from untrained.sweeps.request import Blueprint

_NOT_FOR_THE_SEARCH = ["experiment", "encoder", "dim", "name"]
_NOT_FOR_THE_SEARCH += ["dry_run", "hydra.sweeper.show_status"]


@dataclass(eq=False)
class _Search(Settings):
    of: str = "table1"
    best_on: str | list[Any] = "task"
    dim: Count | None = None
    keep: Count = 1


class Winners:
    """A setting on the command line is kept: the rest come from the best run that has it too."""

    def __init__(
        self,
        results: Callable[[], pd.DataFrame],
        planner: Planner,
        grids: Grids,
        arguments: Sequence[str],
        flags: Sequence[str] = (),
    ) -> None:
        """`arguments` and Hydra's `flags` are those of the sweep's command line."""
        self._flags = flags
        self._scores = cache(lambda: tuning.matching(main_scores(results()), tuning.PLAIN))
        self._planner, self._axes_of = planner, cache(grids.axes_of)
        overrides = [argument.lstrip("+").partition("=") for argument in arguments]
        self._given = {key: value for key, _, value in overrides}
        self._chosen: dict[str, list[dict[str, Any]]] = {}

    def resolve(self, points: Iterable[Config]) -> Iterator[Config]:
        for point in points:
            config = dict(point)
            asked = config.pop(WINNERS, None)
            if asked is None:
                yield config
            elif isinstance(asked, dict):
                yield from self._tuned(config, build(_Search, asked, WINNERS))
            else:
                raise InputError(f"Write winners: {{of: EXPERIMENT}}, not winners: {asked}.")

    def _tuned(self, config: Config, search: _Search) -> Iterator[Config]:
        grid = tuning.grid_in(self._axes_of(search.of), config["encoder"]["_name_"])
        if not grid:  # that experiment tunes nothing of this encoder
            yield config
            return
        # Planning the deciding cells tells which data, vectors and protocol their results have.
        tasks = config["tasks"] if search.best_on == "task" else search.best_on
        deciding = self._planner.plan([{**config, "tasks": tasks}])
        if search.best_on == "task":
            parts = [({**config, "tasks": [w.task.as_item()]}, [w.cell]) for w in deciding]
        else:
            parts = [(config, [work.cell for work in deciding])]
        for own, cells in parts:
            unseeded = [{**cell.as_json(), "seed": None} for cell in cells]
            if (key := canonical_json([unseeded, vars(search)])) not in self._chosen:
                self._chosen[key] = self._choose(config, cells, grid, search)
            yield from (_with(own, settings) for settings in self._chosen[key])

    def _choose(
        self, config: Config, cells: Sequence[Cell], searched: tuning.Grid, search: _Search
    ) -> list[dict[str, Any]]:
        setup, tasks = cells[0].setup, [cell.task for cell in cells]
        own = {k: [v] for k, v in setup.settings.items() if k not in ("dim", *tuning.PLAIN)}
        grid = {name: searched.get(name, value) for name, value in own.items()}
        given = [key.removeprefix("encoder.") for key in self._given]
        kept = {name: own[name] for name in (*tuning.MODEL, *given) if name in own}
        runs = tuning.matching(self._comparable(config, cells, search), kept)
        best = list(islice(tuning.ranked_in(runs, grid, tasks), search.keep))
        if not best:
            raise InputError(
                f"This sweep needs {search.of}'s best {setup.encoder} on {', '.join(tasks)}, and "
                "there is no result with a dev score and the same data, vectors and protocol. "
                f"First run:\n  {self._search_command(config, search)}"
            )
        if best[0].tried < (size := tuning.grid_size(grid)):
            tried = f"{best[0].tried} of the {size} settings of {search.of}"
            warn(f"The best {setup.encoder} is chosen from {tried}.")
        return [one.settings for one in best]

    def _comparable(self, config: Config, cells: Sequence[Cell], search: _Search) -> pd.DataFrame:
        """The encoder's runs under the condition of `cells`, at the width of the search."""
        setup, scores = cells[0].setup, self._scores()
        condition = {
            "data": cells[0].data,
            "vectors_settings": canonical_json(setup.vectors),
            "evaluator": setup.evaluator,
            "computation": setup.computation,
        }
        runs = scores[(scores[list(condition)] == condition).all(axis="columns")]
        protocols = {cell.task: cell.setup.protocol["name"] for cell in cells}
        expected = runs["task"].map(lambda task: protocols.get(task, setup.protocol["name"]))
        runs = runs[runs["protocol"] == expected.astype(str)]
        versions = runs["task"].map({cell.task: cell.content for cell in cells}).astype(str)
        own = runs[(runs["encoder"] == setup.encoder) & (runs["data_id"] == versions)]
        widths = (setup.settings.get(key) for key in ("truncated_from", "projected_from", "dim"))
        width = next(filter(None, widths), 0)
        if width == config["dim"]:  # else it is as wide as its word vectors or its model make it
            # A width with only a few of the settings holds this sweep's own results, not a search.
            counts = own.drop_duplicates(SETTING)["dim"].value_counts()
            searched = counts[(counts > search.keep) | (counts == counts.max())]
            runs = runs[runs["dim"].isin(searched.index)]
            width = search.dim or tuning.fullest_width(runs, self._usual_width(search))
        return own[own["dim"] == width]

    def _usual_width(self, search: _Search) -> int:
        return self._axes_of(search.of)[0].get("dim", [Blueprint.dim])[0]

    def _search_command(self, config: Config, search: _Search) -> str:
        dropped, width = list(_NOT_FOR_THE_SEARCH), search.dim
        if search.best_on != "task":  # this sweep has other tasks, at the width of the search
            dropped, width = [*dropped, "tasks"], width or config["dim"]
        elif search.keep > 1:  # a second stage, which usually goes on at the width of the first
            width = width or config["dim"]
        overrides = [f"{key}={value}" for key, value in self._given.items() if key not in dropped]
        if width not in (None, self._usual_width(search)):
            overrides.append(f"dim={width}")
        command = ["untrained", "run", "-m", *self._flags, f"experiment={search.of}"]
        return shlex.join([*command, *overrides])


def _with(config: Config, settings: dict[str, Any]) -> Config:
    shared = {name: value for name, value in settings.items() if name in SHARED_SETTINGS}
    own = {
        name: value
        for name, value in settings.items()
        if name in config["encoder"].keys() - tuning.MODEL
    }
    return {**config, **shared, "encoder": {**config["encoder"], **own}}
