"""What an audit has to know of a model besides its scores. Jobs find it out, as they do those."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from untrained.auditing.findings import Finding
from untrained.auditing.leaks import MOST_SENTENCES, examine
from untrained.auditing.worth import worth
from untrained.evaluation.encoding import fit_to_task
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Evaluator, Scores, Trial
from untrained.results.cell import CHECK
from untrained.results.store import Result
from untrained.tasks.task import Split, Task


def sample_of(tasks: Sequence[Task]) -> Task:
    """Sentences from all the tasks, as one that has no labels."""
    pool = list(dict.fromkeys(sentence for task in tasks for sentence in task.sentences()))
    sample = random.Random(0).sample(pool, min(len(pool), MOST_SENTENCES))
    return Task("a sample", "classes", {"train": Split((sample,), np.zeros(len(sample), int))})


def findings_in(results: Sequence[Result]) -> list[Finding]:
    return [Finding(**found) for result in results for found in result.details["findings"]]


@dataclass(eq=False)
class LeakCheck(Evaluator):
    name = f"{CHECK}for leaks"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        encoder = trial.encoder.unseeded()
        fit_to_task(encoder, trial.task)
        return Scores(details={"findings": [*map(asdict, examine(encoder, rows.sentences))]})


@dataclass(eq=False)
class LeakWorth(Evaluator):
    name = f"{CHECK}of a leak's worth"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        found = worth(trial.encoder.unseeded(), trial.task, trial.protocol)
        return Scores(details={"findings": [*map(asdict, found)]})


@dataclass(eq=False)
class FittedWidth(Evaluator):
    name = f"{CHECK}of the width"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        fit_to_task(trial.encoder, trial.task)  # a vocabulary may decide it
        return Scores(details={"width": trial.encoder.embed(rows.sentences[:1]).shape[1]})
