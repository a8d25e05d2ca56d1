"""Gives the points of a grid with `winners` the settings that won on dev in the store.

winners: {best_on: task}              each task's own winner, at Table 1's width
winners: {best_on: classification}    one winner over Table 1's classification tasks
winners: {best_on: correlation}       one over its correlation tasks
winners: {best_on: task, dim: 512}    the winner at another width
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from untrained.errors import InputError, warn
from untrained.io.files import canonical_json
from untrained.results import tuning
from untrained.results.cell import SHARED_SETTINGS, Cell
from untrained.results.store import Store
from untrained.results.table import main_scores, results_table
from untrained.settings import Count, Settings, build
from untrained.sweeps.choices import Config
from untrained.sweeps.hydra.grids import WINNERS
from untrained.sweeps.plan import Planner

_TASK_GROUPS = {"classification": tuning.CLASSIFICATION, "correlation": tuning.CORRELATION}
_NOT_FOR_TABLE1 = ("experiment", "encoder", "dim", "dry_run", "hydra.sweeper.show_status")


@dataclass(eq=False)
class _Request(Settings):
    best_on: Literal["task", "classification", "correlation"] = "task"
    dim: Count | None = None


class Winners:
    """A setting on the command line is kept: the rest come from the best run that has it too."""

    def __init__(self, store: Store, planner: Planner, arguments: Sequence[str]) -> None:
        self._store, self._planner = store, planner
        overrides = [argument.lstrip("+").partition("=") for argument in arguments]
        self._given = {key: value for key, _, value in overrides}
        self._chosen: dict[str, dict[str, Any]] = {}

    def resolve(self, points: Iterable[Config]) -> Iterator[Config]:
        for point in points:
            config = dict(point)
            request = config.pop(WINNERS, None)
            if request is None or config["encoder"]["_name_"] not in tuning.GRIDS:
                yield config
            elif isinstance(request, dict):
                yield from self._tuned(config, build(_Request, request, WINNERS))
            else:
                raise InputError(f"Write winners: {{best_on: task}}, not winners: {request}.")

    def _tuned(self, config: Config, request: _Request) -> Iterator[Config]:
        # Planning the deciding cells tells which data, vectors and protocol their results have.
        tasks = _TASK_GROUPS.get(request.best_on, config["tasks"])
        deciding = self._planner.cells_of(self._planner.request({**config, "tasks": tasks}))
        if request.best_on in _TASK_GROUPS:
            cells = [work.cell for work in deciding]
            yield _with(config, self._settings(cells, request.dim, config["dim"]))
            return
        for work in deciding:
            own = {**config, "tasks": [work.task.as_item()]}
            yield _with(own, self._settings([work.cell], request.dim, tuning.PAPER_WIDTH))

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return tuning.matching(main_scores(results_table(self._store.results())), tuning.PLAIN)

    def _settings(self, cells: Sequence[Cell], dim: int | None, advised: int) -> dict[str, Any]:
        """`advised` is the width at which to run Table 1, if the store has none of it."""
        setup = cells[0].setup
        condition = {
            "data": cells[0].data,
            "vectors_settings": canonical_json(setup.vectors),
            "protocol": setup.protocol["name"],
            "evaluator": setup.evaluator,
            "computation": setup.computation,
        }
        kept = {
            name: [value]
            for name, value in setup.settings.items()
            if name != "dim" and {name, f"encoder.{name}"} & self._given.keys()
        }
        versions = {cell.task: cell.content for cell in cells}
        key = canonical_json([setup.encoder, condition, kept, versions, dim])
        if key not in self._chosen:
            runs = self._scores[(self._scores[list(condition)] == condition).all(axis="columns")]
            width = dim or tuning.table1_width(runs) or advised
            runs = runs[runs["data_id"] == runs["task"].map(versions).astype(str)]
            runs = runs[runs["encoder"] == setup.encoder]
            if setup.encoder in tuning.RANDOM_ENCODERS:  # BOE is as wide as its word vectors
                runs = runs[runs["dim"] == width]
            self._chosen[key] = self._choose(tuning.matching(runs, kept), cells, width)
        return self._chosen[key]

    def _choose(self, runs: pd.DataFrame, cells: Sequence[Cell], width: int) -> dict[str, Any]:
        encoder, tasks = cells[0].setup.encoder, [cell.task for cell in cells]
        grid = tuning.GRIDS[encoder]
        best = tuning.winner(runs, grid, tasks)
        if best is None:
            raise InputError(
                f"This sweep needs Table 1's best {encoder} on {', '.join(tasks)}, and the store "
                "has none with the same data, vectors and protocol. First run:\n  "
                + self._table1_command(width, same_tasks=len(cells) == 1)
            )
        if best.tried < (size := tuning.grid_size(grid)):
            warn(f"The best {encoder} is chosen from {best.tried} of the paper's {size} settings.")
        return best.settings

    def _table1_command(self, width: int, same_tasks: bool) -> str:
        dropped = _NOT_FOR_TABLE1 if same_tasks else (*_NOT_FOR_TABLE1, "tasks")
        overrides = [f"{key}={value}" for key, value in self._given.items() if key not in dropped]
        overrides += [f"dim={width}"] * (width != tuning.PAPER_WIDTH)
        return shlex.join(["untrained", "run", "-m", "experiment=table1", *overrides])


def _with(config: Config, settings: dict[str, Any]) -> Config:
    shared = {name: value for name, value in settings.items() if name in SHARED_SETTINGS}
    own = {name: value for name, value in settings.items() if name not in SHARED_SETTINGS}
    return {**config, **shared, "encoder": {**config["encoder"], **own}}
