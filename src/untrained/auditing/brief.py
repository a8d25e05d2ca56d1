"""What an audit was asked for: its arguments, checked and read before any long work."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

from untrained.auditing.intervals import ENOUGH_SEEDS
from untrained.auditing.lineup import checked_names, names_on, reads_vectors
from untrained.auditing.runs import ENCODER, FUSED, JOINED, Evidence
from untrained.auditing.subjects import Subject, base_of, subjects_of
from untrained.auditing.variants import can_fuse, can_shrink
from untrained.errors import InputError, unknown, warn
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.loop import Machine
from untrained.evaluation.table_vectors import TasksVectors
from untrained.evaluation.usage import ranks_documents
from untrained.io.outputs import check_writable
from untrained.probes.protocol import USED_BY_ALL, Protocol
from untrained.progress import say
from untrained.settings import setting_names
from untrained.sweeps.automatic import AUTO, protocol_choice
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import ENCODER_KEYS, Runner, check_keys, configs, group_of
from untrained.sweeps.provenance import provenance
from untrained.sweeps.request import SEEDS, Request, part_of, protocol_in, vectors_choice
from untrained.sweeps.sending import to_be_sent
from untrained.tasks.sources import chosen_metric, compared_by, data_source, load_tasks, on_disk
from untrained.tasks.tables.embeddings import NoVectors
from untrained.tasks.task import Task

_MACHINE = [name for name in setting_names(Machine) if name != "tf32"]
SHARED_KEYS = ("seed", "data", "vectors", "protocol", *_MACHINE, "launcher", "store", "known")
_MOST_SEEDS = 100
_LEFT_OUT_WHEN_QUICK = "standardised features, conditional probing"


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The options of `audit` that say what is measured."""

    baselines: str | Sequence[str] | None  # None for the usual ones
    quick: bool
    curve: bool
    layers: bool
    within: float | None
    smaller: bool
    fuse: bool
    metric: str | Sequence[str] | None

    def __post_init__(self) -> None:
        self.names  # noqa: B018  which refuses an unknown one
        within = self.within
        if within is not None and not (isinstance(within, Real) and 0 <= within < math.inf):
            raise InputError(f"within={within!r} is no number of points.")

    @property
    def names(self) -> list[str] | None:
        return None if self.baselines is None else checked_names(self.baselines)

    @property
    def spares_glove(self) -> bool:
        return self.quick and self.baselines is None


@dataclass(frozen=True, eq=False)
class Brief:
    subjects: Sequence[Subject]
    base: Subject | None  # the model that their training began from
    request: Request  # what all cells share; it has no encoders
    vectors: Choice | None  # for the baselines, if any are named
    scope: Scope
    runner: Runner

    @property
    def models(self) -> list[Subject]:
        return [*self.subjects, *filter(None, [self.base])]

    @property
    def tasks(self) -> Sequence[Task]:
        return self.request.tasks

    @property
    def seeds(self) -> Sequence[int]:
        return self.request.seeds

    @property
    def protocols(self) -> Sequence[Protocol]:
        """The main one, and perhaps the same with standardised features."""
        return self.request.protocols

    @property
    def main(self) -> Protocol:
        return self.protocols[0]

    @cached_property
    def lineups(self) -> dict[Task, list[str]]:
        """The names of each task's baselines."""
        given, quick = self.scope.names, self.scope.quick
        return {task: names_on(kind_of(task, self.main), given, quick) for task in self.tasks}

    @property
    def baseline_names(self) -> list[str]:
        """Of all tasks together."""
        return [*dict.fromkeys(chain(*self.lineups.values()))]


def briefed(
    encoder: Any,
    base: Any,
    tasks: Any,
    data: str | os.PathLike[str] | None,
    vectors: Any,
    protocol: str | Mapping[str, Any],
    store: str | os.PathLike[str],
    overrides: Sequence[str],
    scope: Scope,
) -> Brief:
    check_keys(overrides, dict.fromkeys([*ENCODER_KEYS, *SHARED_KEYS]))
    runner = Runner(overrides, store)
    check_writable(runner.store.folder)
    request, words = _request(runner, tasks, data, protocol, overrides)
    request = _within_scope(_with_metrics(request, scope.metric), scope)
    runner.planner.loader.keep(filter(chosen_metric, request.tasks))
    own_keys = [
        key for key in overrides if group_of(key) not in SHARED_KEYS or group_of(key) == "vectors"
    ]
    if encoder is None and "encoder" not in map(group_of, own_keys):
        encoder = _vectors_in(tasks)
    subjects = subjects_of(encoder, own_keys, runner.planner, request)
    bases = [] if base is None else [base_of(subjects, base, own_keys, runner.planner, request)]
    _check_variants(subjects, request, scope)
    trainings = [training for one in [*subjects, *bases] for training in one.trainings]
    for line in to_be_sent((training.encoder, request.tasks) for training in trainings):
        say(line)
    runner.planner.cells_of(replace(request, encoders=[one.source for one in trainings]))
    words = words if vectors is None else vectors_choice(vectors)
    return Brief(subjects, next(iter(bases), None), request, words, scope, runner)


def _with_metrics(request: Request, given: str | Sequence[str] | None) -> Request:
    """Each task is compared by the first of these that it has, or else by its own."""
    names = [given] if isinstance(given, str) else [*map(str, given or ())]
    kinds = [kind_of(task, request.protocols[0]) for task in request.tasks]
    for name in names:
        if not any(kind.can_compare(name) for kind in kinds):
            choices = dict.fromkeys(own for kind in kinds for own in kind.comparable)
            raise unknown("metric of these tasks", name, choices)
    tasks = []
    for kind in kinds:
        name = next(filter(kind.can_compare, names), kind.main_metric)
        tasks.append(kind.task if name == kind.main_metric else compared_by(kind.task, name))
    return replace(request, tasks=tasks)


def _check_variants(subjects: Sequence[Subject], request: Request, scope: Scope) -> None:
    if scope.smaller and not any(can_shrink(one.encoder) for one in subjects):
        raise InputError("Only a model with one dense vector for each text can be made smaller.")
    if scope.fuse and not any(map(ranks_documents, request.tasks)):
        raise InputError("Fusion with BM25 needs a task of retrieval or reranking.")
    if scope.fuse and not any(can_fuse(one.encoder) for one in subjects):
        raise InputError("The encoder is fused already.")


def _within_scope(request: Request, scope: Scope) -> Request:
    main = request.protocols[0]
    if scope.curve and not any(kind_of(task, main).has_classifier for task in request.tasks):
        raise InputError("A curve needs a task with training rows.")
    if scope.curve and main.classifier == "mteb":
        raise InputError("A curve varies train_size, which protocol=mteb fixes by itself.")
    if 1 < len(request.seeds) < ENOUGH_SEEDS:
        warn(f"With {len(request.seeds)} seeds, intervals beside random baselines are very wide.")
    if scope.quick or main.standardise or main.classifier == "mteb":  # MTEB's has no settings
        return request
    return replace(request, protocols=[main, replace(main, standardise=True)])


def _vectors_in(tasks: Any) -> TasksVectors:
    try:
        return TasksVectors(tasks=tasks, model="your vectors")
    except NoVectors as error:
        raise InputError(
            "Name the encoder to audit: a model, or encoder=NAME and its keys. Or give tables that "
            f"have their texts' vectors. {error}"
        ) from None


def _request(
    runner: Runner, tasks: Any, data: Any, protocol: Any, overrides: Sequence[str]
) -> tuple[Request, Choice | None]:
    """What all encoders share, and the word vectors if a key names them."""
    keys, source = [key for key in overrides if group_of(key) in SHARED_KEYS], data_source(data)
    changed = {key.lstrip("+").partition("=")[0] for key in keys if group_of(key) == "protocol"}
    if protocol == "converged" and changed - {f"protocol.{name}" for name in USED_BY_ALL}:
        protocol = "paper"  # a setting of SentEval's classifier asks for that classifier
    base, *others = configs(
        keys,
        _MOST_SEEDS + 1,
        data=Choice.of(type(source), **vars(source)),
        protocol=protocol_choice(protocol),
    )
    if base["protocol"]["_name_"] == AUTO:
        raise InputError("An audit has one protocol for all tasks: leave out protocol=auto.")
    if any({**other, "seed": None} != {**base, "seed": None} for other in others):
        raise InputError("Give each key but seed one value.")
    if len(others) >= _MOST_SEEDS:
        raise InputError(f"An audit takes at most {_MOST_SEEDS} seeds.")
    given = set(map(group_of, keys))
    seeds = [*dict.fromkeys(one["seed"] for one in [base, *others])] if "seed" in given else SEEDS
    loaded = load_tasks(tasks, Choice.from_config(base["data"]).make("data"))
    runner.planner.loader.keep(loaded)
    copies = runner.store.folder / "tables"
    listed = [on_disk(task, copies) for task in loaded]
    if names := ", ".join(task.name for task in loaded if not task.origin):
        say(f"The text of {names} is kept in {copies}, in files that only you can read.")
    request = Request([], listed, [protocol_in(base)], seeds, machine=part_of(base, Machine))
    return request, Choice.from_config(base["vectors"]) if "vectors" in given else None


def about(brief: Brief, evidences: Sequence[Evidence]) -> dict[str, Any]:
    """The first encoder's settings and widths also stand at the top."""
    encoders, vectors = {}, set()
    for subject, evidence in zip(brief.subjects, evidences, strict=True):
        runs = evidence.runs_as("score")[::-1]  # so that the first training run stays
        setups = {run.model.title: run.result.cell.setup for run in runs if run.result}
        widths = {t: cost["width"] for (m, t), cost in evidence.costs.items() if m.title == ENCODER}
        encoders[evidence.title] = {
            "settings": setups.pop(ENCODER).settings or None,
            "widths": widths,
            "runs": _names_of_runs(subject),
        }
        vectors |= {setup.vectors_label for setup in setups.values() if setup.vectors}
    return {
        **encoders[evidences[0].title],
        "encoders": encoders,
        "base": brief.base and _about_the_base(brief.base, evidences[0]),
        "seeds": list(brief.seeds),
        "data": {task.name: task.fingerprint for task in brief.tasks},
        "synthetic": any(task.is_synthetic for task in brief.tasks),
        "baseline_vectors": sorted(vectors),
        "protocol": brief.main.identity,
        "provenance": provenance(),
        "sampled": [*{run.task: 0 for one in evidences for run in one.runs_as("sample")}],
        "versions": _versions(evidences),
        "within": brief.scope.within,
        "metrics": {task.name: metric for task in brief.tasks if (metric := chosen_metric(task))},
        "left_out": _left_out(brief, bool(vectors)) if brief.scope.quick else None,
    }


def _about_the_base(base: Subject, evidence: Evidence) -> dict[str, Any]:
    setup = next(run.result.cell.setup for run in evidence.runs_as("base") if run.result)
    return {"name": base.title, "settings": setup.settings or None, "runs": _names_of_runs(base)}


def _versions(evidences: Sequence[Evidence]) -> dict[str, list[str]]:
    """Of what computed the results, which may be older than this audit."""
    results = [run.result for evidence in evidences for run in evidence.runs if run.result]
    found = sorted({(k, str(v)) for result in results for k, v in result.provenance.items()})
    names = dict.fromkeys(name for name, _ in found if name not in ("threads", "device"))
    return {name: [version for own, version in found if own == name] for name in names}


def _names_of_runs(subject: Subject) -> list[str]:
    return [training.name for training in subject.trainings if training.name]


def _left_out(brief: Brief, had_vectors: bool) -> str:
    ran = brief.baseline_names
    if brief.scope.spares_glove and not had_vectors:
        ran = [name for name in ran if not (reads_vectors(name) or name in (JOINED, FUSED))]
    usual = dict.fromkeys(chain(*(kind_of(task, brief.main).baselines for task in brief.tasks)))
    skipped = ", ".join(name for name in usual if name not in ran)
    return _LEFT_OUT_WHEN_QUICK + (f", and the baselines {skipped}" if skipped else "")
