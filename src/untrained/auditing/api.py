"""`untrained.audit`: scores encoders beside the untrained baselines that match them."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from untrained import defaults
from untrained.auditing import baselines as known
from untrained.auditing.intervals import ENOUGH_SEEDS
from untrained.auditing.result import Audit, check_output
from untrained.auditing.runs import ENCODER, Evidence
from untrained.auditing.stages import Scope, Stages
from untrained.auditing.subjects import subjects_of
from untrained.auditing.tables import tabulate
from untrained.encoders import optional
from untrained.errors import InputError, warn
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.loop import Machine
from untrained.evaluation.table_vectors import TasksVectors
from untrained.probes.protocol import USED_BY_ALL
from untrained.progress import say
from untrained.settings import setting_names
from untrained.sweeps.automatic import AUTO, protocol_choice
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import ENCODER_KEYS, Runner, check_keys, configs, group_of
from untrained.sweeps.provenance import provenance
from untrained.sweeps.request import SEEDS, Request, part_of, protocol_in, vectors_choice
from untrained.sweeps.sending import to_be_sent
from untrained.tasks.sources import data_source, load_tasks, on_disk
from untrained.tasks.tables.embeddings import NoVectors

_MACHINE = [name for name in setting_names(Machine) if name != "tf32"]
SHARED_KEYS = ("seed", "data", "vectors", "protocol", *_MACHINE, "launcher", "store")
_MOST_SEEDS = 100
_LEFT_OUT_WHEN_QUICK = "standardised features, conditional probing"


def audit(
    encoder: Any = None,
    tasks: Any = "downstream",
    *,
    data: str | os.PathLike[str] | None = None,
    vectors: Any = None,
    baselines: str | Sequence[str] | None = None,
    protocol: str | Mapping[str, Any] = "converged",
    store: str | os.PathLike[str] = defaults.STORE,
    out: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    quick: bool = False,
    curve: bool = False,
    layers: bool = False,
    within: float | None = None,
) -> Audit:
    """Measures what the encoder gains over the best untrained baseline. Print the result.

    encoder    a model's name or folder, one of ours, any object whose `encode` takes a list of
               strings, or None where `overrides` name it or the tables have a column `embedding`.
               For several, a list or a dict by name, in which a model can also be a dict of
               `HubEncoder`'s arguments.
    tasks, data, protocol    as for `evaluate`, but all tasks have one protocol
    vectors    the baselines' word vectors: a name, a path, or what `load_vectors` returned;
               by default the encoder's own table, else GloVe (which `quick` does without)
    baselines  encoders' names, "architecture" and "architecture-with-table"
    store      where results are kept, so that nothing is computed twice
    out        a folder for the page, the plots, `audit.json` and the LaTeX tables
    overrides  keys of a sweep, such as "launcher=slurm" or "seed=1,2,3"
    quick      only the baselines that need no seeds, and only the protocol as it is given
    curve      also score with fewer training rows
    layers     also score each layer of a Transformer, trained and random
    within     name the fastest baseline that is at most so many points behind
    """
    names = known.checked_names(
        (known.QUICK if quick else known.DEFAULT) if baselines is None else baselines
    )
    if within is not None and not (isinstance(within, Real) and 0 <= within < math.inf):
        raise InputError(f"within={within!r} is no number of points.")
    check_keys(overrides, dict.fromkeys([*ENCODER_KEYS, *SHARED_KEYS]))
    runner = Runner(overrides, store)
    for needed in [runner.store.folder] if out is None else [runner.store.folder, Path(out)]:
        _check_folder(needed)
    if out is not None:
        check_output(Path(out))
    request, words = _request(runner, tasks, data, protocol, overrides)
    main = request.protocols[0]
    if not (quick or main.standardise or main.classifier == "mteb"):  # MTEB's has no settings
        request = replace(request, protocols=[main, replace(main, standardise=True)])
    if curve and not any(kind_of(task, main).has_classifier for task in request.tasks):
        raise InputError("A curve needs a task with training rows.")
    if curve and main.classifier == "mteb":
        raise InputError("A curve varies train_size, which protocol=mteb fixes by itself.")
    if 1 < len(request.seeds) < ENOUGH_SEEDS:
        warn(f"With {len(request.seeds)} seeds, intervals beside random baselines are very wide.")

    own_keys = [
        key for key in overrides if group_of(key) not in SHARED_KEYS or group_of(key) == "vectors"
    ]
    if encoder is None and "encoder" not in map(group_of, own_keys):
        encoder = _vectors_in(tasks)
    subjects = subjects_of(encoder, own_keys, runner.planner, request.tasks)
    words, folder = words if vectors is None else vectors_choice(vectors), runner.store.folder
    scope = Scope(
        baselines=names,
        adds_baselines=baselines is None,
        bits=not quick,
        costs=within is not None or not quick,
        every_family=within is not None,
        curve=curve,
        layers=layers,
    )
    for line in to_be_sent((one.encoder, request.tasks) for one in subjects):
        say(line)
    spares_glove = quick and baselines is None
    with ExitStack() as stack:
        for one in subjects if len(request.tasks) > 1 else ():  # tasks may share texts
            stack.enter_context(optional.remembering(one.encoder))
        evidences = Stages(runner, request, scope).run(
            (one, known.Baselines(one, runner.planner, words, folder / "models", spares_glove))
            for one in subjects
        )

    about = _about(evidences, request) | {"within": within, "left_out": None}
    if quick:
        ran = names if about["baseline_vectors"] or not spares_glove else {*names} - {"boe"}
        skipped = ", ".join(name for name in known.DEFAULT if name not in ran)
        about["left_out"] = _LEFT_OUT_WHEN_QUICK + (
            f", and the baselines {skipped}" if skipped else ""
        )
    result = Audit(about=about, **tabulate(evidences, request.tasks, main))
    for row in result.main(result.gains).itertuples():
        if row.reason:
            warn(f"There is no verdict on {row.task}: {row.reason}.")
    if out is not None:
        result.save(out)
    return result


def _vectors_in(tasks: Any) -> TasksVectors:
    try:
        return TasksVectors(tasks=tasks, model="your vectors")
    except NoVectors as error:
        raise InputError(
            "Name the encoder to audit: a model, or encoder=NAME and its keys. Or give tables that "
            f"have their texts' vectors. {error}"
        ) from None


def _check_folder(folder: Path) -> None:
    """Before the work, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {nearest} is a file, or is read-only.")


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
    runner.planner.parts.keep(loaded)
    copies = runner.store.folder / "tables"
    listed = [on_disk(task, copies) for task in loaded]
    if names := ", ".join(task.name for task in loaded if not task.origin):
        say(f"The text of {names} is kept in {copies}, in files that only you can read.")
    request = Request([], listed, [protocol_in(base)], seeds, machine=part_of(base, Machine))
    return request, Choice.from_config(base["vectors"]) if "vectors" in given else None


def _about(evidences: Sequence[Evidence], request: Request) -> dict[str, Any]:
    """The first encoder's settings and widths also stand at the top."""
    encoders, vectors = {}, set()
    for evidence in evidences:
        setups = {run.model.title: run.result.cell.setup for run in evidence.runs if run.result}
        widths = {t: cost["width"] for (m, t), cost in evidence.costs.items() if m.title == ENCODER}
        encoders[evidence.title] = {
            "settings": setups.pop(ENCODER).settings or None,
            "widths": widths,
        }
        vectors |= {setup.vectors_label for setup in setups.values() if setup.vectors}
    return {
        **encoders[evidences[0].title],
        "encoders": encoders,
        "seeds": list(request.seeds),
        "data": {task.name: task.fingerprint for task in request.tasks},
        "synthetic": any(task.is_synthetic for task in request.tasks),
        "baseline_vectors": sorted(vectors),
        "protocol": request.protocols[0].identity,
        "provenance": provenance(),
    }
