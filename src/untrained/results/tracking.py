"""Copies results into MLflow, any number of times, without duplicates."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from untrained.errors import warn
from untrained.results import records
from untrained.results.cell import Cell, Setup
from untrained.results.connection import Connection, TrackingError, first_line, server_address
from untrained.results.names import Names, model_id, stored_names, with_names
from untrained.results.run_labels import renamed, run_names, winning_cells
from untrained.results.store import Result, Store
from untrained.results.table import results_table

__all__ = ["Tracker", "TrackingError", "server_address"]

_SINGLE_QUERIES = 20  # for more setups than this, listing every run is quicker


@dataclass(eq=False)
class _Run:
    id: str
    start: int  # milliseconds since 1970, as is `end`
    end: int | None
    status: str
    tags: dict[str, str]
    seconds: dict[str, float]  # the metrics that say how long its cells took
    claims: dict[str, str] = field(default_factory=dict)  # task -> cell, in this call

    @classmethod
    def of(cls, run: Any) -> "_Run":
        info, seconds = run.info, records.seconds_among(run.data.metrics)
        return cls(info.run_id, info.start_time, info.end_time, info.status, run.data.tags, seconds)

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.tags)

    def has_logged(self, result: Result) -> bool:
        """Under the metrics' present names, which follow a table's labels."""
        logged = self.tags.get(records.cell_tag(result.cell))
        names = json.loads(logged)["metrics"] if logged else []
        own = (metric["name"] for metric in result.metrics)
        return bool(logged) and all(old == new for old, new in zip(names, own, strict=False))

    def holder(self, cell: Cell) -> str | None:
        """The id of the cell that has this run's place for the task of `cell`."""
        logged = self.tags.get(records.cell_tag(cell))
        return json.loads(logged)["id"] if logged else self.claims.get(cell.task)


class Tracker(Connection):
    _takes_artifacts = True

    def __init__(self, store: Store, cells: Iterable[Cell] = ()) -> None:
        """A new run gets a name that tells it from the other runs of `cells`."""
        super().__init__(store)
        self._setups = {cell.setup.id: cell.setup for cell in cells}

    @cached_property
    def _names(self) -> Names:
        return stored_names(self._store)

    @cached_property
    def _run_names(self) -> dict[str, str]:
        return run_names(self._setups.values(), self._names)

    def sync(
        self,
        results: Iterable[Result],
        failures: Mapping[Cell, str] | None = None,
        sweep: str = "",
        is_expected: Callable[[str], bool] = lambda setup_id: False,
    ) -> int:
        """Logs the results that MLflow lacks, and marks failed cells. Returns how many were new.

        A run stays running while `is_expected` says that more cells of its setup will come.
        """
        # A migration: earlier releases kept an audit's checks as results with no metrics.
        scored, failures = [result for result in results if result.metrics], failures or {}
        if not scored and not failures:
            return 0
        by_setup = defaultdict(list)
        for result in scored:
            by_setup[result.cell.setup.id].append(result)
        with self.session():
            runs = self._runs_of([*(result.cell for result in scored), *failures])
            new = sum(self._log_missing(runs, own) for own in by_setup.values())
            for cell, message in failures.items():
                run = self._run_for(runs, cell, sweep, time.time())
                run.tags[records.error_tag(cell)] = message
                self.client.log_batch(run.id, params=_params(cell.setup))
                self.client.set_tag(run.id, records.error_tag(cell), message[:4000])
            for setup_id, alike in runs.items():
                for run in (run for run in alike if run.claims):
                    self._settle(run, is_expected(setup_id))
        return new

    def open_runs(self, cells: Iterable[Cell], sweep: str) -> dict[str, str]:
        """Creates runs ahead of the jobs that will log to them. Returns each cell's run."""
        cells = list(cells)
        with self.session():
            runs = self._runs_of(cells)
            opened = {cell.id: self._run_for(runs, cell, sweep, time.time()).id for cell in cells}
            for run in (run for alike in runs.values() for run in alike if run.claims):
                self.client.set_tag(run.id, records.PLANNED, records.planned(run.tags, run.claims))
                self._settle(run, is_expected=True)
        return opened

    def log(self, run_id: str, result: Result) -> None:
        """For a job, whose run the driver has made. The run's last cell finishes it."""
        with self._translating_errors():
            run = _Run.of(self.client.get_run(run_id))
            self._log(run, [result])
            self._clear_error(run, result.cell)
            self._settle(run, records.lacks_cells(run.tags))

    def close_abandoned_runs(self, is_expected: Callable[[str], bool]) -> None:
        """Ends the running runs, unless a job with their setup's id is still expected."""
        with self.session():
            for run in list(self.runs("attributes.status = 'RUNNING'")):
                if setup_id := run.data.tags.get("setup_id"):
                    self._settle(_Run.of(run), is_expected(setup_id))

    def label_runs(self) -> None:
        """Brings each run's name, and its tags `name` and `winner`, in line with all the others."""
        from mlflow.entities import RunTag

        with self.session():
            runs = self._our_runs()
            setups = [records.setup_in(run.data.tags) for run in runs]
            held = [_results_in([run]) for run in runs]
            names = {**_names_in(runs), **stored_names(self._store)}
            table = results_table(result for own in held for result in own)
            winners, wanted = winning_cells(with_names(table, names)), run_names(setups, names)
            for run, setup, own in zip(runs, setups, held, strict=True):
                run_id, run_name = run.info.run_id, run.info.run_name
                won = sorted(result.cell.task for result in own if result.cell.id in winners)
                tags = {
                    "mlflow.runName": renamed(run_name, wanted[setup.id], setup.id),
                    records.NAME: names.get(model_id(setup), ""),
                    records.WINNER: ", ".join(won)[:4000],
                }
                changed = {key: v for key, v in tags.items() if v != run.data.tags.get(key, "")}
                if given := [RunTag(key, value) for key, value in changed.items() if value]:
                    self.client.log_batch(run_id, tags=given)
                for key in (key for key, value in changed.items() if not value):
                    self.client.delete_tag(run_id, key)

    def results(self) -> list[Result]:
        """What MLflow holds, without predictions."""
        with self.session():
            runs = self._our_runs()
        return _results_in(runs)

    def table(self) -> pd.DataFrame:
        """The results table of what MLflow holds."""
        with self.session():
            runs = self._our_runs()
        return with_names(results_table(_results_in(runs)), _names_in(runs))

    def _our_runs(self) -> list[Any]:
        return [run for run in self.runs() if "setup_id" in run.data.tags]

    def experiment_id(self) -> str:
        with self.session():
            return self.experiment

    def _runs_of(self, cells: Iterable[Cell]) -> dict[str, list[_Run]]:
        """The runs of each of the cells' setups, oldest first."""
        runs: dict[str, list[_Run]] = {cell.setup.id: [] for cell in cells}
        few = len(runs) <= _SINGLE_QUERIES
        for condition in [f"tags.setup_id = '{name}'" for name in runs] if few else [""]:
            for run in self.runs(condition):
                if (alike := runs.get(run.data.tags.get("setup_id"))) is not None:
                    alike.append(_Run.of(run))
        return runs

    def _run_for(self, runs: dict[str, list[_Run]], cell: Cell, sweep: str, start: float) -> _Run:
        """The run that holds the cell or has room for it. Changed data gets a run of its own."""
        alike = runs[cell.setup.id]
        holders = [run.holder(cell) for run in alike]
        if cell.id not in holders and None not in holders:
            created = self._create_run(cell.setup, len(alike) + 1, sweep, start)
            alike.append(_Run.of(created))
            holders.append(None)
        run = alike[holders.index(cell.id if cell.id in holders else None)]
        run.claims[cell.task] = cell.id
        return run

    def _create_run(self, setup: Setup, number: int, sweep: str, start: float) -> Any:
        tags = records.run_tags(setup, sweep)
        if self._names and (name := self._names.get(model_id(setup))):
            tags[records.NAME] = name
        run_name = self._run_names.get(setup.id) or run_names([setup], self._names)[setup.id]
        run_name += f" ({number})" if number > 1 else ""
        return self.client.create_run(self.experiment, int(1000 * start), tags, run_name)

    def _log_missing(self, runs: dict[str, list[_Run]], results: Sequence[Result]) -> int:
        """Logs each run's new results in one go, which is several times quicker than one by one."""
        missing = defaultdict(list)
        for result in results:
            began = result.finished - sum(result.seconds.values())
            run = self._run_for(runs, result.cell, result.sweep, began)
            if not run.has_logged(result):
                missing[run].append(result)
            self._clear_error(run, result.cell)
        for run, own in missing.items():
            self._log(run, own)
        return sum(map(len, missing.values()))

    def _log(self, run: _Run, results: Sequence[Result]) -> None:
        from mlflow.entities import Metric, RunTag

        is_first, metrics, tags = not run.has(records.CELL), [], dict[str, str]()
        for result in results:
            moment = int(1000 * result.finished)  # so a metric that is sent twice is stored once
            metrics += [Metric(*pair, moment, 0) for pair in records.metrics(result).items()]
            tags |= records.result_tags(result)
        self.client.log_batch(run.id, metrics, _params(results[0].cell.setup) if is_first else [])
        # Apart, since MLflow splits a large batch and might send the tags before the scores.
        self.client.log_batch(run.id, tags=[RunTag(*tag) for tag in tags.items()])
        run.tags |= tags
        run.seconds |= records.seconds_among({metric.key: metric.value for metric in metrics})
        if is_first and self._takes_artifacts:
            try:
                self.client.log_dict(run.id, results[0].config, "config.yaml")
            except Exception as error:  # each kind of storage has errors of its own
                self._takes_artifacts = False
                warn(f"MLflow has the scores, but cannot store config.yaml: {first_line(error)}")

    def _clear_error(self, run: _Run, cell: Cell) -> None:
        if run.tags.pop(records.error_tag(cell), None):
            self.client.delete_tag(run.id, records.error_tag(cell))

    def _settle(self, run: _Run, is_expected: bool) -> None:
        """Sets the run's status, and its end so that its duration is the time of its cells."""
        if is_expected:
            if run.status != "RUNNING":
                self.client.update_run(run.id, "RUNNING")
            return
        status = "FINISHED" if run.has(records.CELL) else "KILLED"
        if run.has(records.ERROR):
            status = "FAILED"
        end = run.start + sum(round(1000 * seconds) for seconds in run.seconds.values())
        if (run.status, run.end) != (status, end):
            self.client.set_terminated(run.id, status, end)


def _results_in(runs: Iterable[Any]) -> list[Result]:
    held = (records.results_in(run.data.tags, run.data.metrics) for run in runs)
    return list({result.cell.id: result for own in held for result in own}.values())


def _names_in(runs: Iterable[Any]) -> Names:
    named = (run.data.tags for run in runs if records.NAME in run.data.tags)
    return {model_id(records.setup_in(tags)): tags[records.NAME] for tags in named}


def _params(setup: Setup) -> list[Any]:
    from mlflow.entities import Param

    return [Param(*param) for param in records.params(setup).items()]
