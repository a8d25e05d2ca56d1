"""A round of training in one launch: forward, backward and Adam for many epochs, then scoring.

A *program* (one block of GPU threads) trains one fit with a few of its penalties, which share each
batch. A *unit* is one logit of one of those models. Programs never wait for each other, so a fit's
bits do not depend on what else is in the launch.

Features are read a *tile* at a time: some columns of one part. The parts take turns, while their
sentences are in cache. The column just past the last real one of the first part is always 1, which
makes the bias a weight like any other. Further columns, and their weights, stay zero.
"""

import triton
import triton.language as tl

from untrained.probes.features import Part

_U, _V, _DIFFERENCE = (tl.constexpr(int(part)) for part in (Part.U, Part.V, Part.DIFFERENCE))


@triton.jit
def _features(
    source: tl.tuple,
    starts: tl.tuple,
    real: tl.tensor,
    tile: tl.tensor,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STANDARDISE: tl.constexpr,
) -> tl.tensor:
    """A tile [rows, COLUMNS] of the rows whose two sentences begin at `starts`."""
    vectors, standardiser = source
    turn = tile % len(PARTS)
    columns = tile // len(PARTS) * COLUMNS + tl.arange(0, COLUMNS)
    inside = real[:, None] & (columns < WIDTH)[None, :]
    # Where no part needs v, the compiler drops its load.
    u = tl.load(vectors + starts[0][:, None] + columns[None, :], inside, 0.0)
    v = tl.load(vectors + starts[1][:, None] + columns[None, :], inside, 0.0)
    x = _part(u, v, PARTS[0])
    for index in tl.static_range(1, len(PARTS)):
        x = tl.where(turn == index, _part(u, v, PARTS[index]), x)
    if STANDARDISE:
        mean = standardiser + tile * (2 * COLUMNS) + tl.arange(0, COLUMNS)
        x = (x - tl.load(mean)[None, :]) * tl.load(mean + COLUMNS)[None, :]
    return tl.where(((turn == 0) & (columns == WIDTH))[None, :], 1.0, x)


@triton.jit
def _part(u: tl.tensor, v: tl.tensor, PART: tl.constexpr) -> tl.tensor:
    if PART == _U:
        x = u
    elif PART == _V:
        x = v
    elif PART == _DIFFERENCE:
        x = tl.abs(u - v)
    else:
        x = u * v
    return x


@triton.jit
def _starts(sentences: tl.tensor, rows: tl.tensor, ALIGNMENT: tl.constexpr) -> tl.tuple:
    first = tl.multiple_of(tl.load(sentences + 2 * rows), ALIGNMENT)
    second = tl.multiple_of(tl.load(sentences + 2 * rows + 1), ALIGNMENT)
    return first, second


@triton.jit
def _errors(
    logits: tl.tensor, wanted: tl.tensor, real: tl.tensor, outputs: tl.tensor, SCORES: tl.constexpr
) -> tl.tensor:
    """The gradient of the batch's mean loss at `logits` [rows, models, outputs and padding].

    With p = softmax(logits) and d = p - wanted, it is d for cross-entropy, and
    p (d - p · d) 2 / outputs for the squared error of scores.
    """
    is_output = tl.arange(0, logits.shape[2]) < outputs
    logits = tl.where(is_output[None, None, :], logits, -float("inf"))
    powers = tl.exp(logits - tl.max(logits, 2)[:, :, None])
    p = powers / tl.sum(powers, 2)[:, :, None]
    errors = p - wanted[:, None, :]
    if SCORES:
        errors = p * (errors - tl.sum(p * errors, 2)[:, :, None]) * (2.0 / outputs)
    count = tl.maximum(tl.sum(real.to(tl.float32), 0), 1.0)
    return tl.where(real[:, None, None], errors / count, 0.0)


@triton.jit(do_not_specialize=["outputs", "batch_size", "epochs", "rounds_done", "scheduled"])
def train_round(
    plans: tl.tensor,  # [programs, 8]: a `Plan` for each
    vectors: tl.tensor,
    sentences: tl.tensor,  # [rows, 2]: where in `vectors` each row's two sentences begin
    targets: tl.tensor,  # [rows, OUTPUTS]: the distribution that each row should get
    rows: tl.tensor,  # the fits' training, dev and test rows, end to end
    shuffles: tl.tensor,  # each [epochs, training rows], end to end
    standardisers: tl.tensor,  # [slots, TILES, 2, COLUMNS]: means and scales
    penalties: tl.tensor,  # [slots, MODELS]
    states: tl.tensor,  # [slots, 3, TILES, COLUMNS, units]: the weights, and Adam's two moments
    schedule: tl.tensor,  # [scheduled, 2]: each step's size and root_scale; the last one stays
    scored: tl.tensor,  # [scored rows, units]: the logits, which are the result
    outputs: tl.tensor,
    batch_size: tl.tensor,
    epochs: tl.tensor,
    rounds_done: tl.tensor,
    scheduled: tl.tensor,
    one_minus_beta1: tl.tensor,
    beta2: tl.tensor,
    one_minus_beta2: tl.tensor,
    eps: tl.tensor,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
    TILES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MODELS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    ALIGNMENT: tl.constexpr,
    SCORES: tl.constexpr,
    STANDARDISE: tl.constexpr,
) -> None:
    """m = b1 m + (1 - b1) g;  v = b2 v + (1 - b2) g²;  w -= size m / (root_scale sqrt(v) + eps)"""
    UNITS: tl.constexpr = MODELS * OUTPUTS
    SIZE: tl.constexpr = TILES * COLUMNS * UNITS
    plan = plans + 8 * tl.program_id(0)
    slot, training = tl.load(plan).to(tl.int64), tl.load(plan + 1)
    train_rows, train_size = rows + tl.load(plan + 2), tl.load(plan + 3)
    shuffles += tl.load(plan + 4)

    place, unit = tl.arange(0, ROWS), tl.arange(0, UNITS)
    live = ((((training >> (unit // OUTPUTS)) & 1) == 1) & (unit % OUTPUTS < outputs))[None, :]
    l2 = tl.load(penalties + slot * MODELS + unit // OUTPUTS)[None, :]
    source = vectors, standardisers + slot * (TILES * 2 * COLUMNS)
    weights = states + slot * (3 * SIZE) + tl.arange(0, COLUMNS)[:, None] * UNITS + unit[None, :]

    # One visit to a tile of weights finishes the last batch and starts this one.
    batches = tl.cdiv(train_size, batch_size)
    steps = epochs * batches
    errors = tl.zeros((ROWS, UNITS), tl.float32)
    last_real, last_row = place < 0, tl.zeros((ROWS,), tl.int32)
    step = 0
    while step <= steps:  # the interpreter has no range() over a value that is known only now
        position = step % batches * batch_size + place
        # Triton 3.9's interpreter cannot join a mask to a single truth value.
        now = tl.full((1,), step, tl.int32)
        real = (place < batch_size) & (position < train_size) & (now < steps)
        shuffled = tl.load(shuffles + step // batches * train_size + position, real, 0)
        row = tl.load(train_rows + shuffled)
        starts = _starts(sentences, row, ALIGNMENT)
        last_starts = _starts(sentences, last_row, ALIGNMENT)
        rates = schedule + 2 * tl.minimum(rounds_done.to(tl.int64) * steps + step, scheduled - 1)
        size, root_scale = tl.load(rates), tl.load(rates + 1)
        updated = live & (now > 0)[:, None]
        logits = tl.zeros((ROWS, UNITS), tl.float32)
        for tile in range(TILES):
            at = weights + tile * (COLUMNS * UNITS)
            w = tl.load(at, live, 0.0)
            m, v = tl.load(at + SIZE, updated, 0.0), tl.load(at + 2 * SIZE, updated, 0.0)
            x = _features(source, last_starts, last_real, tile, WIDTH, PARTS, COLUMNS, STANDARDISE)
            g = tl.dot(tl.trans(x), errors, input_precision="ieee") + l2 * w
            m += one_minus_beta1 * (g - m)
            v = beta2 * v + one_minus_beta2 * g * g
            w = tl.where(updated, w - size * m / (root_scale * tl.sqrt(v) + eps), w)
            tl.store(at, w, updated)
            tl.store(at + SIZE, m, updated)
            tl.store(at + 2 * SIZE, v, updated)
            x = _features(source, starts, real, tile, WIDTH, PARTS, COLUMNS, STANDARDISE)
            logits = tl.dot(x, w, logits, input_precision="ieee")
        wanted = tl.load(targets + row[:, None] * OUTPUTS + tl.arange(0, OUTPUTS)[None, :])
        by_model = tl.reshape(logits, (ROWS, MODELS, OUTPUTS))
        errors = tl.reshape(_errors(by_model, wanted, real, outputs, SCORES), (ROWS, UNITS))
        last_real, last_row = real, row
        tl.debug_barrier()  # another thread may be the next to read what this one has stored
        step += 1

    scored_rows, scored_size = rows + tl.load(plan + 5), tl.load(plan + 6)
    scored += tl.load(plan + 7).to(tl.int64) * UNITS
    done = 0
    while done < scored_size:
        position = done + place
        real = position < scored_size
        starts = _starts(sentences, tl.load(scored_rows + position, real, 0), ALIGNMENT)
        logits = tl.zeros((ROWS, UNITS), tl.float32)
        for tile in range(TILES):
            w = tl.load(weights + tile * (COLUMNS * UNITS), live, 0.0)
            x = _features(source, starts, real, tile, WIDTH, PARTS, COLUMNS, STANDARDISE)
            logits = tl.dot(x, w, logits, input_precision="ieee")
        tl.store(scored + position[:, None] * UNITS + unit[None, :], logits, real[:, None])
        done += ROWS
