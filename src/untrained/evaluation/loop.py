"""The one loop that encodes and scores, whether or not a store is behind it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import torch

from untrained.devices import find_device, float32_products, synchronise, working_bytes
from untrained.encoders import optional
from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.base import Encoder
from untrained.evaluation.derived import Derivation
from untrained.evaluation.encoding import as_dense, check_finite, coverage_warnings, encode_tasks
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.base import Kind
from untrained.evaluation.memory import Workspace, holding, room_for_a_model
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Evaluator, Scores, Trial
from untrained.evaluation.usage import check_usable, role_in, share_cut
from untrained.probes.backends import side_by_side
from untrained.probes.features import Features
from untrained.settings import Positive
from untrained.tasks.task import Task
from untrained.text import as_text

Guard = Callable[[Sequence[Trial]], AbstractContextManager[Any]]
_Further = Callable[[Encoder, Rows, int], Features]  # from a part, a task and a seed


@dataclass(frozen=True)
class Machine:
    """Where the work is done. Only `tf32` counts in a cell's id: other rounding is slight."""

    device: str = "auto"
    probe_device: str = "cpu"  # where the classifiers train
    tf32: bool = False
    memory_gb: Positive | None = None  # for one job; by default what is free


class _Encoded(NamedTuple):
    trial: Trial
    rows: Rows
    features: Features
    seconds: float
    coverage: float | None
    cut: float | None


@dataclass(frozen=True)
class Loop:
    """Calls `done` with each trial's scores as they come.

    Work for some trials runs inside `guard(those trials)`, which may record a failure and let the
    others go on.
    """

    evaluator: Evaluator
    machine: Machine
    done: Callable[[Trial, Scores], Any]
    guard: Guard = nullcontext

    def run(self, trials: Sequence[Trial]) -> None:
        """The trials' first sources must have one `shared_identity`. One does the shared work."""
        for group in _by_sentences(trials):
            with self.guard(group), torch.no_grad(), float32_products(self.machine.tf32):
                if self.evaluator.reads == "task":
                    for trial in group:
                        self.done(trial, self.evaluator.score(trial, Rows(trial.task), None))
                    continue
                _check(group, self.machine)
                with self._holding_for_classifiers(trials[0]):
                    self._encode_and_score(group, _source(trials[0]))

    @property
    def _probe_device(self) -> torch.device:
        return find_device(self.machine.probe_device)

    def _holding_for_classifiers(self, trial: Trial) -> AbstractContextManager[None]:
        """Features that stay on a GPU keep it held until they are scored."""
        if self._probe_device.type != "cuda" or _source(trial).sparse:
            return nullcontext()
        return holding(self._probe_device, trial.encoder.torch_device)

    def _encode_and_score(self, group: Sequence[Trial], lead: Encoder) -> None:
        rows = {task: Rows(task) for task in dict.fromkeys(trial.task for trial in group)}
        variants = list(dict.fromkeys(map(_source, group)))

        def scoring_bytes(width: int) -> int:
            return max(_kind(t).working_bytes(rows[t.task], width) for t in group)

        seed, memory_gb = group[0].seed, self.machine.memory_gb
        encoded = encode_tasks(
            variants, [*rows.values()], seed, scoring_bytes, memory_gb, lead, self._probe_device
        )
        waiting: list[_Encoded] = []
        # A joined encoder's further parts, which trials share while they follow each other.
        kept = max(len(sources_of(trial.encoder)) for trial in group) - 1
        further = lru_cache(kept)(self._encode_further)
        cut = cache(partial(share_cut, lead, group[0].task))
        for variant in variants:
            with _encoding_with(lead, variant):
                started = time.perf_counter()
                features = dict(zip(rows, next(encoded), strict=True))
                synchronise(lead.torch_device)
                seconds = time.perf_counter() - started
            coverage = lead.coverage(group[0].task.sentences())
            together = self._trains_together(group, features)
            if waits := together and variant is not variants[-1] and _has_room_for(features):
                features = _copied(features)
            order = [*dict.fromkeys(trial.encoder for trial in group if _source(trial) is variant)]
            own = [trial for encoder in order for trial in group if trial.encoder is encoder]
            about = seconds, coverage, cut()
            waiting += [_Encoded(t, rows[t.task], features[t.task], *about) for t in own]
            del features  # so that their memory is free for the next
            if not waits:
                self._score_all(waiting, together, further)
                waiting.clear()

    def _trains_together(self, group: Sequence[Trial], features: dict[Task, Features]) -> bool:
        """On a GPU, SentEval's classifiers for many trials take little longer than for one."""
        on_gpu = all(not one.sparse and one.vectors.is_cuda for one in features.values())
        apart = any(t.protocol.converged or t.encoder is not _source(t) for t in group)
        return on_gpu and self.evaluator.thread_safe and not apart

    def _score_all(self, waiting: Sequence[_Encoded], together: bool, further: _Further) -> None:
        distinct = {_all_that_matters(one.trial): one for one in waiting}
        sharing = len(distinct) if together else 1
        calls: list[Callable[[], Scores]] = [
            cache(partial(self._score, one, sharing, further)) for one in distinct.values()
        ]
        if sharing > 1:
            calls = [future.result for future in side_by_side(calls)]
        scores_of = dict(zip(distinct, calls, strict=True))
        for trial in (one.trial for one in waiting):
            with self.guard([trial]):
                self.done(trial, scores_of[_all_that_matters(trial)]())

    @torch.no_grad()  # which holds for one thread only
    def _score(self, encoded: _Encoded, sharing: int, further: _Further) -> Scores:
        """`sharing` trials are scored in the same time."""
        trial, rows, features, encoding, coverage, cut = self._finished(encoded, further)
        started = time.perf_counter()
        if not _kind(trial).takes_sparse:
            features = as_dense(features, self.machine.memory_gb)
        scores = self.evaluator.score(trial, rows, features)
        scores.seconds |= {
            "encoding": encoding,
            "scoring": (time.perf_counter() - started) / sharing,
        }
        scores.coverage = coverage
        scores.details |= {} if cut is None else {"cut": cut}
        scores.warnings[:0] = coverage_warnings(coverage)
        return scores

    def _encode_further(self, part: Encoder, rows: Rows, seed: int) -> Features:
        memory_gb, device = self.machine.memory_gb, self._probe_device
        with _encoding_with(part):
            ((features,),) = encode_tasks(
                [part], [rows], seed, memory_gb=memory_gb, probe_device=device
            )
        return features

    def _finished(self, first: _Encoded, further: _Further) -> _Encoded:
        """From the features of the trial's first source to its encoder's own."""
        trial, rows, started = first.trial, first.rows, time.perf_counter()
        source, *others = sources_of(trial.encoder)
        encoded, coverages, cuts = {source: first.features}, [first.coverage], [first.cut]
        for other in others:
            encoded[other] = further(other, rows, trial.seed if other.batch_dependent else 0)
            coverages.append(other.coverage(trial.task.sentences()))
            cuts.append(share_cut(other, trial.task))
        for features in encoded.values():
            check_finite(features, rows)

        def allocate(count: int, width: int) -> torch.Tensor:
            return Workspace(self._probe_device, 0, self.machine.memory_gb).allocate(count, width)

        return first._replace(
            features=Derivation(rows, encoded, allocate).for_kind(trial.encoder, _kind(trial)),
            seconds=first.seconds + time.perf_counter() - started,
            coverage=min((share for share in coverages if share is not None), default=None),
            cut=max((share for share in cuts if share is not None), default=None),
        )


def _check(group: Sequence[Trial], machine: Machine) -> None:
    """Refuses an encoder that cannot do these tasks, before it loads its weights."""
    for encoder, task in dict.fromkeys((trial.encoder, trial.task) for trial in group):
        check_usable(task, encoder)
    encoder = _source(group[0])
    device = encoder.torch_device
    with holding(device):  # other jobs leave the GPU when their turn ends
        room = room_for_a_model(device, machine.memory_gb)
    optional.check_room(encoder, list(group[0].task.sentences()), room)


@contextmanager
def using(trials: Sequence[Trial], machine: Machine) -> Iterator[None]:
    """For work that calls the trials' one encoder by itself, under the loop's conditions."""
    with torch.no_grad(), float32_products(machine.tf32):
        _check(trials, machine)
        with _encoding_with(trials[0].encoder):
            yield


@contextmanager
def _encoding_with(*encoders: Encoder) -> Iterator[None]:
    """Holds their GPU, and leaves no large weights on it while other workers have their turn."""
    with holding(*(encoder.torch_device for encoder in encoders)):
        try:
            yield
        finally:
            for encoder in (one.innermost for own in encoders for one in sources_of(own)):
                device = encoder.torch_device
                if device.type == "cuda" and encoder.memory([])[0] > working_bytes(device):
                    encoder.release()


def _has_room_for(features: dict[Task, Features]) -> bool:
    """Whether a copy of them would leave half of their GPU free."""
    matrices = {id(one.vectors): one.vectors for one in features.values()}.values()
    device = next(iter(matrices)).device
    needed = torch.cuda.memory_allocated(device) + sum(matrix.nbytes for matrix in matrices)
    return needed < torch.cuda.get_device_properties(device).total_memory / 2


def _copied(features: dict[Task, Features]) -> dict[Task, Features]:
    """The encoder may write the next variant's features over these. Tasks may share a matrix."""
    matrices = {id(one.vectors): one.vectors for one in features.values()}
    copies = {key: matrix.clone() for key, matrix in matrices.items()}
    return {task: replace(one, vectors=copies[id(one.vectors)]) for task, one in features.items()}


def _source(trial: Trial) -> Encoder:
    return sources_of(trial.encoder)[0]


def _kind(trial: Trial) -> Kind:
    return kind_of(trial.task, trial.protocol, trial.budget)


def _all_that_matters(trial: Trial) -> Any:
    """Equal for trials that must get the same scores."""
    seed = trial.seed if _kind(trial).uses_seed else None
    return trial.encoder, trial.task, trial.protocol.label, trial.budget, seed


def _by_sentences(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Groups the trials whose tasks can share their features, as SICK-R and SICK-E do."""
    numbers: dict[Any, int] = {}
    number_of, encoder = {}, _source(trials[0]) if trials else None
    for task in dict.fromkeys(trial.task for trial in trials):
        sizes = tuple((name, len(split)) for name, split in task.splits.items())
        sentences = tuple(task.sentences())
        role = role_in(task, encoder) if encoder else ""
        key = sizes, sentences, tuple(map(as_text, sentences)), role
        number_of[task] = numbers.setdefault(key, len(numbers))
    groups = defaultdict(list)
    for trial in trials:
        groups[number_of[trial.task]].append(trial)
    return list(groups.values())
