"""Turns the points of a sweep into distinct cells, and packs cells that share work into jobs."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from untrained.evaluation.evaluators import PaddingShares
from untrained.io.files import canonical_json, digest
from untrained.probes.protocol import Protocol, protocol_label
from untrained.results.cell import Cell, Setup
from untrained.settings import build
from untrained.sweeps.parts import Config, Parts, make
from untrained.tasks.sources import Reference, find_tasks

# What `vectors=auto` means for generated tasks, and for all others.
_AUTOMATIC_VECTORS = {
    True: {"_name_": "demo", "_target_": "untrained.sweeps.parts.DemoVectors"},
    False: {"_name_": "glove", "_target_": "untrained.vectors.sources.PublishedVectors"},
}


@dataclass(frozen=True, eq=False)
class Work:
    """A cell and how to compute it."""

    cell: Cell
    config: Config
    task: Reference
    job_key: str  # equal for cells that share their costly encoding


def protocol_of(config: Config) -> Protocol:
    settings = {name: value for name, value in config["protocol"].items() if name != "_name_"}
    return build(Protocol, settings, "protocol")


@cache
def _described_protocol(settings: str, tf32: bool) -> dict[str, Any]:
    protocol = protocol_of({"protocol": json.loads(settings)})
    label = protocol_label(protocol) + " with TF32" * tf32  # which moves scores
    return {"name": label, **asdict(protocol)}


def setup_of(config: Config, synthetic: bool, parts: Parts) -> tuple[Setup, str]:
    """The setup, and a key that is equal for setups that share their costly encoding."""
    evaluator = config["evaluator"]["_name_"]
    if evaluator == PaddingShares.name:  # depends on the data alone
        return Setup("none", {}, {}, {"name": "paper"}, evaluator, 0, synthetic), evaluator
    encoder, vectors = parts.encoder(config)
    setup = Setup(
        encoder.name,
        {**encoder.identity, "dim": encoder.width},
        vectors,
        _described_protocol(canonical_json(config["protocol"]), config["tf32"]),
        evaluator,
        config["seed"],
        synthetic,
    )
    seed = None if encoder.ignores_seed and "init" not in vectors else setup.seed
    shared = {
        **setup.as_json(),
        "settings": encoder.shared_identity,
        "protocol": None,
        "seed": seed,
    }
    return setup, digest([shared, [config[name] for name in ("device", "tf32", "memory_gb")]])


class Planner:
    """Checks every config, and fetches and reads every input, before anything is launched."""

    def __init__(self) -> None:
        self.parts = Parts()
        self._tasks: dict[str, list[tuple[Reference, str, str]]] = {}

    def plan(self, configs: Iterable[Config]) -> list[Work]:
        planned: dict[str, Work] = {}
        for config in configs:
            for work in self.cells_of(config):
                planned.setdefault(work.cell.id, work)
        return list(planned.values())

    def cells_of(self, config: Config) -> list[Work]:
        setups: dict[bool, tuple[Config, Setup, str]] = {}
        cells = []
        for reference, name, content in self._checked_tasks(config):
            synthetic = reference.data == "demo"
            if synthetic not in setups:
                own = config
                if config["vectors"]["_name_"] == "auto":
                    own = {**config, "vectors": _AUTOMATIC_VECTORS[synthetic]}
                setups[synthetic] = own, *setup_of(own, synthetic, self.parts)
            own, setup, job_key = setups[synthetic]
            cells.append(Work(Cell(setup, name, reference.data, content), own, reference, job_key))
        return cells

    def _checked_tasks(self, config: Config) -> list[tuple[Reference, str, str]]:
        """Each task's reference, name and content hash."""
        key = canonical_json([config[name] for name in ("tasks", "data", "protocol", "evaluator")])
        if key not in self._tasks:
            evaluator, protocol = make(config["evaluator"], "evaluator"), protocol_of(config)
            found = []
            for reference in find_tasks(config["tasks"], make(config["data"], "data")):
                task = self.parts.task(reference)
                evaluator.check(task, reference, protocol)
                found.append((reference, task.name, task.fingerprint))
            self._tasks[key] = found
        return self._tasks[key]


def pack(cells: Iterable[Work]) -> list[list[Work]]:
    jobs: dict[Any, list[Work]] = defaultdict(list)
    for work in cells:
        jobs[work.job_key].append(work)
    return list(jobs.values())
