"""Each family of baselines as a cheap stand-in for the encoder: how fast, and how far behind."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from untrained.auditing.intervals import ALPHA
from untrained.auditing.pairs import Case, Pair, Row
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import ENCODER, Evidence, Model


def cost_rows(evidence: Evidence, tasks: Sequence[Resampler], standardised: bool) -> Iterator[Row]:
    """Averages over the tasks, with each family's best setting on each.

    `at_most` is the upper end of the encoder's lead, corrected for the number of families, since
    the fastest one that passes is then picked.
    """
    tasks = [on for on in tasks if not on.doubts()] or tasks  # as in the average gain
    cases = [Case(evidence, on, standardised) for on in tasks]
    timed: dict[str, dict[str, Model]] = {}
    for model, task in evidence.costs:
        if task in [on.task.name for on in tasks]:
            timed.setdefault(model.family or model.title, {})[task] = model
    timed = {family: own for family, own in timed.items() if len(own) == len(tasks)}
    for family, models in timed.items():
        costs = [evidence.costs[model, task] for task, model in models.items()]
        score = fmean(case.on(evidence.own(case.on.task.name, standardised)).mean for case in cases)
        behind, at_most, worst = 0.0, math.nan, (math.nan, "")
        if family != ENCODER:
            pairs = [case.against(models[case.on.task.name]) for case in cases]
            behind = fmean(pair.gain.points for pair in pairs)
            worst = max(
                (pair.gain.points, on.task.name) for pair, on in zip(pairs, tasks, strict=True)
            )
            has_seeds = all(
                m in evidence.finalists(task, standardised) for task, m in models.items()
            )
            if has_seeds and not any(pair.doubts for pair in pairs):
                at_most = Pair.average(pairs).interval(ALPHA / (len(timed) - 1))[1]
        yield {
            "encoder": evidence.title,
            "model": family,
            "settings": ", ".join(dict.fromkeys(model.title for model in models.values())),
            "score": score - behind,
            "behind": behind,
            "at_most": at_most,
            "worst_task": worst[1] or None,
            "worst_behind": worst[0],
            "sentences_per_second": 1 / fmean(cost["seconds_per_text"] for cost in costs),
            "megabytes": max(cost["bytes"] for cost in costs) / 1e6
            or math.nan,  # an object's is unknown
        }
