"""The steps that search among an encoder's baselines, each on the dev scores of the one before."""

from collections.abc import Iterator
from dataclasses import replace

from untrained.auditing import choosing
from untrained.auditing.baselines import combined
from untrained.auditing.bench import Timed, Wanted
from untrained.auditing.forecast import sample_size
from untrained.auditing.inquiry import Inquiry
from untrained.auditing.lineup import lexical_part
from untrained.auditing.runs import ARCHITECTURE, FUSED, JOINED, Model, Models, best, by_model
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


def settings_on_a_sample(inquiry: Inquiry) -> Iterator[Wanted]:
    """Where a task is large, the settings on word vectors first get a part of its training rows."""
    for task, blueprints in inquiry.blueprints.items():
        if size := sample_size(task, inquiry.brief, blueprints):
            for model in (model for model in blueprints if model.pools_word_vectors):
                first = _first(inquiry, model, task, inquiry.brief.main)
                yield replace(first, role="sample", at=size)


def every_baseline(inquiry: Inquiry) -> Iterator[Wanted]:
    """Each single baseline that is still in the running, with the first seed."""
    brief = inquiry.brief
    for task, blueprints in inquiry.blueprints.items():
        sampled = by_model(inquiry.evidence.runs_on(task.name, brief.main.standardise, "sample"))
        dropped = sampled.keys() - choosing.past_the_sample(sampled)
        # Standardising costs a second fit, and moves the converged classifier's scores little.
        can_wait = brief.main.converged and kind_of(task, brief.main).has_classifier
        for model in (model for model in blueprints if model not in dropped):
            waits = can_wait and model.family != ARCHITECTURE  # whose pass costs far more
            for protocol in [brief.main] if waits else brief.protocols:
                yield _first(inquiry, model, task, protocol)


def combinations(inquiry: Inquiry) -> Iterator[Wanted]:
    """A lexical baseline joined to, or fused with, the best one of word vectors."""
    brief = inquiry.brief
    for task, blueprints in inquiry.blueprints.items():
        models, kind = _so_far(inquiry, task, brief.main), kind_of(task, brief.main)
        if not (other := choosing.part_to_combine(models)):
            continue
        for family in (name for name in (JOINED, FUSED) if name in brief.lineups[task]):
            name = lexical_part(family, kind)
            own = {
                one: runs for one, runs in models.items() if blueprints[one].encoder.name == name
            }
            for protocol in brief.protocols:
                yield _first(inquiry, combined(family, best(own), other), task, protocol)


def standardised(inquiry: Inquiry) -> Iterator[Wanted]:
    """With standardised features, those that have waited and could then lead."""
    brief = inquiry.brief
    for task in brief.tasks:
        for protocol in brief.protocols[1:]:
            done = _so_far(inquiry, task, protocol)
            hopeful = choosing.worth_standardising(_so_far(inquiry, task, brief.main))
            for model in dict.fromkeys(model for model in hopeful if model not in done):
                yield _first(inquiry, model, task, protocol)


def best_baselines(inquiry: Inquiry) -> Iterator[Wanted]:
    """The other seeds, for those that may turn out to be the one to beat."""
    brief = inquiry.brief
    for task, blueprints in inquiry.blueprints.items():
        in_main = [*choosing.contenders(_so_far(inquiry, task, brief.main))]
        for protocol in brief.protocols:
            models = _so_far(inquiry, task, protocol)
            # Standardised features are worth more passes of the architecture only for a verdict.
            chosen = [
                model
                for model in choosing.contenders(models)
                if model.family != ARCHITECTURE or model in (*in_main, best(models))
            ]
            if brief.scope.within is not None and protocol is brief.main:
                chosen += choosing.best_of_each_family(models)
            for model in dict.fromkeys(model for model in chosen if models[model][0].needs_seeds):
                yield Wanted(model, blueprints[model], task, protocol, brief.seeds[1:])


def the_baselines_speed(inquiry: Inquiry) -> Iterator[Timed]:
    """The best setting on each task of each family that all tasks have."""
    brief, evidence = inquiry.brief, inquiry.evidence
    if brief.scope.quick and brief.scope.within is None:
        return
    chosen = {}
    for task in brief.tasks:
        where = task.name, brief.main.standardise
        own = choosing.best_of_each_family(evidence.baselines(*where), evidence.finalists(*where))
        chosen[task] = {model.family: model for model in own}
    for task, blueprints in inquiry.blueprints.items():
        for family, model in chosen[task].items():
            if all(family in others for others in chosen.values()):
                yield Timed(model, blueprints[model], task)


def _first(inquiry: Inquiry, model: Model, task: Task, protocol: Protocol) -> Wanted:
    blueprint = inquiry.blueprints[task][model]
    return Wanted(model, blueprint, task, protocol, inquiry.brief.seeds[:1])


def _so_far(inquiry: Inquiry, task: Task, protocol: Protocol) -> Models:
    return inquiry.evidence.baselines(task.name, protocol.standardise)
