"""Runs the checks that a store has no record of yet, in jobs, as the driver does cells."""

import socket
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from untrained.credentials import redacted
from untrained.errors import CellsFailed
from untrained.evaluation.trial import Trial
from untrained.progress import progress
from untrained.results.checks import CheckRecord, check_path, read_check
from untrained.results.store import Store
from untrained.sweeps.checks import Check, Found, PlannedCheck
from untrained.sweeps.editions import Editions
from untrained.sweeps.jobfile import JobFile, new_sweep
from untrained.sweeps.launchers.base import Launcher
from untrained.sweeps.plan import Planner
from untrained.sweeps.queue import Queue, queued_jobs, why_unreported
from untrained.sweeps.request import Blueprint, Request


@dataclass(frozen=True, eq=False)
class Checker:
    store: Store
    planner: Planner
    launcher: Launcher
    editions: Editions

    def run(self, check: type[Check], requests: Sequence[Request], name: str) -> list[Found]:
        """What it finds for each request, which has one encoder, one protocol and one seed."""
        planned = [self._planned(check, request) for request in requests]
        records = self._records({one.id: one for one in planned if one}, name)
        return [
            records[one.id].found if one else _run_here(check, request)
            for one, request in zip(planned, requests, strict=True)
        ]

    def _planned(self, check: type[Check], request: Request) -> PlannedCheck | None:
        """None for an object, which can go to no job."""
        if not (cells := self.planner.cells_of(request)):
            return None
        launcher = type(self.launcher).__name__.lower()
        place = f"{socket.gethostname()} {request.machine.device} {launcher}"
        return PlannedCheck(check, cells, place if check.is_timing else "")

    def _records(self, planned: dict[str, PlannedCheck], name: str) -> dict[str, CheckRecord]:
        # Jobs that an earlier audit left in SLURM are waited for, not submitted again.
        queued = queued_jobs(self.store) if planned else {}
        Queue(self.store, [job for job in queued if planned.keys() & job.unfinished()]).wait()
        missing = [one for one in planned.values() if not self._is_kept(one)]
        errors = self._launch(missing, name) if missing else {}
        records = {key: own for key in planned if (own := read_check(self.store, key))}
        if failed := [one for one in planned.values() if one.id not in records]:
            raise CellsFailed(
                f"The check {failed[0].check.name} failed on {failed[0].cells[0].cell.describe()}: "
                + redacted(errors.get(failed[0].id, "Its record has gone. Run the command again."))
            )
        return records

    def _is_kept(self, planned: PlannedCheck) -> bool:
        record, first = read_check(self.store, planned.id), planned.cells[0]
        if record and first.may_be_stale and not self.editions.bears_out(first, record.witness):
            check_path(self.store, planned.id).unlink()  # the encoder has changed since
            return False
        return record is not None

    def _launch(self, checks: Sequence[PlannedCheck], name: str) -> dict[str, str]:
        """Returns the error of each that fails."""
        packed = defaultdict(list)
        for one in checks:
            packed[one.cells[0].job_key].append(one)
        self.launcher.prepare({one.cells[0].spec.machine for one in checks}, len(packed))
        sweep = new_sweep(self.store, name)
        jobs = [
            JobFile.of_checks(sweep, number, [*map(self._placed, own)])
            for number, own in enumerate(packed.values())
        ]
        with progress("Checking", None):
            reported = self.launcher.run(jobs)
            Queue(self.store, jobs).wait()
        errors = {key: why_unreported(job) for job in jobs for key in job.unfinished()}
        for status in filter(None, (job.status() for job in jobs)):
            errors |= status.errors
        return errors | reported

    def _placed(self, planned: PlannedCheck) -> PlannedCheck:
        return replace(planned, cells=self.launcher.placed_cells(planned.cells))


def _run_here(check: type[Check], request: Request) -> Found:
    (encoder,), (protocol,), (seed,) = request.encoders, request.protocols, request.seeds
    assert not isinstance(encoder, Blueprint)
    trials = [Trial(encoder, task, protocol, seed) for task in request.tasks]
    return check().on(trials, request.machine)
