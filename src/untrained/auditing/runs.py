"""What an audit has measured, from which all its tables follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from untrained.auditing.findings import Finding
from untrained.results.caveats import FAILED_FIT, UNDERFITTED, caveat_of
from untrained.results.store import Result

if TYPE_CHECKING:  # which spares a saved audit's pages the import of torch
    from untrained.auditing.variants import Variant


@dataclass(frozen=True)
class Model:
    """The encoder under audit, or a baseline with one setting."""

    title: str
    family: str = ""  # what the settings of one baseline have in common
    varies_by_run: bool = False  # whether another seed, or training run, gives it other features
    matched: bool = True  # whether it has the encoder's word vectors or its architecture
    lexical: bool = False  # whether it only counts words or characters
    parts: tuple["Model", ...] = ()  # the baselines that it joins or fuses

    @property
    def pools_word_vectors(self) -> bool:
        return not (self.lexical or self.parts or self.family in ("", ARCHITECTURE))

    def vies_with(self, other: "Model") -> bool:
        """Whether either of them could have been picked as the same part of a combination."""
        return other.pools_word_vectors if self.pools_word_vectors else other.family == self.family


ENCODER, BASE = "encoder", "the base model"
MAJORITY, CHANCE = Model("majority class", matched=False), Model("chance", matched=False)
ARCHITECTURE = "architecture"  # the family of the next two
NEW_TABLE, KEPT_TABLE = "random weights", "random weights, table kept"
JOINED, FUSED = "joined", "fused"  # the families of baselines that have parts

# What a run is for. A "joined" one has the features of its `model` beside the encoder's, and one
# on a "sample" of the training rows only shows whether its setting is worth them all.
Role = Literal["score", "sample", "base", "joined", "curve", "layer", "variant"]


@dataclass(frozen=True, eq=False)
class Run:
    """One model's score on one task under one seed."""

    model: Model
    task: str
    standardised: bool
    seed: int
    dev: float | None
    test: float
    predictions: np.ndarray  # for each tested row, in file order
    result: Result | None = None
    role: Role = "score"
    at: int = 0  # the training rows of a sample or a point on a curve, or the layer
    seeded_classifier: bool = False
    training: str = ""  # which of the model's training runs, if it has several

    @property
    def needs_seeds(self) -> bool:
        """Whether another seed can give another score."""
        return self.model.varies_by_run or self.seeded_classifier

    @cached_property
    def caveat(self) -> str:
        return caveat_of(self.result) if self.result else ""

    @property
    def cell_id(self) -> str | None:
        return self.result.cell.id if self.result and self.result.sweep else None


Models = dict[Model, list[Run]]  # each model's runs on one task, by seed


def by_model(runs: Iterable[Run]) -> Models:
    models: Models = {}
    for run in sorted(runs, key=lambda run: run.seed):
        models.setdefault(run.model, []).append(run)
    return models


def unfitted(*sides: Sequence[Run]) -> list[str]:
    """Why these scores cannot be compared, if they are about the classifier, not the features."""
    reasons = {FAILED_FIT: "failed to fit", UNDERFITTED: "stopped before it had fitted"}
    return [
        f"the classifier {reason} the features of {_named(runs[0].model)}"
        for runs in sides
        for caveat, reason in reasons.items()
        if any(caveat in run.caveat for run in runs)
    ]


def _named(model: Model) -> str:
    return "the encoder" if model.title == ENCODER else model.title


def selection_score(runs: Sequence[Run]) -> float:
    """The mean dev score. A task without one can only be judged against the best on test."""
    return fmean(run.test if run.dev is None else run.dev for run in runs)


@dataclass(eq=False)
class Evidence:
    """All that was measured for one encoder."""

    title: str
    seeds: Sequence[int]
    runs: list[Run] = field(default_factory=list)  # its own and its baselines', in every role
    costs: dict[tuple[Model, str], dict[str, Any]] = field(default_factory=dict)  # on each task
    findings: list[Finding] = field(default_factory=list)
    variants: Sequence["Variant"] = ()  # the model as it is, then those that are asked for
    cut: dict[str, float] = field(default_factory=dict)  # the share of a task's texts, if known

    def runs_as(self, role: Role) -> list[Run]:
        return [run for run in self.runs if run.role == role]

    def runs_on(self, task: str, standardised: bool, role: Role = "score") -> list[Run]:
        where = task, standardised, role
        return [run for run in self.runs if (run.task, run.standardised, run.role) == where]

    def own(self, task: str, standardised: bool) -> list[Run]:
        models = by_model(self.runs_on(task, standardised))
        return next(runs for model, runs in models.items() if model.title == ENCODER)

    def baselines(self, task: str, standardised: bool) -> Models:
        models = by_model(self.runs_on(task, standardised))
        return {model: runs for model, runs in models.items() if model.title != ENCODER}

    def finalists(self, task: str, standardised: bool) -> Models:
        """The baselines that have all the seeds they need."""
        return {
            model: runs
            for model, runs in self.baselines(task, standardised).items()
            if not runs[0].needs_seeds or len(runs) == len(self.seeds)
        }


def best(models: Models) -> Model:
    return max(models, key=lambda model: selection_score(models[model]))
