"""Turns requests into distinct cells, and packs cells that share work into jobs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from typing import Any

from untrained import defaults
from untrained.encoders.base import Encoder
from untrained.encoders.sameness import may_change_unseen, serves_every_seed
from untrained.evaluation.batching import is_sorted_by_length_alone
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Machine
from untrained.io.files import canonical_json, digest
from untrained.probes.protocol import Protocol
from untrained.progress import say
from untrained.results.cell import BATCHES, Cell, Setup
from untrained.sweeps.automatic import by_protocol
from untrained.sweeps.choices import Choice, Config
from untrained.sweeps.parts import Parts
from untrained.sweeps.request import Blueprint, Request, part_of, protocol_in
from untrained.sweeps.texts import check_glove_suits, content_of, reads_word_vectors
from untrained.tasks.sources import find_tasks, is_sentevals
from untrained.tasks.task import Origin, Task
from untrained.text import as_text
from untrained.vectors.published import PUBLICATIONS

EDITION = "edition"  # in a config and a setup's settings, from the second on


@dataclass(frozen=True, eq=False)
class Work:
    """A cell and how to compute it."""

    cell: Cell
    config: Config
    task: Origin
    job_key: str  # equal for cells that share their costly encoding
    may_be_stale: bool = False  # its encoder can change without getting another id
    classes: tuple[str, ...] = ()  # their names, which are no part of the cell


@cache
def _protocol_identity(settings: str, budget: Budget, tf32: bool) -> dict[str, Any]:
    identity = budget.added_to(protocol_in({"protocol": json.loads(settings)}).identity)
    return {**identity, "name": f"{identity['name']} with TF32"} if tf32 else identity


@cache
def _automatic_vectors(synthetic: bool) -> Choice:
    return Choice.named("vectors", "demo" if synthetic else "glove")


def _takes_default_vectors(blueprint: Blueprint) -> bool:
    return blueprint.vectors.name == "auto" and reads_word_vectors(blueprint.encoder)


def _announce_glove() -> None:
    if PUBLICATIONS["glove"].state() == "absent":
        say(
            "No word vectors are named, so GloVe is downloaded (2.2 GB). To avoid that, stop with "
            "Ctrl-C and add vectors=hub (90 MB), or vectors=file vectors.path=FILE."
        )


def setup_of(config: Config, task: Task, parts: Parts) -> tuple[Setup, str, list[Encoder]]:
    """The setup, a key that is equal for setups that share their costly encoding, its encoders."""
    choice, synthetic = Choice.from_config(config["evaluator"]), task.is_synthetic
    if choice.kind.reads == "task":
        return Setup("none", {}, {}, {"name": "paper"}, choice.name, 0, synthetic), choice.name, []
    encoder, vectors = parts.encoder(config)
    settings, budget = {**encoder.identity, "dim": encoder.width}, part_of(config, Budget)
    if choice.kind.reads == "features" and is_sorted_by_length_alone(encoder, task):
        settings[BATCHES] = "length"
    if EDITION in config:
        settings[EDITION] = config[EDITION]
    protocol = _protocol_identity(canonical_json(config["protocol"]), budget, config["tf32"])
    setup = Setup(encoder.name, settings, vectors, protocol, choice.name, config["seed"], synthetic)
    seed = None if serves_every_seed(encoder) and "init" not in vectors else setup.seed
    shared = {"settings": encoder.shared_identity, "protocol": None, "seed": seed}
    key = digest([setup.as_json() | shared, vars(part_of(config, Machine))])
    if config.get("beside"):
        other, vectors = parts.encoder(config | config["beside"])
        joined = {**settings, "beside": {**other.identity, "vectors": vectors}}
        setup = replace(setup, encoder=f"{encoder.name}+{other.name}", settings=joined)
        return setup, key, [encoder, other]
    return setup, key, [encoder]


class Planner:
    """Checks every request, and fetches and reads every input, before anything is launched."""

    def __init__(self) -> None:
        self.parts = Parts()
        self._tasks: dict[str, list[Task]] = {}
        self._stretches: dict[Any, list[tuple[Protocol, list[Task]]]] = {}
        self._checked: set[Any] = set()
        self._suit_glove: set[Task] = set()

    def requests(self, config: Config) -> list[Request]:
        """For one point of a sweep, whose tasks may differ in their protocol."""
        key = repr([config["tasks"], config["data"]])
        if key not in self._tasks:
            source = Choice.from_config(config["data"]).make("data")
            self._tasks[key] = list(map(self.parts.task, find_tasks(config["tasks"], source)))
        blueprint, budget = Blueprint.from_config(config), part_of(config, Budget)
        reads_text = Choice.from_config(config["evaluator"]).kind.reads != "task"
        if reads_text and _takes_default_vectors(blueprint):
            self._check_glove_suits(self._tasks[key])
        if (scored := (key, repr(config["protocol"]), budget)) not in self._stretches:
            choice = Choice.from_config(config["protocol"])
            self._stretches[scored] = by_protocol(self._tasks[key], choice, budget)
        return [
            Request(
                [blueprint],
                tasks,
                [protocol],
                [config["seed"]],
                Choice.from_config(config["evaluator"]),
                part_of(config, Machine),
                [budget],
            )
            for protocol, tasks in self._stretches[scored]
        ]

    def _check_glove_suits(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task not in self._suit_glove:
                check_glove_suits(task.name, [*map(as_text, task.sentences())])
                self._suit_glove.add(task)

    def encoder(self, blueprint: Blueprint, tasks: Sequence[Task]) -> Encoder:
        """The encoder, to ask about. Making it fetches its files, and builds no weights."""
        synthetic = all(task.is_synthetic for task in tasks)
        if _takes_default_vectors(blueprint) and not synthetic:
            self._check_glove_suits(tasks)
            _announce_glove()
        config = with_vectors(blueprint, synthetic).as_config()
        return self.parts.encoder(config | {"seed": defaults.SEED, "device": "cpu"})[0]

    def plan(self, points: Iterable[Config]) -> list[Work]:
        """The distinct cells of a sweep's points."""
        planned: dict[str, Work] = {}
        for request in chain.from_iterable(map(self.requests, points)):
            for work in self.cells_of(request):
                planned.setdefault(work.cell.id, work)
        return list(planned.values())

    def cells_of(self, request: Request) -> list[Work]:
        """The cells of the request's blueprints."""
        scored = *request.tasks, *request.protocols, *request.budgets
        if (key := (repr(request.evaluator), scored)) not in self._checked:
            request.check()  # once for all the points of a sweep that differ in other ways
            self._checked.add(key)
        blueprints = [one for one in request.encoders if isinstance(one, Blueprint)]
        shared = {"evaluator": request.evaluator.as_config(), **vars(request.machine)}
        if request.beside:
            shared["beside"] = request.beside.as_config()
        cells: list[Work] = []
        for protocol, budget, seed in product(request.protocols, request.budgets, request.seeds):
            rest = {**shared, "protocol": dict(vars(protocol)), **vars(budget), "seed": seed}
            for blueprint in blueprints:
                cells += self._on_tasks(blueprint, rest, request.tasks)
        return cells

    def _on_tasks(
        self, blueprint: Blueprint, rest: Config, tasks: Iterable[Task]
    ) -> Iterator[Work]:
        setups: dict[tuple[bool, bool], tuple[Config, Setup, str, list[Encoder]]] = {}
        for task in tasks:
            assert task.origin, "a job can read only a task that is on disk"
            traits = task.is_synthetic, is_sentevals(task)  # all that a setup takes from a task
            if traits not in setups:
                config = with_vectors(blueprint, task.is_synthetic).as_config() | rest
                setups[traits] = config, *setup_of(config, task, self.parts)
            config, setup, job_key, encoders = setups[traits]
            cell = Cell(setup, task.name, task.origin.data, content_of(task, encoders))
            may_be_stale = any(map(may_change_unseen, encoders[:1]))
            yield Work(cell, config, task.origin, job_key, may_be_stale, task.classes)


def with_vectors(blueprint: Blueprint, synthetic: bool) -> Blueprint:
    """Says what `vectors=auto` means."""
    if blueprint.vectors.name != "auto":
        return blueprint
    return replace(blueprint, vectors=_automatic_vectors(synthetic))


def pack(cells: Iterable[Work]) -> list[list[Work]]:
    jobs: dict[Any, list[Work]] = defaultdict(list)
    for work in cells:
        jobs[work.job_key].append(work)
    return list(jobs.values())
