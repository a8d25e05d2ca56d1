"""What a store's sweeps are doing now, and what went wrong in earlier ones."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from untrained.results.cell import Cell
from untrained.results.store import Store
from untrained.sweeps.jobfile import started_jobs
from untrained.sweeps.queue import queued_jobs


@dataclass
class Activity:
    running: list[Cell] = field(default_factory=list)
    queued: list[Cell] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)  # each cell's latest

    @classmethod
    def of(cls, store: Store) -> "Activity":
        activity, in_slurm = cls(), queued_jobs(store)
        for job, state in in_slurm.items():
            (activity.queued if state.startswith("pending") else activity.running).extend(
                job.cells()
            )
        statuses = [
            (job, status)
            for sweep in store.folder.glob("sweeps/*")
            for job in started_jobs(sweep)
            if (status := job.status())
        ]
        for job, status in sorted(statuses, key=lambda pair: pair[1].started):
            activity.errors |= status.errors
            if job not in in_slurm and status.is_running_here:
                activity.running += job.cells()
        return activity

    def states(self, cells: Collection[Cell], done: Collection[str]) -> list[str]:
        """For each cell: done, running, queued, failed or missing."""
        state = dict.fromkeys(self.errors, "failed")
        state |= {cell.id: "queued" for cell in self.queued}
        state |= {cell.id: "running" for cell in self.running}
        return ["done" if cell.id in done else state.get(cell.id, "missing") for cell in cells]

    def expects(self, setup_id: str) -> bool:
        return setup_id in self._expected_setups

    @cached_property
    def _expected_setups(self) -> set[str]:
        return {cell.setup.id for cell in self.running + self.queued}
