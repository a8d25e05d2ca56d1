"""Scores against the number of training rows, and against the layer."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from untrained.auditing.intervals import Resampled
from untrained.auditing.pairs import ONE_SEED, Pair, Row
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import ENCODER, Evidence, Run, by_model, unfitted
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


def training_rows(task: Task, protocol: Protocol) -> int:
    """How many rows a classifier gets when it gets them all."""
    count = len(task.splits["train"])
    return count if "test" in task.splits else count - math.ceil(count / protocol.kfold)


def curve_rows(evidence: Evidence, tasks: Sequence[Resampler], standardised: bool) -> Iterator[Row]:
    """Intervals cover the test rows and the seeds, and so the draw of the training rows."""
    for on in tasks:
        name, lines = on.task.name, dict[str, dict[int, list[Run]]]()
        for size, runs in sorted(evidence.curves.items()):
            for model, own in by_model(runs, name, standardised).items():
                lines.setdefault(model.title, {})[size] = own
        for model, own in by_model(evidence.runs, name, standardised).items():
            if model.title in lines:
                lines[model.title][training_rows(on.task, on.kind.protocol)] = own
        means = {title: [on(own).mean for own in line.values()] for title, line in lines.items()}
        for title, line in lines.items():
            for place, (size, own) in enumerate(line.items()):
                doubts = [*on.doubts(), *([ONE_SEED] if len(evidence.seeds) == 1 else [])]
                doubts += unfitted(own)
                low, high = Pair(on(own), Resampled.constant(0), doubts=doubts).interval()
                doubts = [*doubts, *unfitted(lines[ENCODER][size])]
                lead = Pair(on(lines[ENCODER][size]), on(own), doubts=doubts)
                needed = rows_to_reach(means[ENCODER][place], [*line], means[title])
                yield {
                    **{"encoder": evidence.title, "task": name, "model": title, "train_size": size},
                    **{"score": means[title][place], "high": high},
                    "low": np.maximum(low, min(0, means[title][place])),
                    "is_behind": lead.interval()[0] > 0,
                    "rows_to_match": math.nan if title == ENCODER else needed,
                }


def rows_to_reach(score: float, sizes: Sequence[int], scores: Sequence[float]) -> float:
    """Where a curve first reaches `score`, between sizes on a log scale; NaN if it never does."""
    for place, reached in enumerate(scores):
        if reached >= score:
            around = slice(max(0, place - 1), place + 1)
            return round(float(np.exp(np.interp(score, scores[around], np.log(sizes[around])))))
    return math.nan


def layer_rows(evidence: Evidence, tasks: Sequence[Resampler]) -> Iterator[Row]:
    """Intervals cover the test rows alone, since layers are scored on one seed."""
    by_name = {on.task.name: on for on in tasks}
    for layer, runs in sorted(evidence.layers.items()):
        for run in runs:
            on = by_name[run.task]
            doubts = [*on.doubts(), *unfitted([run])]
            low, high = Pair(on([run]), Resampled.constant(0), doubts=doubts).interval()
            where = {"encoder": evidence.title, "task": run.task, "model": run.model.title}
            scores = {"dev": run.dev, "test": run.test, "guess": on.guess.mean}
            band = {"low": np.maximum(low, min(0, run.test)), "high": high}
            yield {**where, "layer": layer, **scores, **band}
