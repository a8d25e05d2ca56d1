"""Checks that a sentence's vector depends on that sentence alone."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch

from untrained.auditing.findings import LEAKS, Finding, Leak, low_coverage
from untrained.auditing.worth import worth
from untrained.devices import float32_products
from untrained.encoders import optional
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder, Sentences
from untrained.errors import InputError, warn
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.rows import SENTEVAL_BATCH_SIZE
from untrained.probes.protocol import Protocol
from untrained.progress import progress
from untrained.tasks.task import Split, Task
from untrained.text import Sentence, as_sentences, as_text

MOST_SENTENCES = 1024
_FEWEST_FOR_CONSTANTS = 16
_KEPT, _MATES = 4, 4  # in a batch so small that an encoder will hardly cut it into its own
_FLOAT32_NOISE = 1e-4
_HALF_TYPES = (torch.bfloat16, torch.float16)
_WOBBLE = 0.01  # between two equal calls, as a busy server has it
_ABOVE_REPEAT = 3  # an encoder that never repeats itself differs in every comparison


class Effort(NamedTuple):
    sample: int  # sentences in all
    batch: int
    rounds: int  # of changing a small batch's mates
    alone: int


THOROUGH = Effort(MOST_SENTENCES, SENTEVAL_BATCH_SIZE, 8, 32)
SPARING = Effort(40, 20, 3, 8)  # about 200 texts are encoded, for an encoder that may charge


def check_leaks(
    encoder: Any,
    sentences: Sentences,
    labels: Iterable[Any] | None = None,
    *,
    tolerance: float | None = None,
) -> list[Finding]:
    """Returns what is wrong with these sentences' vectors: nothing, if all is well.

    encoder    one of ours, or any object whose `encode` takes a list of strings
    labels     a class for each sentence; with them, a leak's worth is measured in points
    tolerance  the change that counts as float noise, as a share of a vector's length;
               by default 1e-4, and more for half precision
    """
    if tolerance is not None and not tolerance >= 0:
        raise InputError(f"tolerance={tolerance} is not valid: it should be at least 0.")
    model, given = as_encoder(encoder).copy_to_fit(), as_sentences(sentences)
    task = None if labels is None else _labelled(given, list(labels))
    model.prepare(given, given)
    findings = examine(model, given, tolerance) + low_coverage(model.coverage(given), "The text")
    if len({len(sentence) for sentence in given}) == 1:
        warn("The sentences all have one length, so they cannot show a leak through padding.")
    if task and any(finding.is_leak for finding in findings):
        findings += worth(model, task, Protocol())
    return findings


def _labelled(sentences: list[Sentence], labels: list[Any]) -> Task:
    if len(labels) != len(sentences):
        raise InputError(f"There are {len(labels):,} labels for {len(sentences):,} sentences.")
    classes, targets = np.unique([str(label) for label in labels], return_inverse=True)
    if len(classes) < 2:
        raise InputError("The labels need at least two classes.")
    split = Split((sentences,), targets)
    task = Task("these sentences", "classes", {"train": split}, tuple(classes.tolist()))
    kind_of(task, Protocol()).check()
    return task


def examine(
    encoder: Encoder,
    sentences: Iterable[Sentence],
    tolerance: float | None = None,
    effort: Effort = THOROUGH,
) -> list[Finding]:
    """Leaks, and values that are not finite or never change, in a seeded sample."""
    pool = list(dict.fromkeys(sentences))
    if len(pool) < 3:
        raise InputError(f"Leak checks need at least 3 different sentences, not {len(pool)}.")
    sample = random.Random(0).sample(pool, min(len(pool), MOST_SENTENCES))
    with progress("Checking for leaks", None), torch.no_grad(), float32_products():
        vectors = _encode(encoder, sample[: effort.sample])
        if len(sample) > len(vectors) and _seem_constant(vectors).any():  # few texts may mislead
            vectors = np.vstack([vectors, _encode(encoder, sample[len(vectors) :])])
        sample = sample[: len(vectors)]
        finite = np.isfinite(vectors).all(axis=1)
        findings = [*_not_finite(sample, finite), *_constant(encoder, sample, vectors[finite])]
        usable = [sentence for sentence, ok in zip(sample, finite, strict=True) if ok]
        if optional.is_lookup(encoder):
            message = "The vectors were computed elsewhere, so they cannot be checked for leaks."
            return [Finding("unchecked", 1.0, message), *findings]
        if len(usable) < 3:
            return findings
        changes = _changes(encoder, usable[: 2 * effort.batch], effort)
    varying = vectors[finite][:, _varies(vectors[finite])]  # a large constant would hide a change
    length = float(np.sqrt(np.mean(np.sum(varying**2, axis=1)))) or 1.0
    noise = _noise(encoder, vectors[finite]) if tolerance is None else tolerance
    wobble = max(noise, _WOBBLE) if tolerance is None else tolerance
    shares = {kind: change / length for kind, change in changes.items()}
    return [*_leaks(shares, noise, wobble), *findings]


def _encode(encoder: Encoder, sentences: Sequence[Sentence]) -> np.ndarray:
    """One call with just these sentences, which `encode` would sort and rid of repeats."""
    vectors: Any = encoder.embed(sentences)
    return vectors.toarray() if encoder.sparse else vectors.cpu().double().numpy()


def _changes(encoder: Encoder, sentences: list[Sentence], effort: Effort) -> dict[Leak, float]:
    """How far any sentence's vector moves when one thing about its call is changed."""

    def distance(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.nan_to_num(np.linalg.norm(first - second, axis=1), nan=np.inf).max())

    batch, others = sentences[: effort.batch], sentences[effort.batch :]
    first, again = _encode(encoder, batch), _encode(encoder, batch)
    _encode(encoder, others or batch[:1])  # some state shows only after other sentences
    repeat = max(distance(first, again), distance(first, _encode(encoder, batch)))
    order = distance(first, _encode(encoder, batch[::-1])[::-1])

    by_length = sorted(sentences, key=lambda sentence: (len(sentence), len(as_text(sentence))))
    count = min(_MATES, len(sentences) // 3)
    short, middle, long = by_length[:count], by_length[count:-count], by_length[-count:]
    mates = 0.0
    for start in range(0, len(middle), max(_KEPT, len(middle) // effort.rounds)):
        kept = middle[start : start + _KEPT]
        among = [_encode(encoder, [*own[:1], *kept, *own[1:]]) for own in (short, long)]
        mates = max(mates, distance(*(vectors[1 : 1 + len(kept)] for vectors in among)))

    alone = np.vstack([_encode(encoder, [sentence]) for sentence in batch[: effort.alone]])
    size = distance(first[: effort.alone], alone)
    return {"second call": repeat, "order": order, "batch mates": mates, "batch size": size}


def _noise(encoder: Encoder, vectors: np.ndarray) -> float:
    """Half precision shows in a model's weights, or in values that it holds exactly."""
    values = torch.from_numpy(vectors)
    are_counts = values.equal(values.round())
    for half in _HALF_TYPES:
        if half in encoder.weight_types or (
            not are_counts and values.equal(values.to(half).double())
        ):
            return 8 * torch.finfo(half).eps
    return _FLOAT32_NOISE


def _leaks(changes: dict[Leak, float], noise: float, wobble: float) -> Iterator[Finding]:
    for kind, change in changes.items():
        floor = (
            wobble if kind == "second call" else max(noise, _ABOVE_REPEAT * changes["second call"])
        )
        if change > floor:
            size = min(change, 1e6)  # a NaN has no distance, and JSON no infinity
            yield Finding(
                kind,
                size,
                f"A sentence's vector changes {LEAKS[kind]}, by up to {size:.2%} of a vector's "
                f"length. Float noise is taken to stay below {min(floor, 1e6):.2%}.",
            )


def _not_finite(sentences: Sequence[Sentence], finite: np.ndarray) -> Iterator[Finding]:
    if len(bad := np.flatnonzero(~finite)):
        yield Finding(
            "not finite",
            len(bad) / len(sentences),
            f"The vectors of {len(bad):,} of {len(sentences):,} sentences hold NaN or infinity, "
            f"such as that of sentence {bad[0] + 1:,}.",
        )


def _constant(
    encoder: Encoder, sentences: Sequence[Sentence], vectors: np.ndarray
) -> Iterator[Finding]:
    if len(vectors) < _FEWEST_FOR_CONSTANTS or encoder.sparse:
        return
    constant = _seem_constant(vectors)
    if constant.any():  # a max may be held by a word that all have, such as the full stop
        with suppress(InputError):  # precomputed vectors exist for whole sentences only
            halves = _encode(encoder, [*_halves(sentences[:SENTEVAL_BATCH_SIZE])])
            constant &= ~_varies(np.vstack([vectors[0], halves]))
    if count := int(constant.sum()):
        yield Finding(
            "constant",
            count / len(constant),
            f"{count:,} of {len(constant):,} dimensions are the same for all {len(vectors):,} "
            "sentences that were tried, so the encoder is narrower than it seems.",
        )


def _seem_constant(vectors: np.ndarray) -> np.ndarray:
    constant = ~_varies(vectors)
    if not constant.all() and np.mean(vectors[:, ~constant] == 0) > 0.5:
        constant &= vectors[0] != 0  # word counts, say: a sample leaves many of them unused
    return constant


def _varies(vectors: np.ndarray) -> np.ndarray:
    return np.ptp(vectors, axis=0) > 1e-6 * np.abs(vectors).max(axis=0)


def _halves(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    for sentence in sentences:
        middle = len(sentence) // 2
        yield from (sentence[:middle], sentence[middle:]) if middle else [sentence]
