"""One encoder's audit while it goes on: whom it is compared with, and what is known so far."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from untrained.auditing.baselines import Baselines, Blueprints
from untrained.auditing.brief import Brief
from untrained.auditing.runs import CHANCE, MAJORITY, Evidence, Model, Run
from untrained.auditing.subjects import Subject
from untrained.auditing.variants import Variant, variants_of
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.usage import share_cut
from untrained.sweeps.request import Blueprint
from untrained.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Inquiry:
    brief: Brief
    subject: Subject
    baselines: Baselines
    layers: list[tuple[int, Model, Blueprint]]  # those to score, trained and random
    evidence: Evidence

    @classmethod
    def opened(cls, brief: Brief, subject: Subject) -> "Inquiry":
        """What cannot be done with this encoder is refused now."""
        planner, folder, scope = brief.runner.planner, brief.runner.store.folder, brief.scope
        baselines = Baselines(
            subject, planner, brief.vectors, folder / "models", scope.spares_glove
        )
        layers = [*baselines.layers(brief.baseline_names)] if scope.layers else []
        for task, names in brief.lineups.items():
            baselines.fetch_vectors(kind_of(task, brief.main), names)
        return cls(brief, subject, baselines, layers, Evidence(subject.title, brief.seeds))

    @cached_property
    def blueprints(self) -> dict[Task, Blueprints]:
        """The baselines of each task, once the encoder's timing has shown its width."""
        return {task: self._baselines_on(task) for task in self.brief.tasks}

    def _baselines_on(self, task: Task) -> Blueprints:
        width = self.evidence.costs[self.subject.model, task.name]["width"]
        return self.baselines.on(kind_of(task, self.brief.main), width, self.brief.lineups[task])

    @cached_property
    def variants(self) -> list[Variant]:
        """If its width depends on the task, that is the narrowest."""
        subject, scope = self.subject, self.brief.scope
        costs = (self.evidence.costs[subject.model, task.name] for task in self.brief.tasks)
        width = min(cost["width"] for cost in costs)
        return [*variants_of(subject.encoder, width, scope.smaller, scope.fuse)]

    def closed(self) -> Evidence:
        """The evidence, with what needs no job: guessing, and the share of texts that were cut."""
        runs = [*self.evidence.runs, *self._guesses()]
        return replace(
            self.evidence, runs=runs, variants=self.variants, cut=dict(self._shares_cut())
        )

    def _guesses(self) -> Iterator[Run]:
        for task in self.brief.tasks:
            for protocol in self.brief.protocols:
                kind = kind_of(task, protocol)
                if (guess := kind.guess()).predictions is not None:
                    is_majority = kind.has_classifier and kind.main_metric == "accuracy"
                    where = task.name, protocol.standardise, self.brief.seeds[0]
                    model = MAJORITY if is_majority else CHANCE
                    yield Run(model, *where, *guess.main, guess.predictions)

    def _shares_cut(self) -> Iterator[tuple[str, float]]:
        for task in self.brief.tasks:
            result = self.evidence.own(task.name, self.brief.main.standardise)[0].result
            share = result.details.get("cut") if result else None
            if share is None:  # a stored result may be older than that detail
                share = share_cut(self.subject.encoder, task)
            if share is not None:
                yield task.name, share
