"""Follows a sweep through its files: shows each result as it lands, and copies it into MLflow."""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from untrained.errors import warn
from untrained.progress import console, progress, say
from untrained.results.cell import Cell
from untrained.results.store import Result, Store
from untrained.results.tracking import Tracker, TrackingError, server_address
from untrained.sweeps.jobfile import JobFile, started_jobs

_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BETWEEN_SYNCS = 5
_SECONDS_AFTER_FAILED_SYNC = 60


class Watcher:
    def __init__(self, store: Store, cells: Iterable[Cell], sweep: str) -> None:
        self.store, self.sweep, self.tracker = store, sweep, Tracker(store)
        self.cells = {cell.id: cell for cell in cells}
        self.results: dict[str, Result] = {}
        self.errors: dict[str, str] = {}
        self._jobs: dict[JobFile, list[str]] = {}
        self._unlogged: list[Result] = []
        for cell_id in self.cells:
            self._collect(cell_id)

    def follow(self, job: JobFile, cells: Iterable[Cell]) -> None:
        self._jobs = {**self._jobs, job: [cell.id for cell in cells if cell.id in self.cells]}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Watches from another thread while the block runs."""
        stop = threading.Event()
        thread = threading.Thread(target=self._watch, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
        thread.join()

    def _watch(self, stop: threading.Event) -> None:
        # With a server, jobs log by themselves.
        next_sync = math.inf if server_address() else 0.0
        with progress("Cells", len(self.cells) - len(self.results)) as advance:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                advance(self.look())
                if self._unlogged and time.monotonic() >= next_sync:
                    worked = self.sync()
                    pause = _SECONDS_BETWEEN_SYNCS if worked else _SECONDS_AFTER_FAILED_SYNC
                    next_sync = time.monotonic() + pause

    def look(self, everywhere: bool = False) -> int:
        """Reads what running jobs have finished since the last look, and returns how much."""
        jobs, before = self._jobs, len(self.results)
        started = {job for sweep in {job.sweep for job in jobs} for job in started_jobs(sweep)}
        for job in (job for job in jobs if jobs[job] and (everywhere or job in started)):
            status = job.status()  # first, so that an ended job's last results are seen below
            self.errors |= status.errors if status else {}
            for cell_id in jobs[job]:
                if cell_id not in self.results and self.store.path_of(cell_id).exists():
                    self._announce(self._collect(cell_id))
            if status and status.ended:
                jobs[job].clear()
        return len(self.results) - before

    def sync(self, failures: Mapping[Cell, str] | None = None) -> bool:
        try:
            with progress("Logging to MLflow", None):
                self.tracker.sync(self._unlogged, failures, self.sweep)
        except TrackingError as error:
            warn(f"{error}\nNo result is lost. Catch up with: untrained sync --store {self.store}")
            return False
        self._unlogged = []
        return True

    def _collect(self, cell_id: str) -> Result | None:
        if result := self.store.read(cell_id):
            result = self.results[cell_id] = replace(result, predictions="", targets="")
            self._unlogged.append(result)
            for message in result.warnings:
                warn(f"{result.cell.task}: {message}.")
        return result

    def _announce(self, result: Result | None) -> None:
        if result and not console.is_terminal:  # a terminal has its progress bar
            main = result.metrics[0]
            count = f"[{len(self.results):,}/{len(self.cells):,}]"
            say(f"{count} {result.cell.describe()}: {main['name']} {main['test']:.1f}")
