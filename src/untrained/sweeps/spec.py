"""What a cell is computed from. Planning and jobs both take its id from here, so they agree."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from untrained.encoders import optional
from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.adapters.joined import first_part
from untrained.encoders.sameness import may_change_unseen, serves_every_seed
from untrained.evaluation.batching import is_sorted_by_length_alone
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Machine
from untrained.evaluation.trial import Trial
from untrained.evaluation.usage import check_fusable
from untrained.io.files import digest
from untrained.probes.protocol import Protocol
from untrained.results.cell import BATCHES, WITH_TF32, Cell, Setup
from untrained.sweeps.choices import Choice, Config, defaults_of
from untrained.sweeps.loader import Loader
from untrained.sweeps.request import Blueprint, part_of, protocol_in
from untrained.sweeps.texts import content_of
from untrained.tasks.sources import is_sentevals, name_in_results
from untrained.tasks.task import Task

EDITION = "edition"  # in a config and a setup's settings, from the second on


@dataclass(frozen=True, eq=False)
class Spec:
    """All that a job needs to compute a cell on any task, with nothing left to `auto`."""

    blueprint: Blueprint
    protocol: Protocol
    seed: int
    evaluator: Choice
    machine: Machine
    budget: Budget
    edition: int = 1

    def as_config(self) -> Config:
        """As job files and result files hold it, under the keys of a sweep."""
        return {
            **self.blueprint.as_config(),
            "evaluator": self.evaluator.as_config(),
            **vars(self.machine),
            "protocol": dict(vars(self.protocol)),
            **vars(self.budget),
            "seed": self.seed,
            **({EDITION: self.edition} if self.edition > 1 else {}),
        }

    @classmethod
    def from_config(cls, stored: Config) -> "Spec":
        config = _with_later_settings(stored)
        if "beside" in config:  # a migration: the earlier name of `join`
            config["join"] = config["beside"]
        return cls(
            Blueprint.from_config(config),
            protocol_in(config),
            config["seed"],
            Choice.from_config(config["evaluator"]),
            part_of(config, Machine),
            part_of(config, Budget),
            config.get(EDITION, 1),
        )


def _with_later_settings(stored: Config) -> Config:
    """A migration: a job that an earlier release queued lacks the settings that came later."""
    return defaults_of(Blueprint) | defaults_of(Budget) | defaults_of(Machine) | stored


class BuiltSpec:
    """A spec and its encoder, which has no weights yet. It gives a task's cell and trial."""

    def __init__(self, spec: Spec, loader: Loader) -> None:
        self.spec = spec
        self._encoder: Any = None  # where the task alone is read
        if spec.evaluator.cls.reads != "task":
            self._encoder, self._vectors = loader.encoder(
                spec.blueprint, spec.seed, spec.machine.device
            )
        self._setups: dict[tuple[bool, bool], Setup] = {}

    def cell(self, task: Task) -> Cell:
        assert task.origin, "a job can read only a task that is on disk"
        traits = task.is_synthetic, is_sentevals(task)  # all that a setup takes from a task
        if traits not in self._setups:
            self._setups[traits] = self._setup(task)
        check_fusable(task, self._encoder)
        content = content_of(task, optional.behind(self._encoder) if self._encoder else [])
        return Cell(self._setups[traits], name_in_results(task), task.origin.data, content)

    def trial(self, task: Task) -> Trial:
        spec = self.spec
        return Trial(self._encoder, task, spec.protocol, spec.seed, spec.budget)

    @cached_property
    def job_key(self) -> str:
        """Equal for specs that share their costly encoding."""
        spec = self.spec
        if not self._encoder:
            return spec.evaluator.name
        encoder, vectors = sources_of(self._encoder)[0], self._vectors
        seed = None if serves_every_seed(encoder) and "init" not in vectors else spec.seed
        shared = [encoder.name, encoder.shared_identity, vectors, seed]
        return digest([shared, spec.evaluator.name, vars(spec.machine)])

    @cached_property
    def may_be_stale(self) -> bool:
        """Whether its encoder can change without getting another id."""
        return bool(self._encoder) and may_change_unseen(self._encoder)

    def _setup(self, task: Task) -> Setup:
        spec, evaluator = self.spec, self.spec.evaluator
        if not self._encoder:
            return Setup("none", {}, {}, {"name": "paper"}, evaluator.name, 0, task.is_synthetic)
        encoder, vectors = self._encoder, self._vectors
        settings = {**encoder.identity, "dim": first_part(encoder).width}
        if evaluator.cls.reads == "features" and is_sorted_by_length_alone(encoder, task):
            settings[BATCHES] = "length"
        if spec.edition > 1:
            settings[EDITION] = spec.edition
        protocol = _protocol_identity(spec.protocol, spec.budget, spec.machine.tf32)
        return Setup(
            encoder.name, settings, vectors, protocol, evaluator.name, spec.seed, task.is_synthetic
        )


@lru_cache(1024)  # the points of a grid share their protocols
def _protocol_identity(protocol: Protocol, budget: Budget, tf32: bool) -> dict[str, Any]:
    identity = budget.added_to(protocol.identity)
    return {**identity, "name": identity["name"] + WITH_TF32} if tf32 else identity
