"""A job on disk. It holds its resolved configs, so an edit to `conf/` cannot reach a queued job.

STORE/sweeps/SWEEP/jobs/N.json     what to compute
STORE/sweeps/SWEEP/status/N.json   written when the job starts, and again when it ends
STORE/sweeps/SWEEP/logs/N.log      its output, under `launcher=local`
"""

import json
import os
import re
import socket
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from untrained.errors import check_format
from untrained.io.files import write_text
from untrained.results.cell import Cell
from untrained.results.checks import read_check
from untrained.results.store import Store
from untrained.sweeps.carried import split_off_secrets, with_secrets
from untrained.sweeps.choices import Choice
from untrained.tasks.task import Origin

if TYPE_CHECKING:
    from untrained.sweeps.checks import PlannedCheck
    from untrained.sweeps.plan import Work

FORMAT = 1


@dataclass
class Status:
    ended: bool = False
    errors: dict[str, str] = field(default_factory=dict)  # by the id of a cell or a check
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    started: float = field(default_factory=lambda: psutil.Process().create_time())

    @property
    def is_running_here(self) -> bool:
        if self.ended or self.host != socket.gethostname():
            return False
        try:
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.started) < 2 and process.status() != "zombie"
        except psutil.Error:
            return False


@dataclass(frozen=True, eq=False)
class Assignment:
    """A cell of a job. Its spec stays plain values, since only a job has the secrets for it."""

    cell: Cell
    task: Origin
    config: dict[str, Any]  # its spec, without secrets
    secrets: str | None = None  # the variable that carries them
    run: str | None = None  # the MLflow run, if the job should log by itself

    @property
    def whole_config(self) -> dict[str, Any]:
        return with_secrets(self.config, self.secrets)

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "cell": self.cell.as_json(), "task": asdict(self.task)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Assignment":
        cell, task = Cell.from_json(values["cell"]), Origin(**values["task"])
        return cls(**{**values, "cell": cell, "task": task})


@dataclass(frozen=True, eq=False)
class CheckAssignment:
    """A check of a job, with the cells whose encoder and tasks it looks at."""

    id: str
    check: Choice
    place: str
    cells: Sequence[Assignment]

    def as_json(self) -> dict[str, Any]:
        cells = [cell.as_json() for cell in self.cells]
        return {**vars(self), "check": self.check.as_config(), "cells": cells}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "CheckAssignment":
        cells = [*map(Assignment.from_json, values["cells"])]
        return cls(values["id"], Choice.from_config(values["check"]), values["place"], cells)


def _assigned(cells: Sequence["Work"], runs: Mapping[str, str]) -> list[Assignment]:
    split = cache(lambda spec: split_off_secrets(spec.as_config()))
    return [
        Assignment(work.cell, work.task, config, secrets, runs.get(work.cell.id))
        for work in cells
        for config, secrets in [split(work.spec)]
    ]


@dataclass(frozen=True)
class JobFile:
    path: Path

    @classmethod
    def create(
        cls, sweep: Path, number: int, cells: Sequence["Work"], runs: Mapping[str, str]
    ) -> "JobFile":
        """`runs` has the MLflow run of each cell that the job should log by itself."""
        return cls._written(sweep, number, cells=[one.as_json() for one in _assigned(cells, runs)])

    @classmethod
    def of_checks(cls, sweep: Path, number: int, checks: Sequence["PlannedCheck"]) -> "JobFile":
        assigned = (
            CheckAssignment(one.id, Choice.of(one.check), one.place, _assigned(one.cells, {}))
            for one in checks
        )
        return cls._written(sweep, number, cells=[], checks=[one.as_json() for one in assigned])

    @classmethod
    def _written(cls, sweep: Path, number: int, **content: Any) -> "JobFile":
        job = cls(sweep / "jobs" / f"{number}.json")
        write_text(job.path, json.dumps({"format": FORMAT, **content}))
        return job

    @property
    def sweep(self) -> Path:
        return self.path.parents[1]

    @property
    def store(self) -> Store:
        return Store(self.sweep.parents[1])

    @property
    def log(self) -> Path:
        return self.sweep / "logs" / f"{self.path.stem}.log"

    def _content(self) -> dict[str, Any]:
        content = json.loads(self.path.read_bytes())
        check_format(self.path, content["format"], FORMAT)
        return content

    def assignments(self) -> list[Assignment]:
        return [*map(Assignment.from_json, self._content()["cells"])]

    def checks(self) -> list[CheckAssignment]:
        return [*map(CheckAssignment.from_json, self._content().get("checks", []))]

    def unfinished(self) -> list[str]:
        """The ids of its cells that have no result, and of its checks that have no record."""
        cells = [cell.id for cell in self.cells() if not self.store.read(cell.id)]
        return cells + [one.id for one in self.checks() if not read_check(self.store, one.id)]

    def cells(self) -> list[Cell]:
        return [assignment.cell for assignment in self.assignments()]

    def status(self) -> Status | None:
        try:
            return Status(**json.loads((self.sweep / "status" / self.path.name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def set_status(self, status: Status) -> None:
        write_text(self.sweep / "status" / self.path.name, json.dumps(asdict(status)))


def new_sweep(store: Store, name: str) -> Path:
    """The folder for a new sweep's jobs. It is not made yet."""
    label = re.sub(r"[^\w-]", "-", name, flags=re.ASCII)[:40]
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    return store.folder / "sweeps" / f"{label}-{stamp}"


def started_jobs(sweep: Path) -> list[JobFile]:
    return [JobFile(sweep / "jobs" / path.name) for path in sweep.glob("status/[!.]*.json")]
