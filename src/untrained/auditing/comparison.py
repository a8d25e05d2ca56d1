"""From runs to the gain over the best baseline, on each task and on average."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from untrained.auditing.intervals import ALPHA, Gain, Resampled, bootstrap, holm
from untrained.auditing.runs import ENCODER, Run
from untrained.evaluation.kinds import kind_of
from untrained.io.files import digest
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task

Models = dict[str, list[Run]]  # each model's runs on one task, by seed


@dataclass(frozen=True, eq=False)
class _Pair:
    encoder: Resampled
    baseline: Resampled
    guess: float  # the majority class's accuracy, or a correlation of 0
    one_draw: bool  # each seed gives the baseline new weights, but not the encoder

    @classmethod
    def average(cls, tasks: Sequence["_Pair"]) -> "_Pair":
        return cls(
            Resampled.average([pair.encoder for pair in tasks]),
            Resampled.average([pair.baseline for pair in tasks]),
            float(np.mean([pair.guess for pair in tasks])),
            any(pair.one_draw for pair in tasks),
        )

    @property
    def gain(self) -> Gain:
        return Gain.between(self.encoder, self.baseline, self.one_draw)

    def columns(self, p: float) -> dict[str, Any]:
        score, baseline = float(self.encoder.scores.mean()), float(self.baseline.scores.mean())
        lead, gain = score - self.guess, self.gain
        low, high = gain.interval()
        direction = "better" if gain.points > 0 else "worse"
        return {
            "score": score,
            "baseline_score": baseline,
            "gain": gain.points,
            "low": low,
            "high": high,
            "p": p,
            "verdict": direction if p < ALPHA else "not distinguishable",
            "free": min(1.0, max(0.0, (baseline - self.guess) / lead)) if lead > 1e-9 else np.nan,
        }


def compare(
    runs: Iterable[Run], tasks: Sequence[Task], protocol: Protocol, redrawn: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The gains on each task and their average, with and without standardised features."""
    views: dict[bool, dict[str, Models]] = defaultdict(lambda: defaultdict(dict))
    for run in sorted(runs, key=lambda run: (run.standardised, run.seed)):
        views[run.standardised][run.task].setdefault(run.model, []).append(run)
    gains, averages = [], []
    for standardised, by_task in views.items():
        best = [_best_on_dev(by_task, task.name) for task in tasks]
        pairs = [
            _pair(task, by_task[task.name], baseline, protocol, redrawn)
            for task, baseline in zip(tasks, best, strict=True)
        ]
        corrected = holm([pair.gain.p for pair in pairs])
        for task, baseline, pair, (p, alpha) in zip(tasks, best, pairs, corrected, strict=True):
            gains.append(
                {
                    "standardised": standardised,
                    "task": task.name,
                    "metric": kind_of(task, protocol).main_metric,
                    "rows": len(task.tested_targets),
                    "baseline": baseline,
                    **pair.columns(p),
                    **dict(zip(("holm_low", "holm_high"), pair.gain.interval(alpha), strict=True)),
                }
            )
        average = _Pair.average(pairs)
        averages.append({"standardised": standardised, **average.columns(average.gain.p)})
    table, overall = pd.DataFrame(gains), pd.DataFrame(averages)
    table["verdict_changes"] = table.groupby("task")["verdict"].transform("nunique") > 1
    overall["verdict_changes"] = overall["verdict"].nunique() > 1
    return table, overall


def _best_on_dev(by_task: dict[str, Models], task: str) -> str:
    """A task without dev scores (STS12 to STS16) goes by those of the other tasks."""
    has_dev = [name for name, models in by_task.items() if models[ENCODER][0].dev is not None]
    deciding = [task] if task in has_dev else has_dev

    def mean_dev(model: str) -> float:
        return float(np.mean([run.dev or 0 for name in deciding for run in by_task[name][model]]))

    return max((model for model in by_task[task] if model != ENCODER), key=mean_dev)


def _pair(task: Task, models: Models, baseline: str, protocol: Protocol, redrawn: bool) -> _Pair:
    runs, own = [*models[ENCODER], *models[baseline]], len(models[ENCODER])
    # Tasks with the same test sentences, such as SICK-R and SICK-E, get the same draws.
    tested, kind = [split.columns for split in task.tested.values()], kind_of(task, protocol)
    predictions = np.array([run.predictions for run in runs], float)
    shifts = bootstrap(kind.resampling(), predictions, int(digest(tested), 16))
    scores = np.array([run.test for run in runs])
    guess = kind.guess().main[1]
    return _Pair(
        Resampled(scores[:own], shifts[:, :own]),
        Resampled(scores[own:], shifts[:, own:]),
        guess,
        one_draw=models[baseline][0].redrawn and not redrawn,
    )
