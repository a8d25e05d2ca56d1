"""Copies results into MLflow, any number of times, without duplicates."""

import json
import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from untrained.errors import UntrainedError
from untrained.io.files import replacing
from untrained.io.locks import file_lock
from untrained.results import records
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result, Store

_DATABASE = "mlflow.db"
_PAGE = 1000
_SINGLE_QUERIES = 20  # for more setups than this, listing every run is quicker
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # By default a call to a server that is down blocks for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


class TrackingError(UntrainedError):
    """MLflow cannot be reached or written. Result files are not affected."""


def server_address() -> str | None:
    """The tracking server that jobs can log to themselves, if one is named."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    return uri if uri.startswith(("http://", "https://")) else None


def tracking_uri(store: Store) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(store.folder / _DATABASE)


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + quote(path.as_posix(), safe="/:")  # or `?` would end the path


def set_environment() -> None:
    """Must come before MLflow is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


@dataclass
class _Run:
    id: str
    status: str
    tags: dict[str, str]
    claims: dict[str, str] = field(default_factory=dict)  # task -> cell, in this call

    @property
    def has_cells(self) -> bool:
        return any(name.startswith(records.CELL) for name in self.tags)

    def holder(self, cell: Cell) -> str | None:
        """The id of the cell that has this run's place for the task of `cell`."""
        logged = self.tags.get(records.cell_tag(cell))
        return json.loads(logged)["id"] if logged else self.claims.get(cell.task)


class Tracker:
    def __init__(self, store: Store) -> None:
        self._store = store

    def sync(
        self,
        results: Iterable[Result],
        failures: Mapping[Cell, str] | None = None,
        sweep: str = "",
    ) -> int:
        """Logs the results that MLflow lacks, and marks failed cells. Returns how many were new."""
        results, failures = list(results), failures or {}
        new = 0
        with self._session():
            runs = self._runs_of([*(result.cell for result in results), *failures])
            for result in results:
                run = self._run_for(runs, result.cell, result.sweep)
                if records.cell_tag(result.cell) not in run.tags:
                    self._log(run.id, result, with_config=not run.has_cells)
                    run.tags |= records.result_tags(result)
                    new += 1
                if run.tags.pop(records.error_tag(result.cell), None):
                    self.client.delete_tag(run.id, records.error_tag(result.cell))
            for cell, message in failures.items():
                run = self._run_for(runs, cell, sweep)
                run.tags[records.error_tag(cell)] = message
                self.client.log_batch(run.id, params=_params(cell.setup))
                self.client.set_tag(run.id, records.error_tag(cell), message[:4000])
            for run in (run for alike in runs.values() for run in alike if run.claims):
                failed = any(name.startswith(records.ERROR) for name in run.tags)
                if run.status != (status := "FAILED" if failed else "FINISHED"):
                    self.client.set_terminated(run.id, status)
        return new

    def open_runs(self, cells: Iterable[Cell], sweep: str) -> dict[str, str]:
        """Creates runs ahead of the jobs that will log to them. Returns each cell's run."""
        cells = list(cells)
        with self._session():
            runs = self._runs_of(cells)
            return {cell.id: self._run_for(runs, cell, sweep).id for cell in cells}

    def log(self, run_id: str, result: Result) -> None:
        """For a job, whose run the driver has made."""
        with self._translating_errors():
            self._log(run_id, result, with_config=True)
            self.client.set_terminated(run_id)

    def close_abandoned_runs(self, is_expected: Callable[[str], bool]) -> None:
        """Marks empty runs as killed, unless a job with their setup's id is still expected."""
        with self._session():
            for run in self.runs("attributes.status = 'RUNNING'"):
                setup_id = run.data.tags.get("setup_id")
                if setup_id and not is_expected(setup_id):
                    self.client.set_terminated(run.info.run_id, "KILLED")

    def results(self) -> list[Result]:
        """What MLflow holds, without predictions. Running and killed runs do not count."""
        with self._session():
            runs = [run for run in self.runs() if run.info.status in ("FINISHED", "FAILED")]
        found = {
            result.cell.id: result
            for run in runs
            for result in records.results_in(run.data.tags, run.data.metrics)
        }
        return list(found.values())

    def experiment_id(self) -> str:
        with self._session():
            return self._experiment

    @contextmanager
    def _session(self) -> Iterator[None]:
        # MLflow crashes when several processes create one database or experiment, and two drivers
        # must not both create a missing run.
        with self._translating_errors(), file_lock(self._store.folder / "mlflow.lock"):
            yield

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # MLflow passes on its drivers' errors, of any type
            reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
            raise TrackingError(f"MLflow cannot be used: {reason}") from error

    @cached_property
    def client(self) -> Any:
        set_environment()
        from mlflow import MlflowClient

        for name in ("mlflow", "alembic"):  # they log a traceback for each error that they raise
            logging.getLogger(name).setLevel(logging.CRITICAL)
        database = self._store.folder / _DATABASE
        if self._is_embedded and not database.exists():
            # Making the tables takes seconds, and a kill midway would leave them unusable.
            with replacing(database) as draft:
                MlflowClient(_sqlite_uri(draft)).search_experiments()
        return MlflowClient(tracking_uri(self._store))

    @cached_property
    def _experiment(self) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "untrained"
        artifacts = None if server_address() else (self._store.folder / "artifacts").as_uri()
        if experiment := self.client.get_experiment_by_name(name):
            if self._is_embedded and experiment.artifact_location != artifacts:
                self._move_artifacts(experiment.artifact_location, artifacts)
            return experiment.experiment_id
        kind = {"mlflow.experimentKind": "custom_model_development"}  # not a language model's
        return self.client.create_experiment(name, artifacts, kind)

    @property
    def _is_embedded(self) -> bool:
        return tracking_uri(self._store) == _sqlite_uri(self._store.folder / _DATABASE)

    def _move_artifacts(self, old: str, new: str | None) -> None:
        """Follows a store that was moved or copied. MLflow has no call to change its paths."""
        with closing(sqlite3.connect(self._store.folder / _DATABASE)) as database, database:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"UPDATE {table} SET {column} = REPLACE({column}, ?, ?)", (old, new)
                )

    def runs(self, condition: str = "") -> Iterator[Any]:
        token = None
        while True:
            page = self.client.search_runs(
                [self._experiment],
                condition,
                max_results=_PAGE,
                order_by=["attributes.start_time ASC"],
                page_token=token,
            )
            yield from page
            if not (token := page.token):
                return

    def _runs_of(self, cells: Iterable[Cell]) -> dict[str, list[_Run]]:
        """The runs of each of the cells' setups, oldest first."""
        runs: dict[str, list[_Run]] = {cell.setup.id: [] for cell in cells}
        few = len(runs) <= _SINGLE_QUERIES
        for condition in [f"tags.setup_id = '{name}'" for name in runs] if few else [""]:
            for run in self.runs(condition):
                if (alike := runs.get(run.data.tags.get("setup_id"))) is not None:
                    alike.append(_Run(run.info.run_id, run.info.status, dict(run.data.tags)))
        return runs

    def _run_for(self, runs: dict[str, list[_Run]], cell: Cell, sweep: str) -> _Run:
        """The run that holds the cell or has room for it. Changed data gets a run of its own."""
        alike = runs[cell.setup.id]
        holders = [run.holder(cell) for run in alike]
        if cell.id not in holders and None not in holders:
            tags, name = records.run_tags(cell.setup, sweep), records.run_name(cell.setup)
            created = self.client.create_run(self._experiment, tags=tags, run_name=name)
            alike.append(_Run(created.info.run_id, created.info.status, tags))
            holders.append(None)
        run = alike[holders.index(cell.id if cell.id in holders else None)]
        run.claims[cell.task] = cell.id
        return run

    def _log(self, run_id: str, result: Result, with_config: bool) -> None:
        from mlflow.entities import Metric, RunTag

        if with_config:
            self.client.log_dict(run_id, result.config, "config.yaml")
        time = int(1000 * result.finished)  # so a metric that is sent twice is stored once
        self.client.log_batch(
            run_id,
            [Metric(key, value, time, 0) for key, value in records.metrics(result).items()],
            _params(result.cell.setup),
            [RunTag(*tag) for tag in records.result_tags(result).items()],
        )


def _params(setup: Setup) -> list[Any]:
    from mlflow.entities import Param

    return [Param(*param) for param in records.params(setup).items()]
