"""What an audit has to know of a model besides its scores. Jobs find it out, as they do those."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import accumulate
from typing import Any

from untrained.auditing.leaks import MOST_SENTENCES, SPARING, THOROUGH, examine
from untrained.auditing.worth import worth
from untrained.devices import synchronise
from untrained.encoders import optional
from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.base import Encoder
from untrained.evaluation.encoding import fit_to_task
from untrained.probes.protocol import Protocol
from untrained.sweeps.checks import Check, Found
from untrained.tasks.task import Task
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


class LeakCheck(Check):
    """On a sample of all the tasks' texts. It needs no labels."""

    name = "for leaks"

    def run(self, encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> Found:
        encoder, sample = optional.unseeded(encoder), _sample(tasks, _CHARACTERS_CHECKED)
        encoder.prepare(sample, sample)
        effort = SPARING if optional.is_costly(encoder) else THOROUGH
        return {"findings": [*map(asdict, examine(encoder, sample, effort=effort))]}


class LeakWorth(Check):
    name = "of a leak's worth"

    def run(self, encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> Found:
        (task,) = tasks
        return {"findings": [*map(asdict, worth(optional.unseeded(encoder), task, protocol))]}


class Cost(Check):
    """The width, size and speed of the fitted encoder. Timing starts from raw text."""

    name = "of speed"
    is_timing = True

    def run(self, encoder: Encoder, tasks: Sequence[Task], protocol: Protocol) -> Found:
        (task,), sample = tasks, _sample(tasks, _CHARACTERS_TIMED)
        count = sum(1 for _ in task.sentences())
        fitting = _seconds(encoder, partial(fit_to_task, encoder, task))
        # With no training rows it was fitted on the texts themselves, as an index is.
        is_index = encoder.sparse and "train" not in task.splits
        texts: Sequence[Any] = [*map(as_text, sample)]
        encode: Callable[[Sequence[Any]], Any] = encoder.encode
        if optional.is_costly(encoder):  # on few texts, and around the cache
            texts = sample[: max(_FEWEST_TEXTS, int(_SHARE_TIMED * count))]
            encode = encoder.embed
        elif optional.fuses_rankings(encoder):  # which gives users no vectors
            texts, encode = sample, encoder.embed
        width = encode(texts[:4]).shape[1]  # which also builds its weights
        timings = [_seconds(encoder, partial(encode, texts))]
        # Someone else's encoder may charge for each text.
        while sum(timings) < _SECONDS_TIMED and not optional.is_opaque(encoder):
            timings.append(_seconds(encoder, partial(encode, texts)))
        seconds = min(timings) / len(texts) + (fitting / count if is_index else 0)
        return {"width": width, "bytes": _size(encoder), "seconds_per_text": seconds}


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
    tables = {id(own): own.nbytes for one in sources_of(encoder) if (own := one.word_vectors)}
    return encoder.memory([])[0] + sum(tables.values())
