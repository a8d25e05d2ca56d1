"""`evaluator=builtin`: each task is scored as its kind says."""

from dataclasses import dataclass

from untrained.evaluation.budget import Budget
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Evaluator, Scores, Trial
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


@dataclass(eq=False)
class Builtin(Evaluator):
    name = "builtin"
    thread_safe = True

    def check(self, task: Task, protocol: Protocol, budget: Budget) -> None:
        kind_of(task, protocol, budget).check()

    def score(self, trial: Trial, rows: Rows, features: Features) -> Scores:
        kind = kind_of(trial.task, trial.protocol, trial.budget)
        scores = kind.score(rows, features, trial.seed)
        # It travels with each result, since a report has no data to compute it from.
        scores.details["guess"] = float(kind.guess().main[1])
        return scores
