"""What an audit has to know of a model besides its scores. Jobs find it out, as they do those."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from untrained.auditing.findings import Finding
from untrained.auditing.leaks import MOST_SENTENCES, SPARING, THOROUGH, examine
from untrained.auditing.worth import worth
from untrained.devices import synchronise
from untrained.encoders import optional
from untrained.encoders.base import Encoder
from untrained.evaluation.encoding import fit_to_task
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Evaluator, Scores, Trial
from untrained.results.cell import CHECK
from untrained.results.store import Result
from untrained.tasks.task import Split, Task
from untrained.text import Sentence, as_text

_CHARACTERS_CHECKED = 150_000  # long documents make a smaller sample
_CHARACTERS_TIMED = 20_000
_FEWEST_TEXTS = 32
_SECONDS_TIMED = 0.3
_SHARE_TIMED = 0.03  # of a task's texts, for a costly encoder


def _sample(tasks: Sequence[Task], characters: int) -> list[Sentence]:
    pool = sorted(dict.fromkeys(one for task in tasks for one in task.sentences()), key=as_text)
    drawn = random.Random(0).sample(pool, min(len(pool), MOST_SENTENCES))
    fitting = sum(total <= characters for total in accumulate(len(as_text(s)) for s in drawn))
    return drawn[: max(_FEWEST_TEXTS, fitting)]


def sample_of(tasks: Sequence[Task]) -> Task:
    """Sentences from all the tasks, as one task without labels."""
    sample = _sample(tasks, _CHARACTERS_CHECKED)
    return Task("a sample", "classes", {"train": Split((sample,), np.zeros(len(sample), int))})


def findings_in(results: Sequence[Result]) -> list[Finding]:
    return [Finding(**found) for result in results for found in result.details["findings"]]


@dataclass(eq=False)
class LeakCheck(Evaluator):
    name = f"{CHECK}for leaks"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        encoder = optional.unseeded(trial.encoder)
        fit_to_task(encoder, trial.task)
        found = examine(
            encoder,
            trial.task.sentences(),
            effort=SPARING if optional.is_costly(encoder) else THOROUGH,
        )
        return Scores(details={"findings": [*map(asdict, found)]})


@dataclass(eq=False)
class LeakWorth(Evaluator):
    name = f"{CHECK}of a leak's worth"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        found = worth(optional.unseeded(trial.encoder), trial.task, trial.protocol)
        return Scores(details={"findings": [*map(asdict, found)]})


@dataclass(eq=False)
class Cost(Evaluator):
    """The width, size and speed of the fitted encoder. Timing starts from raw text."""

    name = f"{CHECK}of speed"
    reads = "encoder"

    def score(self, trial: Trial, rows: Rows, features: None) -> Scores:
        encoder, sample = trial.encoder, _sample([trial.task], _CHARACTERS_TIMED)
        fitting = _seconds(encoder, partial(fit_to_task, encoder, trial.task))
        # With no training rows it was fitted on the texts themselves, as an index is.
        is_index = encoder.sparse and "train" not in trial.task.splits
        texts: Sequence[Any] = [*map(as_text, sample)]
        encode: Callable[[Sequence[Any]], Any] = encoder.encode
        if optional.is_costly(encoder):  # on few texts, and around the cache
            texts = sample[: max(_FEWEST_TEXTS, int(_SHARE_TIMED * len(rows.sentences)))]
            encode = encoder.embed
        width = encode(texts[:4]).shape[1]  # which also builds its weights
        timings = [_seconds(encoder, partial(encode, texts))]
        # Someone else's encoder may charge for each text.
        while sum(timings) < _SECONDS_TIMED and not optional.is_opaque(encoder):
            timings.append(_seconds(encoder, partial(encode, texts)))
        seconds = min(timings) / len(texts) + (fitting / len(rows.sentences) if is_index else 0)
        return Scores(
            details={"width": width, "bytes": _size(encoder), "seconds_per_text": seconds}
        )


def _seconds(encoder: Encoder, work: Callable[[], object]) -> float:
    """Time that went to other processes is left out. A user's encoder may be waiting for one."""
    started, computed = time.perf_counter(), time.process_time()
    work()
    synchronise(encoder.torch_device)
    passed, computed = time.perf_counter() - started, time.process_time() - computed
    is_all_here = not optional.is_opaque(encoder) and encoder.torch_device.type == "cpu"
    return min(passed, computed) if is_all_here and computed else passed


def _size(encoder: Encoder) -> int:
    """In bytes, with its word vectors."""
    return encoder.memory([])[0] + (encoder.word_vectors.nbytes if encoder.word_vectors else 0)
