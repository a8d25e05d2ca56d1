"""`untrained.audit`: scores an encoder beside the untrained baselines that match it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.auditing import keys
from untrained.auditing.baselines import Baselines, checked_kinds, vector_keys
from untrained.auditing.comparison import compare
from untrained.auditing.findings import Finding, low_coverage
from untrained.auditing.inputs import listed_tasks
from untrained.auditing.leaks import examine
from untrained.auditing.result import Audit
from untrained.auditing.runs import ENCODER, Run, majority_runs, runs_of_object, stored_run
from untrained.auditing.subjects import Subject, subject_of
from untrained.auditing.worth import worth
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.evaluation.encoding import fit_to_task
from untrained.evaluation.scoring import check_size
from untrained.probes.protocol import Protocol, protocol_label
from untrained.results.tuning import PAPER_SEEDS
from untrained.sweeps.hydra.embedded import Runner, single_config
from untrained.sweeps.parts import Config, make
from untrained.sweeps.plan import Planner, Work, protocol_of
from untrained.sweeps.provenance import provenance
from untrained.tasks.task import Task

_SCORE_COLUMNS = ("standardised", "task", "model", "seed", "dev", "test", "cell_id")


def audit(
    encoder: Any,
    tasks: Any = "downstream",
    *,
    data: str | os.PathLike[str] | None = None,
    vectors: Any = None,
    baselines: str | Sequence[str] | None = None,
    protocol: str | Mapping[str, Any] = "paper",
    store: str | os.PathLike[str] = "store",
    out: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
) -> Audit:
    """Measures what the encoder gains over the best untrained baseline. Print the result.

    encoder    a model's name or folder, one of ours, any object whose `encode` takes a list of
               strings, or None where `overrides` name it
    tasks, data, protocol    as for `evaluate`
    vectors    the baselines' word vectors: a name, a path, or what `load_vectors` returned;
               by default the encoder's own table, else GloVe
    baselines  some of "boe", "borep", "randlstm", "esn", "architecture"; by default all
    store      where results are kept, so that each baseline is computed once
    out        a folder for the page, `audit.json` and the LaTeX tables
    overrides  keys of a sweep, such as "launcher=slurm"
    """
    kinds = checked_kinds(baselines)
    for needed in (store, out) if out is not None else (store,):
        _check_folder(Path(needed))
    given, own = keys.split_keys(overrides)
    shared = [*keys.data_keys(data), *keys.protocol_keys(protocol), f"store={store}", *given]
    runner, base, planner = Runner(shared), single_config(shared), Planner()
    source, folder = make(base["data"], "data"), runner.store.folder
    listed = listed_tasks(tasks, source, planner.parts, folder / "tables")
    settings = protocol_of(base)
    for task in listed:
        check_size(task, settings)
    protocols = [settings] + [replace(settings, standardise=True)] * (not settings.standardise)

    subject = subject_of(encoder, shared, own, next(iter(listed.values())), planner)
    words = subject.vectors if vectors is None else vector_keys(vectors)
    matched = Baselines(subject.encoder, kinds, shared, words, folder / "models")
    widths: dict[Task, int] = {}
    planned: list[tuple[str, Work]] = []
    for task, item in listed.items():
        fit_to_task(subject.encoder, task)  # a vocabulary may decide its width
        widths[task] = subject.encoder.width
        for model, point in _points(subject.points_on(task), matched, widths[task], protocols):
            planned += [(model, work) for work in planner.cells_of({**point, "tasks": [item]})]
    findings = _findings(subject.encoder, list(listed), settings)

    runs = [] if subject.points else list(runs_of_object(subject.encoder, [*listed], protocols))
    runner.run(list({work.cell.id: work for _, work in planned}.values()), "audit")
    runs += [stored_run(model, work, runner.store) for model, work in planned]
    runs += [run for task in listed for run in majority_runs(task, protocols)]

    result = Audit(
        subject.title,
        *compare(runs, list(listed), settings, subject.is_redrawn),
        pd.DataFrame([{name: getattr(run, name) for name in _SCORE_COLUMNS} for run in runs]),
        [*findings, *_coverage_findings(runs)],
        _about(subject, planned, widths, settings),
    )
    if out is not None:
        result.save(out)
    return result


def _check_folder(folder: Path) -> None:
    """Before the work, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {nearest} is a file, or is read-only.")


def _points(
    own: Sequence[Config], baselines: Baselines, width: int, protocols: Sequence[Protocol]
) -> Iterator[tuple[str, Config]]:
    models = [(ENCODER, point) for point in own] + [
        (title, {**point, "seed": seed})
        for title, point in baselines.at_width(width)
        for seed in PAPER_SEEDS
    ]
    for model, point in models:
        for protocol in protocols:
            settings = {**point["protocol"], "standardise": protocol.standardise}
            yield model, {**point, "protocol": settings}


def _findings(encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> list[Finding]:
    findings = examine(encoder, (sentence for task in tasks for sentence in task.sentences()))
    for finding in findings:
        if finding.kind == "not finite":
            raise InputError(f"{finding} Such an encoder cannot be scored.")
    if any(finding.is_leak for finding in findings):
        findings += worth(encoder, tasks, protocol)
    return findings


def _coverage_findings(runs: Sequence[Run]) -> Iterator[Finding]:
    coverages = {
        (run.task, run.model == ENCODER): run.coverage for run in runs if run.coverage is not None
    }
    for (task, is_encoder), coverage in coverages.items():
        yield from low_coverage(
            coverage, f"{task}, for the {'encoder' if is_encoder else 'baselines'}"
        )


def _about(
    subject: Subject,
    planned: Sequence[tuple[str, Work]],
    widths: dict[Task, int],
    protocol: Protocol,
) -> dict[str, Any]:
    cells = [work.cell for model, work in planned if model != ENCODER]
    return {
        "settings": subject.settings,
        "seeds": [point["seed"] for point in subject.points] or list(PAPER_SEEDS),
        "widths": {task.name: width for task, width in widths.items()},
        "data": {task.name: task.fingerprint for task in widths},
        "synthetic": any(cell.setup.synthetic for cell in cells),
        "baseline_vectors": sorted({c.setup.vectors_label for c in cells if c.setup.vectors}),
        "protocol": {"name": protocol_label(protocol), **asdict(protocol)},
        "provenance": provenance(),
    }
