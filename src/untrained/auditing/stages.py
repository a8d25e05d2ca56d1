"""An audit's sweeps: checks, a search among baselines, more seeds for the best, the encoder."""

import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from untrained.auditing import checks
from untrained.auditing.baselines import Baselines, can_score
from untrained.auditing.curves import training_rows
from untrained.auditing.forecast import rough_time
from untrained.auditing.runs import (
    ARCHITECTURE,
    CHANCE,
    MAJORITY,
    Evidence,
    Model,
    Models,
    Run,
    best,
    merit,
)
from untrained.auditing.subjects import Subject
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.usage import share_cut
from untrained.probes.protocol import Protocol
from untrained.progress import say
from untrained.results.store import Result
from untrained.results.tuning import counted
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import Runner
from untrained.sweeps.plan import with_vectors
from untrained.sweeps.request import Blueprint, Request
from untrained.tasks.sources import on_disk
from untrained.tasks.task import Task

_CONTENDERS = 2  # at most so many baselines of a task get every seed,
_MARGIN = 1.0  # if the first seed puts them within so many points of the best
_ANY_PROTOCOL = Protocol()
_SMALLEST_SIZE, _SIZE_FACTOR = 32, 4


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What an audit does besides comparing scores."""

    baselines: Sequence[str]
    adds_baselines: bool  # those that a kind of task asks for, such as BM25
    bits: bool
    costs: bool
    every_family: bool  # whether each family's best gets every seed
    curve: bool
    layers: bool


@dataclass(eq=False)
class _Inquiry:
    subject: Subject
    baselines: Baselines
    evidence: Evidence
    blueprints: dict[Task, dict[Model, Blueprint]] = field(default_factory=dict)


class Stages:
    """`request` has the tasks, the seeds and the protocols, of which the first is the main one."""

    def __init__(self, runner: Runner, request: Request, scope: Scope) -> None:
        self._runner, self._request, self._scope = runner, request, scope
        self._main = request.protocols[0]
        self._waiting: list[tuple[Request, Callable[[Result], Any]]] = []
        self._inquiries: list[_Inquiry] = []

    def run(self, subjects: Iterable[tuple[Subject, Baselines]]) -> list[Evidence]:
        for subject, baselines in subjects:
            self._inquiries.append(
                _Inquiry(subject, baselines, Evidence(subject.title, self._request.seeds))
            )
            self._runner.planner.cells_of(replace(self._request, encoders=[subject.source]))
            if self._scope.layers:
                next(baselines.layers([]))  # so that what cannot be done is refused now
        self._stage("Timing the encoder on a sample", self._time_encoder)
        for inquiry in self._inquiries:
            self._find_baselines(inquiry)
        self._announce()
        self._stage("Checking for leaks", self._check_for_leaks)
        self._stage("Trying every baseline", self._search)
        if not self._main.uses_seed:
            self._stage("Giving the best baselines every seed", self._finals)
        self._stage("Scoring the encoder", self._score_encoder)
        for inquiry in self._inquiries:
            inquiry.evidence.cut = dict(self._shares_cut(inquiry))
        return [inquiry.evidence for inquiry in self._inquiries]

    def _shares_cut(self, inquiry: _Inquiry) -> Iterator[tuple[str, float]]:
        for task in self._request.tasks:
            result = inquiry.evidence.own(task.name, self._main.standardise)[0].result
            share = result.details.get("cut") if result else None
            if share is None:  # a stored result may be older than that detail
                share = share_cut(inquiry.subject.encoder, task)
            if share is not None:
                yield task.name, share

    def _stage(self, title: str, ask: Callable[[_Inquiry], None]) -> None:
        for inquiry in self._inquiries:
            ask(inquiry)
        waiting, self._waiting = self._waiting, []
        if waiting:
            say(f"{title}.", "bold")
            try:
                found = self._runner.run([request for request, _ in waiting], "audit")
            finally:  # it is also the true cause of the failures that it leads to
                for inquiry in self._inquiries:
                    inquiry.baselines.check_model_unchanged()
            for (_, keep), results in zip(waiting, found, strict=True):
                for result in results:
                    keep(result)

    def _ask(
        self, source: Blueprint | Encoder, keep: Callable[[Result], Any], **changes: Any
    ) -> None:
        """By default on every task, under the main protocol and the first seed."""
        once: dict[str, Any] = {"protocols": [self._main], "seeds": self._request.seeds[:1]}
        self._waiting.append((replace(self._request, encoders=[source], **once | changes), keep))

    def _score(
        self, runs: list[Run], model: Model, source: Blueprint | Encoder, **changes: Any
    ) -> None:
        protocols = changes.pop("protocols", [self._main])
        for task in changes.pop("tasks", self._request.tasks):
            for protocol in protocols:

                def keep(result: Result, view: bool = protocol.standardise) -> None:
                    runs.append(replace(Run.of(model, result), standardised=view))

                # Where nothing is trained the protocol plays no part, so one cell serves for all.
                matters = kind_of(task, protocol).has_classifier or protocol.uses_seed
                used = protocol if matters else _ANY_PROTOCOL
                self._ask(source, keep, tasks=[task], protocols=[used], **changes)

    def _seeds(self, model: Model) -> Sequence[int]:
        """One serves where neither the features nor the classifier depend on it."""
        return self._request.seeds[: None if model.redrawn or self._main.uses_seed else 1]

    def _time(self, evidence: Evidence, model: Model, source: Any, tasks: Sequence[Task]) -> None:
        # A timing holds for one machine, so it is stored under that name.
        where = (
            f"{socket.gethostname()} {self._request.machine.device} {self._runner.launcher_name}"
        )
        evaluator = replace(Choice.of(checks.Cost), name=f"{checks.Cost.name} on {where}")

        def keep(result: Result) -> None:
            evidence.costs[model, result.cell.task] = result.details

        self._ask(source, keep, evaluator=evaluator, tasks=tasks)

    def _time_encoder(self, inquiry: _Inquiry) -> None:
        subject = inquiry.subject
        self._time(inquiry.evidence, subject.model, subject.source, self._request.tasks)

    def _find_baselines(self, inquiry: _Inquiry) -> None:
        for task in self._request.tasks:
            kind = kind_of(task, self._main)
            wanted = [
                *self._scope.baselines,
                *(kind.baselines if self._scope.adds_baselines else ()),
            ]
            names = [name for name in wanted if can_score(name, kind)]
            if not names:
                raise InputError(
                    f"{', '.join(wanted)} cannot score {task.name}. Add a baseline such as ngrams."
                )
            width = inquiry.evidence.costs[inquiry.subject.model, task.name]["width"]
            inquiry.blueprints[task] = inquiry.baselines.on(kind, width, names)

    def _announce(self) -> None:
        request, seconds = self._request, 0.0
        for one in self._inquiries:
            models = {model: None for own in one.blueprints.values() for model in own}
            families = ", ".join(dict.fromkeys(model.family for model in models))
            say(
                f"{one.subject.title} against {families}: {counted(len(models), 'setting')} in all."
            )
            for task, own in one.blueprints.items():
                cost = one.evidence.costs[one.subject.model, task.name]
                seconds += rough_time(task, [one.subject.model, *own], cost, request)
        tasks, minutes = ", ".join(task.name for task in request.tasks), max(1, round(seconds / 60))
        say(f"On {tasks}, with protocol={self._main.label}.")
        say(f"That takes roughly {minutes:,} min in one process, less what the store already has.")

    def _check_for_leaks(self, inquiry: _Inquiry) -> None:
        tasks, source = self._request.tasks, inquiry.subject.source
        sample = on_disk(checks.sample_of(tasks), self._runner.store.folder / "tables")
        if isinstance(source, Blueprint):
            source = with_vectors(source, all(task.is_synthetic for task in tasks))
        keep = partial(_keep_findings, inquiry.evidence)
        self._ask(source, keep, evaluator=Choice.of(checks.LeakCheck), tasks=[sample])

    def _search(self, inquiry: _Inquiry) -> None:
        """SentEval's protocols give every baseline every seed, as the paper does."""
        evidence, protocols = inquiry.evidence, self._request.protocols
        seeds = self._request.seeds[: None if self._main.uses_seed else 1]
        for task, blueprints in inquiry.blueprints.items():
            for model, blueprint in blueprints.items():
                self._score(
                    evidence.runs, model, blueprint, tasks=[task], protocols=protocols, seeds=seeds
                )
        self._score_layers(inquiry, trained=False)  # in the passes of the random weights above

    def _finals(self, inquiry: _Inquiry) -> None:
        evidence, seeds = inquiry.evidence, self._request.seeds[1:]
        for task, blueprints in inquiry.blueprints.items():
            for protocol in self._request.protocols:
                models = evidence.baselines(task.name, protocol.standardise)
                chosen = _contenders(models)
                if self._scope.every_family and protocol is self._main:
                    chosen += _best_of_each_family(models)
                for model in dict.fromkeys(model for model in chosen if model.redrawn and seeds):
                    self._score(
                        evidence.runs,
                        model,
                        blueprints[model],
                        tasks=[task],
                        protocols=[protocol],
                        seeds=seeds,
                    )

    def _score_encoder(self, inquiry: _Inquiry) -> None:
        """Last, so that one pass of it serves its scores, its bits, its curve and its layers."""
        subject, evidence, request = inquiry.subject, inquiry.evidence, self._request
        seeds = self._seeds(subject.model)
        self._score(
            evidence.runs, subject.model, subject.source, protocols=request.protocols, seeds=seeds
        )
        self._score_layers(inquiry, trained=True)
        for task, blueprints in inquiry.blueprints.items():
            models = evidence.finalists(task.name, self._main.standardise)
            rival = best(models)
            first = models[rival][0].result
            if self._scope.bits and first and "bits" in first.details:
                beside = with_vectors(blueprints[rival], task.is_synthetic)
                self._score(evidence.joined, rival, subject.source, tasks=[task], beside=beside)
            if self._scope.curve:
                matched = {model: runs for model, runs in models.items() if model.matched}
                rivals = {model: blueprints[model] for model in (rival, best(matched or models))}
                self._score_curve(evidence, task, {subject.model: subject.source, **rivals})
            if self._scope.costs:
                for model in _best_of_each_family(
                    evidence.baselines(task.name, self._main.standardise), models
                ):
                    self._time(evidence, model, blueprints[model], [task])
            for protocol in request.protocols:
                evidence.runs += _guesses(task, protocol, self._seeds(MAJORITY))
        if any(finding.is_leak for finding in evidence.findings):
            keep = partial(_keep_findings, evidence)
            self._ask(subject.source, keep, evaluator=Choice.of(checks.LeakWorth))

    def _score_curve(self, evidence: Evidence, task: Task, sources: dict[Model, Any]) -> None:
        size = _SMALLEST_SIZE
        while size < len(task.classes):
            size *= _SIZE_FACTOR
        while kind_of(task, self._main).has_classifier and size < training_rows(task, self._main):
            budget = Budget(train_size=size)
            with suppress(InputError):  # too few rows for this classifier
                kind_of(task, self._main, budget).check()
                for model, source in sources.items():
                    runs, seeds = evidence.curves.setdefault(size, []), self._request.seeds
                    self._score(runs, model, source, tasks=[task], budgets=[budget], seeds=seeds)
            size *= _SIZE_FACTOR

    def _score_layers(self, inquiry: _Inquiry, trained: bool) -> None:
        layers = inquiry.baselines.layers(self._scope.baselines) if self._scope.layers else ()
        for layer, model, blueprint in layers:
            if (model.family != ARCHITECTURE) == trained:
                self._score(inquiry.evidence.layers.setdefault(layer, []), model, blueprint)


def _keep_findings(evidence: Evidence, result: Result) -> None:
    for finding in checks.findings_in([result]):
        if finding.kind == "not finite":
            raise InputError(f"{evidence.title}: {finding} Such an encoder cannot be scored.")
        evidence.findings.append(finding)


def _contenders(models: Models) -> list[Model]:
    """The best matched baselines, and any other that leads them."""
    ranked = sorted(models, key=lambda model: -merit(models[model]))
    matched = [model for model in ranked if model.matched][:_CONTENDERS]
    near = [m for m in matched if merit(models[m]) >= merit(models[matched[0]]) - _MARGIN]
    return [ranked[0], *near]


def _best_of_each_family(models: Models, preferred: Models | None = None) -> list[Model]:
    """Not the architecture's, which costs as much as the encoder does."""
    families: dict[str, Models] = {}
    for model, runs in models.items():
        families.setdefault(model.family, {})[model] = runs
    return [
        best({model: runs for model, runs in own.items() if model in (preferred or ())} or own)
        for family, own in families.items()
        if family not in ("", ARCHITECTURE)
    ]


def _guesses(task: Task, protocol: Protocol, seeds: Sequence[int]) -> list[Run]:
    kind = kind_of(task, protocol)
    guess = kind.guess()
    if (predictions := guess.predictions) is None:
        return []
    is_majority = kind.has_classifier and kind.main_metric == "accuracy"
    where = MAJORITY if is_majority else CHANCE, task.name, protocol.standardise
    return [Run(*where, seed, *guess.main, predictions) for seed in seeds]
