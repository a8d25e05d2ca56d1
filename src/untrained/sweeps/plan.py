"""Turns requests into distinct cells, and packs cells that share work into jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from typing import Any

from untrained import defaults
from untrained.encoders.adapters.joined import Fused, Joined
from untrained.encoders.base import Encoder
from untrained.evaluation.budget import Budget
from untrained.evaluation.loop import Machine
from untrained.probes.protocol import Protocol
from untrained.progress import say
from untrained.results.cell import Cell
from untrained.sweeps.automatic import by_protocol
from untrained.sweeps.choices import Choice, Config
from untrained.sweeps.loader import Loader
from untrained.sweeps.request import Blueprint, Request, part_of
from untrained.sweeps.spec import BuiltSpec, Spec
from untrained.sweeps.texts import check_glove_suits, reads_word_vectors
from untrained.tasks.sources import find_tasks
from untrained.tasks.task import Origin, Task
from untrained.text import as_text
from untrained.vectors.published import PUBLICATIONS


@dataclass(frozen=True, eq=False)
class Work:
    """A cell and how to compute it."""

    cell: Cell
    spec: Spec
    task: Origin
    job_key: str  # equal for cells that share their costly encoding
    may_be_stale: bool = False  # its encoder can change without getting another id
    classes: tuple[str, ...] = ()  # their names, which are no part of the cell
    name: str | None = None  # its model's, which is none either


@cache
def _automatic_vectors(synthetic: bool) -> Choice:
    return Choice.named("vectors", "demo" if synthetic else "glove")


def _takes_default_vectors(blueprint: Blueprint) -> bool:
    return any(x.vectors.name == "auto" and reads_word_vectors(x.encoder) for x in blueprint.each)


def _announce_glove() -> None:
    if PUBLICATIONS["glove"].state() == "absent":
        say(
            "No word vectors are named, so GloVe is downloaded (2.2 GB). To avoid that, stop with "
            "Ctrl-C and add vectors=hub (90 MB), or vectors=file vectors.path=FILE."
        )


class Planner:
    """Checks every request, and fetches and reads every input, before anything is launched."""

    def __init__(self) -> None:
        self.loader = Loader()
        self._tasks: dict[str, list[Task]] = {}
        self._stretches: dict[Any, list[tuple[Protocol, list[Task]]]] = {}
        self._checked: set[Any] = set()
        self._built: dict[str, Encoder] = {}
        self._suit_glove: set[Task] = set()

    def requests(self, config: Config) -> list[Request]:
        """For one point of a sweep, whose tasks may differ in their protocol."""
        key = repr([config["tasks"], config["data"]])
        if key not in self._tasks:
            source = Choice.from_config(config["data"]).make("data")
            self._tasks[key] = list(map(self.loader.task, find_tasks(config["tasks"], source)))
        blueprint, budget = Blueprint.from_config(config), part_of(config, Budget)
        reads_text = Choice.from_config(config["evaluator"]).cls.reads != "task"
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
                config["name"],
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
        return self.loader.encoder(with_vectors(blueprint, synthetic), defaults.SEED, "cpu")[0]

    def extended(
        self,
        source: Blueprint | Encoder,
        request: Request,
        join: Sequence[Blueprint] = (),
        fuse: Sequence[Blueprint] = (),
    ) -> Blueprint | Encoder:
        """With further parts. For an object they are built here, for the request's first seed."""
        if isinstance(source, Blueprint):
            return replace(source, join=(*source.join, *join), fuse=(*source.fuse, *fuse))
        synthetic = all(task.is_synthetic for task in request.tasks)
        where = request.seeds[0], request.machine.device
        for kind, parts in ((Joined, join), (Fused, fuse)):
            built = [self._part(with_vectors(one, synthetic), *where) for one in parts]
            source = kind([source, *built]) if built else source
        return source

    def _part(self, blueprint: Blueprint, seed: int, device: str) -> Encoder:
        """One object for all that it is a part of, so that they share its pass."""
        if (key := repr([blueprint, seed, device])) not in self._built:
            self._built[key] = self.loader.encoder(blueprint, seed, device)[0]
        return self._built[key]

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
        evaluator, machine = request.evaluator, request.machine
        cases = product(request.protocols, request.budgets, request.seeds, blueprints)
        specs = (
            Spec(blueprint, protocol, seed, evaluator, machine, budget)
            for protocol, budget, seed, blueprint in cases
        )
        return [work for spec in specs for work in self._on_tasks(spec, request)]

    def _on_tasks(self, spec: Spec, request: Request) -> Iterator[Work]:
        built: dict[bool, BuiltSpec] = {}
        for task in request.tasks:
            if (synthetic := task.is_synthetic) not in built:
                blueprint = with_vectors(spec.blueprint, synthetic)
                built[synthetic] = BuiltSpec(replace(spec, blueprint=blueprint), self.loader)
            own = built[synthetic]
            assert task.origin, "a job can read only a task that is on disk"
            labels = task.classes, request.name
            yield Work(
                own.cell(task), own.spec, task.origin, own.job_key, own.may_be_stale, *labels
            )


def with_vectors(blueprint: Blueprint, synthetic: bool) -> Blueprint:
    """Says what `vectors=auto` means."""
    vectors = _automatic_vectors(synthetic) if blueprint.vectors.name == "auto" else None
    join, fuse = (
        tuple(with_vectors(part, synthetic) for part in parts)
        for parts in (blueprint.join, blueprint.fuse)
    )
    return replace(blueprint, vectors=vectors or blueprint.vectors, join=join, fuse=fuse)


def pack(cells: Iterable[Work]) -> list[list[Work]]:
    jobs: dict[Any, list[Work]] = defaultdict(list)
    for work in cells:
        jobs[work.job_key].append(work)
    return list(jobs.values())
