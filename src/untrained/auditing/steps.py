"""An audit from its arguments to its tables, in order.

`audit` is the whole way. Each step, below it or in `search.py`, is a function from what has been
measured so far to the cells that it wants next. The `Bench` runs those, and adds their results to
the evidence.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from untrained import defaults
from untrained.auditing import search
from untrained.auditing.bench import Bench, Timed, Wanted
from untrained.auditing.brief import Scope, about, briefed
from untrained.auditing.export import check_export, export_results
from untrained.auditing.forecast import announce
from untrained.auditing.inquiry import Inquiry
from untrained.auditing.result import Audit, check_output
from untrained.auditing.runs import ARCHITECTURE, BASE, best
from untrained.auditing.sections import tabulate
from untrained.auditing.sections.curves import training_rows
from untrained.auditing.subjects import Subject
from untrained.errors import InputError, warn
from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.usage import ranks_documents
from untrained.probes.protocol import Protocol
from untrained.sweeps.choices import Choice
from untrained.sweeps.request import Blueprint
from untrained.tasks.task import Task

_SMALLEST_SIZE, _SIZE_FACTOR = 32, 4


def audit(
    encoder: Any = None,
    tasks: Any = "downstream",
    *,
    base: Any = None,
    data: str | os.PathLike[str] | None = None,
    vectors: Any = None,
    baselines: str | Sequence[str] | None = None,
    protocol: str | Mapping[str, Any] = "converged",
    store: str | os.PathLike[str] = defaults.STORE,
    out: str | os.PathLike[str] | None = None,
    export: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    quick: bool = False,
    curve: bool = False,
    layers: bool = False,
    rows: bool = False,
    within: float | None = None,
    smaller: bool = False,
    fuse: bool = False,
    metric: str | Sequence[str] | None = None,
) -> Audit:
    """Measures what the encoder gains over the best untrained baseline. Print the result.

    encoder    a model's name or folder, one of ours, any object whose `encode` takes a list of
               strings, or None where `overrides` name it or the tables have a column `embedding`.
               For several, a list or a dict by name, in which a model can also be a dict of
               `HubEncoder`'s arguments. A list in that dict, or a pattern such as "runs/*/final",
               gives the training runs of one model.
    base       the model that training began from, or last week's: the gain over it is given too
    tasks, data, protocol    as for `evaluate`, but all tasks have one protocol
    vectors    the baselines' word vectors: a name, a path, or what `load_vectors` returned;
               by default the encoder's own table; else GloVe before a classifier and MiniLM's
               table elsewhere (`quick` does without both)
    baselines  encoders' names, "joined", "fused", "architecture", "architecture-with-table", and
               "usual" for each task's own but for the last two
    store      where results are kept, so that nothing is computed twice
    out        a folder for the page, the plots, `audit.json` and the LaTeX tables
    export     a file NAME.jsonl.bz2 that the results are added to, with their predictions
    overrides  keys of a sweep, such as "launcher=slurm", "seed=1,2,3" or "known=NAME.jsonl.bz2"
    quick      only the baselines that need no seeds, and only the protocol as it is given
    curve      also score with fewer training rows
    layers     also score each layer of a Transformer, trained and random
    rows       also give each test row with its text and the answers, as `rows` and rows.csv
    within     name the fastest baseline, and the smallest vectors, at most so many points behind
    smaller    also score each model's vectors truncated, in int8 and in binary
    fuse       also score each model fused with BM25, where a task ranks documents
    metric     compare the tasks that have it by this one, such as "recall_at_10"; or a list
    """
    # 1. Refuse bad input, and read the tasks.
    scope = Scope(
        baselines=baselines,
        quick=quick,
        curve=curve,
        layers=layers,
        within=within,
        smaller=smaller,
        fuse=fuse,
        metric=metric,
    )
    if out is not None:
        check_output(Path(out), rows)
    if export is not None:
        check_export(Path(export))
    brief = briefed(encoder, base, tasks, data, vectors, protocol, store, overrides, scope)
    inquiries = [Inquiry.opened(brief, subject) for subject in brief.subjects]

    # 2. Measure. Each line is one sweep, and what the store already has is not computed again.
    with Bench(brief, inquiries) as bench:
        bench.time("Timing the encoder on a sample", the_encoders_speed)
        announce(brief, inquiries)
        bench.check_for_leaks("Checking for leaks")
        bench.score("Trying settings on fewer training rows", search.settings_on_a_sample)
        bench.score("Trying every baseline", search.every_baseline, random_layers)
        bench.score("Building on the best baselines", search.combinations, search.standardised)
        bench.score("Giving the best baselines every seed", search.best_baselines)
        bench.score("Scoring the base model", the_base)
        # Last and together, so that one pass of the encoder serves them all.
        bench.score(
            "Scoring the encoder", the_encoder, variants, trained_layers, bits_added, curves
        )
        bench.time("Timing the baselines", search.the_baselines_speed)
        bench.weigh_leaks("Measuring what the leak is worth")

    # 3. Compare: each section of the output makes its tables from the evidence alone.
    evidences = [inquiry.closed() for inquiry in inquiries]
    if export is not None:
        export_results(Path(export), evidences, brief.main.standardise)
    tables = tabulate(evidences, brief.tasks, brief.main, shows_text=rows)
    result = Audit(about=about(brief, evidences), **tables)
    for row in result.main(result.gains).itertuples():
        if row.reason:
            warn(f"There is no verdict on {row.task}: {row.reason}.")
    if out is not None:
        result.save(out)
    return result


def the_encoders_speed(inquiry: Inquiry) -> Iterator[Timed]:
    """It also shows the encoder's width, which the baselines then get."""
    for task in inquiry.brief.tasks:
        yield Timed(inquiry.subject.model, inquiry.subject.source, task)


def random_layers(inquiry: Inquiry) -> Iterator[Wanted]:
    """In the same passes as the random weights among the baselines."""
    return (one for one in _layers(inquiry) if one.model.family == ARCHITECTURE)


def the_base(inquiry: Inquiry) -> Iterator[Wanted]:
    brief = inquiry.brief
    if brief.base is None:
        return
    for task, protocol in product(brief.tasks, brief.protocols):
        for wanted in _every_draw(brief.base, task, protocol, brief.seeds):
            yield replace(wanted, model=replace(wanted.model, title=BASE), role="base")


def the_encoder(inquiry: Inquiry) -> Iterator[Wanted]:
    brief = inquiry.brief
    for task, protocol in product(brief.tasks, brief.protocols):
        yield from _every_draw(inquiry.subject, task, protocol, brief.seeds)


def variants(inquiry: Inquiry) -> Iterator[Wanted]:
    """Each run of the encoder with smaller vectors, and fused with BM25."""
    brief, bm25 = inquiry.brief, Blueprint(Choice.named("encoder", "bm25"))
    for variant, task in product(inquiry.variants[1:], brief.tasks):
        if variant.fused and not ranks_documents(task):
            continue
        fuse = [bm25] if variant.fused else []
        for own in _every_draw(inquiry.subject, task, brief.main, brief.seeds):
            source = variant.compressed(own.source)
            source = brief.runner.planner.extended(source, brief.request, fuse=fuse)
            model = replace(own.model, title=variant.title)
            yield replace(own, model=model, source=source, role="variant")


def trained_layers(inquiry: Inquiry) -> Iterator[Wanted]:
    return (one for one in _layers(inquiry) if one.model.family != ARCHITECTURE)


def bits_added(inquiry: Inquiry) -> Iterator[Wanted]:
    """The encoder's features joined to the best baseline's, where a classifier gives its losses."""
    brief, source = inquiry.brief, inquiry.subject.source
    for task, blueprints in () if brief.scope.quick else inquiry.blueprints.items():
        models = inquiry.evidence.finalists(task.name, brief.main.standardise)
        rival = best(models)
        if (first := models[rival][0].result) and "bits" in first.details:
            on_task = replace(brief.request, tasks=[task])
            parts = [blueprints[part] for part in rival.parts or [rival]]  # each scaled as before
            joined = brief.runner.planner.extended(source, on_task, join=parts)
            yield Wanted(rival, joined, task, brief.main, brief.seeds[:1], "joined")


def curves(inquiry: Inquiry) -> Iterator[Wanted]:
    """The encoder, its best baseline and its best matched one, with fewer training rows."""
    brief, subject = inquiry.brief, inquiry.subject
    for task, blueprints in inquiry.blueprints.items() if brief.scope.curve else ():
        models = inquiry.evidence.finalists(task.name, brief.main.standardise)
        matched = {model: runs for model, runs in models.items() if model.matched}
        for size in _training_sizes(task, brief.main):
            point = partial(Wanted, task=task, protocol=brief.main, role="curve", at=size)
            for one, seeds in subject.draws(brief.seeds, uses_seed=True):
                yield point(subject.model, one.source, seeds=seeds, training=one.name)
            for model in dict.fromkeys([best(models), best(matched or models)]):
                yield point(model, blueprints[model], seeds=brief.seeds)


def _every_draw(
    subject: Subject, task: Task, protocol: Protocol, seeds: Sequence[int]
) -> Iterator[Wanted]:
    for training, own in subject.draws(seeds, kind_of(task, protocol).uses_seed):
        yield Wanted(subject.model, training.source, task, protocol, own, training=training.name)


def _layers(inquiry: Inquiry) -> Iterator[Wanted]:
    brief = inquiry.brief
    for layer, model, blueprint in inquiry.layers:
        for task in brief.tasks:
            wanted = Wanted(model, blueprint, task, brief.main, brief.seeds[:1])
            yield replace(wanted, role="layer", at=layer)


def _training_sizes(task: Task, protocol: Protocol) -> Iterator[int]:
    size = _SMALLEST_SIZE
    while size < len(task.classes):
        size *= _SIZE_FACTOR
    while kind_of(task, protocol).has_classifier and size < training_rows(task, protocol):
        with suppress(InputError):  # too few rows for this classifier
            kind_of(task, protocol, Budget(train_size=size)).check()
            yield size
        size *= _SIZE_FACTOR
