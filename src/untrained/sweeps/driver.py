"""Runs the cells of a plan that have no result yet."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from untrained.errors import UntrainedError, warn
from untrained.io.drafts import clear_abandoned
from untrained.progress import say
from untrained.results.cell import Cell
from untrained.results.connection import import_mlflow
from untrained.results.store import Store
from untrained.results.tracking import TrackingError, server_address
from untrained.results.tuning import counted
from untrained.sweeps.activity import Activity
from untrained.sweeps.jobfile import JobFile, new_sweep
from untrained.sweeps.launchers.base import Launcher
from untrained.sweeps.plan import Work, pack
from untrained.sweeps.queue import Queue, queued_jobs, slurm_folder, submitted_mark, why_unreported
from untrained.sweeps.relabel import relabel
from untrained.sweeps.watcher import Watcher


class Driver:
    def __init__(self, cells: Sequence[Work], store: Store, name: str, known: int = 0) -> None:
        """`known` counts the sweep's other cells, which exports already hold."""
        self.cells, self.store, self._known = cells, store, known
        self.sweep = new_sweep(store, name)
        self.watcher = Watcher(store, (work.cell for work in cells), self.sweep.name)
        self._job_count = 0
        # Jobs that an earlier driver left in SLURM are followed, not submitted again.
        missing = {work.cell.id for work in self._missing()}
        self._adopted = {
            job: own
            for job in (queued_jobs(store) if missing else ())
            if (own := [cell for cell in job.cells() if cell.id in missing])
        }
        self._queued = {cell.id for own in self._adopted.values() for cell in own}
        self._to_run = [work for work in self._missing() if work.cell.id not in self._queued]

    def plan(self) -> str:
        counts = [counted(len(self.cells) + self._known, "cell")]
        if self._known:
            counts.append(f"{self._known:,} known from exports")
        counts.append(f"{len(self.watcher.results):,} done")
        if self._queued:
            counts.append(f"{len(self._queued):,} already queued")
        jobs = counted(len(pack(self._to_run)), "job")
        return f"Plan: {', '.join(counts)}, {len(self._to_run):,} to run in {jobs}."

    def run(self, launcher: Launcher, catch_up: bool = True) -> dict[Cell, str]:
        """Returns the cells that are left without a result, each with its error.

        `catch_up` also brings the rest of MLflow up to date, even with nothing to run.
        """
        for work in self.cells:
            result = self.watcher.results.get(work.cell.id)
            if result and relabel(result, work.classes, self.store):
                self.watcher.read_again(result)
        if not catch_up and not self._missing():
            return {}
        for within in ("results/*", "sweeps/*", "sweeps/*/*"):
            clear_abandoned(self.store.folder, within)
        for job, own in self._adopted.items():
            self.watcher.follow(job, own)
        try:
            self._run_cells(self._to_run, launcher, self._adopted)
            # A driver that died in the middle of submitting may have left jobs that cannot start.
            doubtful = {
                cell.id
                for job, own in self._adopted.items()
                for cell in own
                if not submitted_mark(job.sweep).exists()
            }
            if lost := [work for work in self._missing() if work.cell.id in doubtful]:
                self._run_cells(lost, launcher, ())
        except KeyboardInterrupt:
            if self._adopted or slurm_folder(self.sweep).exists():
                say("The jobs that SLURM already has go on. To stop them, use scancel.")
            raise
        failures = {work.cell: self.watcher.errors[work.cell.id] for work in self._missing()}
        if self.watcher.sync(failures):
            with suppress(UntrainedError):  # only tidying; `untrained sync` does it too
                self.watcher.tracker.close_abandoned_runs(Activity.of(self.store).expects)
                if catch_up:
                    self.watcher.tracker.label_runs()
        return failures

    def _missing(self) -> list[Work]:
        return [work for work in self.cells if work.cell.id not in self.watcher.results]

    def _run_cells(
        self, cells: Sequence[Work], launcher: Launcher, adopted: Collection[JobFile]
    ) -> None:
        jobs = self._write_jobs(cells, launcher) if cells else []
        if not jobs and not adopted:
            return
        if launcher.runs_here:
            # The watcher's thread would import it, while jobs use what it has half imported.
            import_mlflow()
        with self.watcher.watching():
            errors = launcher.run(jobs) if jobs else {}
            Queue(self.store, {*jobs, *adopted}).wait()
        self.watcher.look(everywhere=True)
        self.watcher.errors |= errors
        for job in [*jobs, *adopted]:
            for cell in job.cells():
                self.watcher.errors.setdefault(cell.id, why_unreported(job))

    def _write_jobs(self, cells: Sequence[Work], launcher: Launcher) -> list[JobFile]:
        launcher.prepare({work.spec.machine for work in cells}, len(pack(cells)))
        packed = pack(launcher.placed_cells(cells))
        runs = {}
        if server_address():
            try:
                runs = self.watcher.tracker.open_runs((w.cell for w in cells), self.sweep.name)
            except TrackingError as error:
                warn(f"{error}\nThe sweep goes on, and logs its results when it ends.")
        jobs = []
        for own in packed:
            job = JobFile.create(self.sweep, self._job_count, own, runs)
            self.watcher.follow(job, (work.cell for work in own))
            jobs.append(job)
            self._job_count += 1
        return jobs
