"""Follows a sweep through its files: shows its progress, and copies its results into MLflow."""

import math
import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from untrained.errors import warn
from untrained.progress import console, progress, say
from untrained.results.cell import Cell
from untrained.results.records import without_rows
from untrained.results.store import Result, Store
from untrained.results.tracking import Tracker, TrackingError, server_address
from untrained.sweeps.jobfile import JobFile, started_jobs

_SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_REPORTS = 60
_SECONDS_BETWEEN_SYNCS = 5
_SECONDS_AFTER_FAILED_SYNC = 60


class Watcher:
    def __init__(self, store: Store, cells: Iterable[Cell], sweep: str) -> None:
        self.cells = {cell.id: cell for cell in cells}
        self.store, self.sweep, self.tracker = store, sweep, Tracker(store, self.cells.values())
        self.results: dict[str, Result] = {}
        self.errors: dict[str, str] = {}
        self._jobs: dict[JobFile, list[str]] = {}
        self._unlogged: list[Result] = []
        self._warned: set[tuple[str, str]] = set()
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
        started, done_before = time.monotonic(), len(self.results)
        # With a server, jobs log by themselves. A terminal has its progress bar.
        next_sync = math.inf if server_address() else started
        next_report = math.inf if console.is_terminal else started + SECONDS_BETWEEN_REPORTS
        with progress("Cells", len(self.cells) - done_before) as advance:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                advance(self.look())
                if (now := time.monotonic()) >= next_report:
                    done, failed = len(self.results), len(self._failed())
                    say(report(len(self.cells), done, failed, done - done_before, now - started))
                    next_report = now + SECONDS_BETWEEN_REPORTS
                if self._unlogged and now >= next_sync:
                    worked = self.sync(is_last=False)
                    pause = _SECONDS_BETWEEN_SYNCS if worked else _SECONDS_AFTER_FAILED_SYNC
                    # A sync lists a large store's runs, and must leave the CPU to the jobs.
                    next_sync = time.monotonic() + max(pause, 2 * (time.monotonic() - now))

    def _failed(self) -> set[str]:
        return (self.errors.keys() & self.cells.keys()) - self.results.keys()

    def look(self, everywhere: bool = False) -> int:
        """Reads what running jobs have finished since the last look, and returns how much."""
        jobs, before = self._jobs, len(self.results)
        started = {job for sweep in {job.sweep for job in jobs} for job in started_jobs(sweep)}
        for job in (job for job in jobs if jobs[job] and (everywhere or job in started)):
            status = job.status()  # first, so that an ended job's last results are seen below
            self.errors |= status.errors if status else {}
            for cell_id in jobs[job]:
                if cell_id not in self.results and self.store.path_of(cell_id).exists():
                    self._collect(cell_id)
            if status and status.ended:
                jobs[job].clear()
        return len(self.results) - before

    def sync(self, failures: Mapping[Cell, str] | None = None, is_last: bool = True) -> bool:
        coming = () if is_last else self.cells.keys() - self.results.keys()
        expected = {self.cells[cell_id].setup.id for cell_id in coming}
        try:
            with progress("Logging to MLflow", None):
                self.tracker.sync(self._unlogged, failures, self.sweep, expected.__contains__)
        except TrackingError as error:
            warn(f"{error}\nNo result is lost. Catch up with: untrained sync --store {self.store}")
            return False
        self._unlogged = []
        return True

    def read_again(self, result: Result) -> None:
        self._unlogged.remove(result)
        self._collect(result.cell.id)

    def _collect(self, cell_id: str) -> None:
        if result := self.store.read(cell_id):
            result = self.results[cell_id] = without_rows(result)
            self._unlogged.append(result)
            for message in result.warnings:
                # Hundreds of cells may give one warning, each with its own figures.
                if (kind := (result.cell.task, re.sub(r"\d+", "0", message))) not in self._warned:
                    self._warned.add(kind)
                    warn(f"{result.cell.task}: {message}.")


def report(total: int, done: int, failed: int, new: int, seconds: float) -> str:
    """A line of progress. `new` of the `done` cells were computed in the last `seconds`."""
    line = f"{done:,} of {total:,} cells done"
    if failed:
        line += f" and {failed:,} failed"
    line += f" after {_duration(seconds)}"
    if new and (left := total - done - failed):
        line += f"; about {_duration(seconds * left / new)} left"
    return f"{line}."


def _duration(seconds: float) -> str:
    hours, minutes = divmod(max(1, round(seconds / 60)), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
