"""Runs one job: the loop over its unfinished cells, with the store behind it."""

import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

from untrained.encoders.base import Encoder
from untrained.encoders.sameness import may_change_unseen
from untrained.errors import UntrainedError, describe
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Loop, Machine
from untrained.evaluation.trial import Scores, Trial
from untrained.io.files import digest
from untrained.progress import say
from untrained.results.cell import BATCHES, Cell
from untrained.results.connection import TrackingError
from untrained.results.store import Result
from untrained.results.tracking import Tracker
from untrained.sweeps.carried import with_secrets
from untrained.sweeps.choices import Choice
from untrained.sweeps.editions import WITNESS, witness_of
from untrained.sweeps.jobfile import JobFile, Status
from untrained.sweeps.parts import Parts
from untrained.sweeps.plan import setup_of
from untrained.sweeps.provenance import result_of
from untrained.sweeps.request import part_of, protocol_in
from untrained.sweeps.texts import content_of
from untrained.tasks.sources import Reference


def run_job(file: JobFile, parts: Parts | None = None) -> dict[str, str]:
    """Goes on past a cell that fails, and returns each such cell's error."""
    job = _Job(file, parts or Parts())
    job.report(ended=False)
    job.run()
    job.report(ended=True)
    return job.errors


class _Job:
    def __init__(self, file: JobFile, parts: Parts) -> None:
        self.file, self.store, self.parts = file, file.store, parts
        self.errors: dict[str, str] = {}
        self.tracker: Tracker | None = Tracker(self.store)
        self.encoders: dict[str, Encoder] = {}
        self.unfinished: dict[Trial, dict[str, Any]] = {}  # each with its entry in the job file
        self._witness_of = cache(witness_of)

    def report(self, ended: bool) -> None:
        with suppress(OSError):  # on a full disk, the cells' own errors say more
            self.file.set_status(Status(ended, self.errors))

    def run(self) -> None:
        for entry in self.file.entries():
            if not self.store.read(entry["cell"].id):
                with self._guarding([entry["cell"]]):
                    self.unfinished[self._open(entry)] = entry
        if self.unfinished:
            config = next(iter(self.unfinished.values()))["config"]
            evaluator = Choice.from_config(config["evaluator"]).make("evaluator")
            loop = Loop(evaluator, part_of(config, Machine), self._save, self._guard)
            loop.run(list(self.unfinished))

    def _open(self, entry: dict[str, Any]) -> Trial:
        cell, config = entry["cell"], with_secrets(entry["config"], entry.get("secrets"))
        task = self.parts.task(Reference(**entry["task"]))
        if planned := cell.setup.settings.get("weights_hash"):  # they may round otherwise here
            config = {**config, "encoder": {**config["encoder"], "weights_hash": planned}}
        setup, _, encoders = setup_of(config, task, self.parts)
        if (setup.id, content_of(task, encoders)) != (cell.setup.id, cell.content):
            raise UntrainedError("Its data, word vectors or code changed after it was planned.")
        # The cells of a job with the same settings get the same features.
        variant = digest(setup.settings | {"beside": None, BATCHES: None})
        if setup.settings and variant not in self.encoders:
            self.encoders[variant] = self.parts.encoder(config)[0]
        encoder: Any = self.encoders.get(variant)  # none, where the task alone is read
        beside = self.parts.encoder(config | config["beside"])[0] if "beside" in config else None
        budget = part_of(config, Budget)
        return Trial(encoder, task, protocol_in(config), setup.seed, budget, beside)

    def _save(self, trial: Trial, scores: Scores) -> None:
        entry = self.unfinished[trial]
        config = {**entry["config"], "task": entry["task"]}
        result = result_of(entry["cell"], trial, scores, sweep=self.file.sweep.name, config=config)
        if trial.encoder and may_change_unseen(trial.encoder):
            witness = self._witness_of(trial.encoder, trial.task)
            result = replace(result, details={**result.details, WITNESS: witness})
        if not self.store.read(result.cell.id):  # another sweep may have been quicker
            self.store.write(result)
            self._log(entry["run"], result)
        del self.unfinished[trial]

    def _log(self, run: str | None, result: Result) -> None:
        if run and self.tracker:
            try:
                self.tracker.log(run, result)
            except TrackingError:
                self.tracker = None  # the driver or `untrained sync` catches up

    def _guard(self, trials: Sequence[Trial]) -> Any:
        return self._guarding(self.unfinished[t]["cell"] for t in trials if t in self.unfinished)

    @contextmanager
    def _guarding(self, cells: Iterable[Cell]) -> Iterator[None]:
        """Records a failure for `cells`, which are not looked at before it."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not isinstance(error, UntrainedError | OSError):
                say(traceback.format_exc())  # a bug, ours or in the user's encoder
            for cell in cells:
                self.errors.setdefault(cell.id, describe(error))
            self.report(ended=False)
