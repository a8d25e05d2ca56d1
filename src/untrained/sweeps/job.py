"""Runs one job: the loop over its unfinished cells, or its checks, with the store behind it."""

import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from untrained.encoders.adapters.derived import with_sources
from untrained.encoders.base import Encoder
from untrained.encoders.sameness import serves_every_seed
from untrained.errors import UntrainedError, describe
from untrained.evaluation.loop import Loop
from untrained.evaluation.trial import Scores, Trial
from untrained.io.files import digest
from untrained.progress import say
from untrained.results.checks import CheckRecord, read_check, write_check
from untrained.results.connection import TrackingError
from untrained.results.store import Result
from untrained.results.tracking import Tracker
from untrained.sweeps.editions import WITNESS, watched_in, witness_of
from untrained.sweeps.jobfile import Assignment, CheckAssignment, JobFile, Status
from untrained.sweeps.loader import Loader
from untrained.sweeps.provenance import result_of
from untrained.sweeps.spec import BuiltSpec, Spec


def run_job(file: JobFile, loader: Loader | None = None) -> dict[str, str]:
    """Goes on past a cell that fails, and returns each such cell's error."""
    job = _Job(file, loader or Loader())
    job.report(ended=False)
    job.run()
    job.report(ended=True)
    return job.errors


def _spec_of(assignment: Assignment) -> Spec:
    spec = Spec.from_config(assignment.whole_config)
    if planned := assignment.cell.setup.settings.get("weights_hash"):  # they may round otherwise
        encoder = spec.blueprint.encoder.changed(weights_hash=planned)
        return replace(spec, blueprint=replace(spec.blueprint, encoder=encoder))
    return spec


class _Job:
    def __init__(self, file: JobFile, loader: Loader) -> None:
        self.file, self.store, self.loader = file, file.store, loader
        self.errors: dict[str, str] = {}
        self.tracker: Tracker | None = Tracker(self.store)
        self.encoders: dict[str, Encoder] = {}
        self.unfinished: dict[Trial, Assignment] = {}
        self._witness_of = cache(witness_of)

    def report(self, ended: bool) -> None:
        with suppress(OSError):  # on a full disk, the cells' own errors say more
            self.file.set_status(Status(ended, self.errors))

    def run(self) -> None:
        for check in self.file.checks():
            if not read_check(self.store, check.id):
                with self._guarding([check.id]):
                    write_check(self.store, check.id, self._checked(check))
        spec = None
        for assignment in self.file.assignments():
            if not self.store.read(assignment.cell.id):
                with self._guarding([assignment.cell.id]):
                    spec = _spec_of(assignment)
                    self.unfinished[self._open(spec, assignment)] = assignment
        if spec and self.unfinished:  # a job's cells have one evaluator and one machine
            loop = Loop(spec.evaluator.make("evaluator"), spec.machine, self._save, self._guard)
            loop.run(list(self.unfinished))

    def _checked(self, assignment: CheckAssignment) -> CheckRecord:
        specs = [*map(_spec_of, assignment.cells)]
        trials = [*map(self._open, specs, assignment.cells)]
        found = assignment.check.cls().on(trials, specs[0].machine)
        encoder, tasks = assignment.cells[0].cell.setup.describe(), [t.task.name for t in trials]
        witness = self._witness(trials[0])
        return CheckRecord(assignment.check.name, encoder, tasks, assignment.place, found, witness)

    def _open(self, spec: Spec, assignment: Assignment) -> Trial:
        task, built = self.loader.task(assignment.task), BuiltSpec(spec, self.loader)
        planned, found = assignment.cell, built.cell(task)
        if (found.setup.id, found.content) != (planned.setup.id, planned.content):
            raise UntrainedError("Its data, word vectors or code changed after it was planned.")
        trial = built.trial(task)
        if not trial.encoder:
            return trial
        encoder = with_sources(trial.encoder, partial(self._shared, seed=spec.seed))
        return replace(trial, encoder=self._shared(encoder, spec.seed))

    def _shared(self, encoder: Encoder, seed: int) -> Encoder:
        """One object for the job's encoders that give the same features, so that it runs once."""
        vectors = getattr(encoder.word_vectors, "identity", None)
        key = [encoder.name, encoder.identity, encoder.width, vectors]
        drawn_with = None if serves_every_seed(encoder) else seed
        return self.encoders.setdefault(digest([*key, drawn_with]), encoder)

    def _save(self, trial: Trial, scores: Scores) -> None:
        own = self.unfinished[trial]
        config = {**own.config, "task": asdict(own.task)}
        result = result_of(own.cell, trial, scores, sweep=self.file.sweep.name, config=config)
        if witness := self._witness(trial):
            result = replace(result, details={**result.details, WITNESS: witness})
        if not self.store.read(result.cell.id):  # another sweep may have been quicker
            self.store.write(result)
            self._log(own.run, result)
        del self.unfinished[trial]

    def _witness(self, trial: Trial) -> list[str] | None:
        watched = watched_in(trial.encoder) if trial.encoder else []
        return [row for one in watched for row in self._witness_of(one, trial.task)] or None

    def _log(self, run: str | None, result: Result) -> None:
        if run and self.tracker:
            try:
                self.tracker.log(run, result)
            except TrackingError:
                self.tracker = None  # the driver or `untrained sync` catches up

    def _guard(self, trials: Sequence[Trial]) -> Any:
        return self._guarding(self.unfinished[t].cell.id for t in trials if t in self.unfinished)

    @contextmanager
    def _guarding(self, ids: Iterable[str]) -> Iterator[None]:
        """Records a failure for these cells or checks, which are not looked at before it."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not isinstance(error, UntrainedError | OSError):
                say(traceback.format_exc())  # a bug, ours or in the user's encoder
            for failed in ids:
                self.errors.setdefault(failed, describe(error))
            self.report(ended=False)
