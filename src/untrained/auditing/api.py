"""`untrained.audit`: scores an encoder beside the untrained baselines that match it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from untrained.auditing import checks
from untrained.auditing.baselines import Baselines, checked_kinds
from untrained.auditing.comparison import compare
from untrained.auditing.findings import Finding, low_coverage
from untrained.auditing.result import Audit
from untrained.auditing.runs import ENCODER, Run, majority_runs
from untrained.auditing.subjects import subject_of
from untrained.errors import InputError
from untrained.evaluation.loop import Machine
from untrained.probes.protocol import protocol_from
from untrained.results.store import Result
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import (
    ENCODER_KEYS,
    Runner,
    check_keys,
    group_of,
    single_config,
)
from untrained.sweeps.plan import with_vectors
from untrained.sweeps.provenance import provenance
from untrained.sweeps.request import SEEDS, Request, part_of, protocol_in, vectors_choice
from untrained.tasks.sources import data_source, load_tasks, on_disk

_SHARED = ("data", "vectors", "protocol", "device", "memory_gb", "launcher", "store")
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
    check_keys(overrides, (*ENCODER_KEYS, *_SHARED))
    runner, source = Runner(overrides, store), data_source(data)
    base = single_config(
        [key for key in overrides if group_of(key) in _SHARED],
        data=Choice.of(type(source), **vars(source)),
        protocol=Choice("protocol", None, vars(protocol_from(protocol))),
    )
    folder, settings = runner.store.folder, protocol_in(base)
    loaded = load_tasks(tasks, Choice.from_config(base["data"]).make("data"))
    listed = [on_disk(task, folder / "tables") for task in loaded]
    if all("train" not in task.splits for task in listed):
        raise InputError(
            "The best baseline is chosen on dev scores, which STS12 to STS16 lack. "
            "Add a task that has them, such as STSB."
        )
    synthetic = any(task.origin and task.origin.data == "demo" for task in listed)
    own = [key for key in overrides if group_of(key) in (*ENCODER_KEYS, "vectors", "device")]
    subject = subject_of(encoder, own, runner.planner.parts, synthetic)
    words = Choice.from_config(base["vectors"]) if "vectors" in map(group_of, overrides) else None
    words = words if vectors is None else vectors_choice(vectors)
    matched = Baselines(subject, kinds, words, folder / "models")
    protocols = (
        [settings] if settings.standardise else [settings, replace(settings, standardise=True)]
    )
    request = Request(
        [subject.source], listed, protocols, subject.seeds, machine=part_of(base, Machine)
    )

    def check(kind: Any, on: Any) -> list[Result]:
        once = replace(request, tasks=on, protocols=[settings], seeds=subject.seeds[:1])
        if subject.source is not subject.encoder:
            once = replace(once, encoders=[with_vectors(subject.source, synthetic)])
        return runner.run([replace(once, evaluator=Choice.of(kind))], "checks")[0]

    runner.planner.cells_of(request)  # refuses a task that is too small
    findings = checks.findings_in(
        check(checks.LeakCheck, [on_disk(checks.sample_of(listed), folder / "tables")])
    )
    for finding in findings:
        if finding.kind == "not finite":
            raise InputError(f"{finding} Such an encoder cannot be scored.")
    widths = {r.cell.task: r.details["width"] for r in check(checks.FittedWidth, listed)}
    models = [(ENCODER, request)] + [
        (title, replace(request, encoders=[blueprint], tasks=[task], seeds=SEEDS))
        for task in listed
        for title, blueprint in matched.at_width(widths[task.name])
    ]
    if any(finding.is_leak for finding in findings):
        findings += checks.findings_in(check(checks.LeakWorth, listed))
    results = runner.run([own for _, own in models], "audit")
    runs = [
        Run.of(title, one, one.cell.setup.encoder != "boe" or "init" in one.cell.setup.vectors)
        for (title, _), own in zip(models, results, strict=True)
        for one in own
    ]
    runs += [run for task in listed for run in majority_runs(task, protocols)]
    setups = [one.cell.setup for own in results[1:] for one in own]
    about = {
        "settings": results[0][0].cell.setup.settings or None,
        "seeds": list(subject.seeds),
        "widths": widths,
        "data": {task.name: task.fingerprint for task in listed},
        "synthetic": synthetic,
        "baseline_vectors": sorted({setup.vectors_label for setup in setups if setup.vectors}),
        "protocol": settings.identity,
        "provenance": provenance(),
    }
    result = Audit(
        subject.encoder.title,
        *compare(runs, listed, settings, subject.redrawn),
        pd.DataFrame([{name: getattr(run, name) for name in _SCORE_COLUMNS} for run in runs]),
        [*findings, *_coverage_findings(runs)],
        about,
    )
    if out is not None:
        result.save(out)
    return result


def _check_folder(folder: Path) -> None:
    """Before the work, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {nearest} is a file, or is read-only.")


def _coverage_findings(runs: Sequence[Run]) -> Iterator[Finding]:
    coverages = {
        (run.task, run.model == ENCODER): run.coverage for run in runs if run.coverage is not None
    }
    for (task, is_encoder), coverage in coverages.items():
        yield from low_coverage(
            coverage, f"{task}, for the {'encoder' if is_encoder else 'baselines'}"
        )
