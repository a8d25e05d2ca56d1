"""Runs what an audit's steps want, as one sweep for each stage, and files the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from untrained.auditing import checks
from untrained.auditing.brief import Brief
from untrained.auditing.export import runs_with_losses
from untrained.auditing.findings import Finding
from untrained.auditing.inquiry import Inquiry
from untrained.auditing.runs import Model, Role, Run
from untrained.auditing.subjects import Source
from untrained.encoders import optional
from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.progress import say
from untrained.results.predictions import LOSSES
from untrained.results.store import Result, unpack
from untrained.sweeps.checks import Check, Found
from untrained.sweeps.plan import with_vectors
from untrained.sweeps.request import Blueprint, Request
from untrained.tasks.task import Task

T = TypeVar("T")

_ANY_PROTOCOL = Protocol()


@dataclass(frozen=True, eq=False)
class Wanted:
    """The cells of one model on one task, and the part that they play in the audit."""

    model: Model
    source: Source
    task: Task
    protocol: Protocol
    seeds: Sequence[int]
    role: Role = "score"
    at: int = 0  # the training rows of a sample or a point on a curve, or the layer
    training: str = ""

    def request(self, shared: Request) -> Request:
        # Where nothing is trained the protocol plays no part, so one cell serves for all.
        is_fitted = kind_of(self.task, self.protocol).has_classifier
        return replace(
            shared,
            encoders=[self.source],
            tasks=[self.task],
            protocols=[self.protocol if is_fitted else _ANY_PROTOCOL],
            seeds=self.seeds,
            budgets=[Budget(train_size=self.at if self.role in ("curve", "sample") else None)],
        )

    def run(self, result: Result) -> Run:
        main, kind = result.metrics[0], kind_of(self.task, self.protocol)
        where = self.task.name, self.protocol.standardise, result.cell.setup.seed
        scores = main["dev"], main["test"], unpack(result.predictions)
        run = Run(self.model, *where, *scores, result, self.role, self.at, kind.uses_seed)
        return replace(run, training=self.training)


@dataclass(frozen=True, eq=False)
class Timed:
    model: Model
    source: Source
    task: Task


class Bench(ExitStack):
    def __init__(self, brief: Brief, inquiries: Sequence[Inquiry]) -> None:
        super().__init__()
        self._brief, self._inquiries = brief, inquiries
        self._once = replace(brief.request, protocols=[brief.main], seeds=brief.seeds[:1])
        self._asked_as: dict[Run, Wanted] = {}
        for model in brief.models if len(brief.tasks) > 1 else ():  # tasks may share texts
            for training in model.trainings:
                self.enter_context(optional.remembering(training.encoder))

    def score(self, title: str, *steps: Callable[[Inquiry], Iterable[Wanted]]) -> None:
        asked = [
            (inquiry, wanted)
            for inquiry in self._inquiries
            for step in steps
            for wanted in step(inquiry)
            if wanted.seeds
        ]
        for (inquiry, wanted), runs in zip(
            asked, self._runs(title, [w for _, w in asked]), strict=True
        ):
            inquiry.evidence.runs += runs
            self._asked_as |= dict.fromkeys(runs, wanted)
        self._restore_losses()

    def _runs(self, title: str, asked: Sequence[Wanted]) -> list[list[Run]]:
        requests = [wanted.request(self._named(wanted.source)) for wanted in asked]
        found = self._stage(title, requests, self._brief.runner.run)
        return [[*map(wanted.run, own)] for wanted, own in zip(asked, found, strict=True)]

    def _restore_losses(self) -> None:
        """An export keeps each row's loss only for the cells that were likely to need it."""
        lacking = [
            (inquiry.evidence.runs, run)
            for inquiry in self._inquiries
            for run in runs_with_losses(inquiry.evidence)
            if run.result and run.result.details.get(LOSSES) == ""
        ]
        for _, run in lacking:
            self._brief.runner.known.forget(str(run.cell_id))
        asked = [replace(self._asked_as[run], seeds=[run.seed]) for _, run in lacking]
        found = self._runs("Scoring again where the export lacks the losses", asked)
        for (runs, old), (new,) in zip(lacking, found, strict=True):
            runs[runs.index(old)] = new

    def _named(self, source: Source) -> Request:
        """A model's name goes with its own cells, and not with a layer's or a join's."""
        for model in self._brief.models:
            if any(source is training.source for training in model.trainings):
                return replace(self._once, name=model.name)
        return self._once

    def time(self, title: str, step: Callable[[Inquiry], Iterable[Timed]]) -> None:
        asked = [(inquiry, timed) for inquiry in self._inquiries for timed in step(inquiry)]
        requests = [self._asking(one.source, [one.task]) for _, one in asked]
        found = self._check(title, checks.Cost, requests)
        for (inquiry, timed), cost in zip(asked, found, strict=True):
            inquiry.evidence.costs[timed.model, timed.task.name] = cost

    def check_for_leaks(self, title: str) -> None:
        tasks = self._brief.tasks
        is_synthetic, asked = all(task.is_synthetic for task in tasks), []
        for inquiry in self._inquiries:
            source = inquiry.subject.source
            source = with_vectors(source, is_synthetic) if isinstance(source, Blueprint) else source
            asked.append((inquiry, self._asking(source, tasks)))
        self._find(title, checks.LeakCheck, asked)

    def weigh_leaks(self, title: str) -> None:
        self._find(title, checks.LeakWorth, [*self._leaks_to_weigh()])

    def _leaks_to_weigh(self) -> Iterator[tuple[Inquiry, Request]]:
        for inquiry in self._inquiries:
            if any(finding.is_leak for finding in inquiry.evidence.findings):
                for task in self._brief.tasks:
                    yield inquiry, self._asking(inquiry.subject.source, [task])

    def _find(
        self, title: str, check: type[Check], asked: Sequence[tuple[Inquiry, Request]]
    ) -> None:
        found = self._check(title, check, [request for _, request in asked])
        for (inquiry, _), own in zip(asked, found, strict=True):
            for finding in (Finding(**fields) for fields in own["findings"]):
                if finding.kind == "not finite":
                    raise InputError(
                        f"{inquiry.subject.title}: {finding} Such an encoder cannot be scored."
                    )
                inquiry.evidence.findings.append(finding)

    def _asking(self, source: Source, tasks: Sequence[Task]) -> Request:
        return replace(self._once, encoders=[source], tasks=tasks)

    def _check(self, title: str, check: type[Check], requests: Sequence[Request]) -> list[Found]:
        return self._stage(title, requests, partial(self._brief.runner.checker.run, check))

    def _stage(
        self, title: str, requests: Sequence[Request], run: Callable[..., list[T]]
    ) -> list[T]:
        if not requests:
            return []
        say(f"{title}.", "bold")
        try:
            return run(requests, "audit")
        finally:  # it is also the true cause of the failures that it leads to
            for model in self._brief.models:
                model.check_unchanged()
