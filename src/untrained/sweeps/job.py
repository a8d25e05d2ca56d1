"""Runs one job: each of its unfinished cells, with one pass of the encoder for each task."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from untrained.devices import float32_products
from untrained.encoders.base import Encoder
from untrained.errors import UntrainedError, describe
from untrained.evaluation.encoding import coverage_warnings, encode_tasks, group_by_sentences
from untrained.evaluation.evaluators import PaddingShares
from untrained.evaluation.rows import Rows
from untrained.evaluation.scoring import Scores
from untrained.io.files import digest
from untrained.probes.protocol import Protocol
from untrained.progress import say
from untrained.results.cell import Cell
from untrained.results.store import Result, pack
from untrained.results.tracking import Tracker, TrackingError
from untrained.sweeps.jobfile import JobFile, Status
from untrained.sweeps.parts import Config, Parts, make
from untrained.sweeps.plan import protocol_of, setup_of
from untrained.sweeps.provenance import provenance
from untrained.tasks.sources import Reference
from untrained.tasks.task import Task

_REQUEUED = -1  # submitit exits with this after it has put the job back in the queue


@dataclass(frozen=True, eq=False)
class _Entry:
    cell: Cell
    config: Config
    reference: Reference
    task: Task
    run: str | None

    @cached_property
    def variant(self) -> str:
        """Equal for the entries of a job that get the same features."""
        return digest(self.cell.setup.settings)

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.config)


def run_job(file: JobFile, parts: Parts | None = None) -> dict[str, str]:
    """Goes on past a cell that fails, and returns each such cell's error."""
    job = _Job(file, parts or Parts())
    job.report(ended=False)
    with torch.no_grad():
        job.run()
    job.report(ended=True)
    return job.errors


class _Job:
    def __init__(self, file: JobFile, parts: Parts) -> None:
        self.file, self.store, self.parts = file, file.store, parts
        self.errors: dict[str, str] = {}
        self.finished: set[str] = set()
        self.tracker: Tracker | None = Tracker(self.store)
        self.encoders: dict[str, Encoder] = {}

    def report(self, ended: bool) -> None:
        with suppress(OSError):  # on a full disk, the cells' own errors say more
            self.file.set_status(Status(ended, self.errors))

    def run(self) -> None:
        entries = []
        for stored in self.file.entries():
            if not self.store.read(stored["cell"].id):
                with self._guarding([stored["cell"]]):
                    entries.append(self._open(stored))
        for tasks in group_by_sentences(dict.fromkeys(entry.task for entry in entries)):
            group = [entry for entry in entries if entry.task in tasks]
            precision = float32_products(group[0].config["tf32"])
            with self._guarding([entry.cell for entry in group]), precision:
                self._run_group(group, [Rows(task) for task in tasks])

    def _open(self, stored: dict[str, Any]) -> _Entry:
        cell, reference = stored["cell"], Reference(**stored["task"])
        task = self.parts.task(reference)
        setup, _ = setup_of(stored["config"], cell.setup.synthetic, self.parts)
        if (setup.id, task.fingerprint) != (cell.setup.id, cell.content):
            raise UntrainedError("Its data, word vectors or code changed after it was planned.")
        return _Entry(cell, stored["config"], reference, task, stored["run"])

    def _run_group(self, group: Sequence[_Entry], tasks: Sequence[Rows]) -> None:
        """Cells whose tasks have the same sentences."""
        config = group[0].config
        evaluator = make(config["evaluator"], "evaluator")
        place = {rows.task: index for index, rows in enumerate(tasks)}
        if isinstance(evaluator, PaddingShares):
            for entry in group:
                self._save(entry, evaluator.measure(tasks[place[entry.task]]), None, {}, "cpu")
            return
        variants = {entry.variant: self._encoder(entry) for entry in group}
        # The job's first encoder does the shared work for all, so weights are built only once.
        lead = next(iter(self.encoders.values()))
        protocols = [entry.protocol for entry in group]
        encoded = encode_tasks(
            list(variants.values()), tasks, protocols, config["seed"], config["memory_gb"], lead
        )
        for variant in variants:
            started = time.perf_counter()
            features = next(encoded)
            coverage = lead.coverage(tasks[0].task.sentences())
            seconds = {"encoding": time.perf_counter() - started}
            for entry in (entry for entry in group if entry.variant == variant):
                with self._guarding([entry.cell]):
                    started, index = time.perf_counter(), place[entry.task]
                    seed = entry.cell.setup.seed
                    scores = evaluator.score(
                        tasks[index], entry.reference, features[index], entry.protocol, seed
                    )
                    seconds["scoring"] = time.perf_counter() - started
                    self._save(entry, scores, coverage, seconds, lead._device.type)
            del features  # so that their memory is free for the next

    def _encoder(self, entry: _Entry) -> Encoder:
        if entry.variant not in self.encoders:
            self.encoders[entry.variant] = self.parts.encoder(entry.config)[0]
        return self.encoders[entry.variant]

    def _save(
        self,
        entry: _Entry,
        scores: Scores,
        coverage: float | None,
        seconds: dict[str, float],
        device: str,
    ) -> None:
        result = Result(
            entry.cell,
            [
                {"name": name, "dev": dev, "test": test}
                for name, (dev, test) in scores.metrics.items()
            ],
            coverage,
            {**provenance(), "device": device, "threads": torch.get_num_threads()},
            {part: round(value, 3) for part, value in seconds.items()},
            coverage_warnings(coverage) + scores.warnings,
            sweep=self.file.sweep.name,
            finished=time.time(),
            config=entry.config,
            predictions=pack(scores.predictions),
            targets=pack(scores.targets),
        )
        if not self.store.read(entry.cell.id):  # another sweep may have been quicker
            self.store.write(result)
            self._log(entry.run, result)
        self.finished.add(entry.cell.id)

    def _log(self, run: str | None, result: Result) -> None:
        if run and self.tracker:
            try:
                self.tracker.log(run, result)
            except TrackingError:
                self.tracker = None  # the driver or `untrained sync` catches up

    @contextmanager
    def _guarding(self, cells: Sequence[Cell]) -> Iterator[None]:
        """Records a failure for those of `cells` that have no result."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemExit) and error.code == _REQUEUED:
                raise
            if not isinstance(error, UntrainedError | OSError):
                say(traceback.format_exc())  # a bug, ours or in the user's encoder
            for cell in cells:
                if cell.id not in self.finished:
                    self.errors.setdefault(cell.id, describe(error))
            self.report(ended=False)
