"""A job on disk. It holds its resolved configs, so an edit to `conf/` cannot reach a queued job.

STORE/sweeps/SWEEP/jobs/N.json     what to compute
STORE/sweeps/SWEEP/status/N.json   written when the job starts, and again when it ends
STORE/sweeps/SWEEP/logs/N.log      its output, under `launcher=local`
"""

import json
import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from untrained.errors import check_format
from untrained.io.files import write_text
from untrained.results.cell import Cell
from untrained.results.store import Store
from untrained.sweeps.carried import split_off_secrets

if TYPE_CHECKING:
    from untrained.sweeps.plan import Work

FORMAT = 1


@dataclass
class Status:
    ended: bool = False
    errors: dict[str, str] = field(default_factory=dict)  # by cell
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


@dataclass(frozen=True)
class JobFile:
    path: Path

    @classmethod
    def create(
        cls, sweep: Path, number: int, cells: Sequence["Work"], runs: Mapping[str, str]
    ) -> "JobFile":
        """`runs` has the MLflow run of each cell that the job should log by itself."""
        entries = [
            {
                "cell": work.cell.as_json(),
                "config": config,
                "secrets": variable,
                "task": asdict(work.task),
                "run": runs.get(work.cell.id),
            }
            for work in cells
            for config, variable in [split_off_secrets(work.config)]
        ]
        job = cls(sweep / "jobs" / f"{number}.json")
        write_text(job.path, json.dumps({"format": FORMAT, "cells": entries}))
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

    def entries(self) -> list[dict[str, Any]]:
        content = json.loads(self.path.read_bytes())
        check_format(self.path, content["format"], FORMAT)
        return [{**entry, "cell": Cell.from_json(entry["cell"])} for entry in content["cells"]]

    def cells(self) -> list[Cell]:
        return [entry["cell"] for entry in self.entries()]

    def status(self) -> Status | None:
        try:
            return Status(**json.loads((self.sweep / "status" / self.path.name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def set_status(self, status: Status) -> None:
        write_text(self.sweep / "status" / self.path.name, json.dumps(asdict(status)))


def started_jobs(sweep: Path) -> list[JobFile]:
    return [JobFile(sweep / "jobs" / path.name) for path in sweep.glob("status/[!.]*.json")]
