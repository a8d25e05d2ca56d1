"""The recurrent encoders beside the machine's matrix-product rate and beside plain loops."""

import itertools
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from benchmarks.harness import (
    HashedVectors,
    Measured,
    heading,
    in_fresh_process,
    read_task,
    row,
    timed,
)
from tests.encoders.plain import torch_lstm
from untrained import ESN, RandLSTM
from untrained.devices import find_device
from untrained.encoders.random.products import multiply
from untrained.evaluation.rows import Rows
from untrained.io.files import canonical_json
from untrained.text import Sentence, distinct

VECTORS = HashedVectors(300)
DIRECTIONS = ("forward", "backward")
PEERS_STRIDE = 10  # a peer encodes every tenth batch, unless --whole is given


def product_rate(device: str) -> float:
    """The best float32 GFLOP/s of five large products, by `torch.mm` and by what we use."""
    a, b = torch.rand(4096, 2048, device=device), torch.rand(8192, 2048, device=device)
    out = a @ b.T
    ways = [
        lambda: torch.mm(a, b.T, out=out)[0, 0].item(),
        lambda: multiply(a, b, out)[0, 0].item(),
    ]
    best = min(timed(way).seconds for way in ways * 5)
    return 2 * a.numel() * len(b) / best / 1e9


def needed_gflop(encoder: Any, sentences: Sequence[Sentence]) -> float:
    """One product for each distinct word, and for each distinct prefix that is continued."""
    words = set(itertools.chain(*sentences))
    total, state = 0, encoder.state()
    for direction, step in zip(DIRECTIONS, (1, -1), strict=True):
        continued = {s[::step][:length] for s in sentences for length in range(1, len(s))}
        total += len(continued) * state[f"{direction}/recurrent"].numel()
        total += len(words) * state[f"{direction}/input"].numel()
    return 2 * total / 1e9


def built(kind: Any, options: Namespace, **settings: Any) -> Any:
    """Weights are drawn before the clock starts, for both sides."""
    encoder = kind(VECTORS, dim=4096, device=options.device, **settings)
    encoder.encode([["warm", "up"]])
    return encoder


def against_the_limit(kind: Any, options: Namespace) -> tuple[Measured, float, float]:
    encoder, sentences = built(kind, options), list(read_task("MR", options.data).sentences())
    before = product_rate(options.device)
    measured = timed(lambda: encoder.encode(sentences).shape)
    rate = (before + product_rate(options.device)) / 2
    return measured, needed_gflop(encoder, sentences) / measured.seconds, rate


def packed_lstm(encoder: Any) -> Callable[[list[torch.Tensor]], torch.Tensor]:
    lstm = torch_lstm(encoder).to(encoder.torch_device)

    def encode(batch: list[torch.Tensor]) -> torch.Tensor:
        states = lstm(pack_sequence(batch, enforce_sorted=False))[0]
        return pad_packed_sequence(states, padding_value=-torch.inf)[0].amax(0)

    return encode


def looped_esn(encoder: Any) -> Callable[[list[torch.Tensor]], torch.Tensor]:
    def read(batch: list[torch.Tensor], inputs: torch.Tensor, recurrent: torch.Tensor) -> Any:
        lengths = torch.tensor([len(words) for words in batch], device=inputs.device)[:, None]
        state = total = inputs.new_zeros(len(batch), len(inputs))
        for step, words in enumerate(torch.nn.utils.rnn.pad_sequence(batch)):
            state = encoder.input_scale * words @ inputs.T + state @ recurrent.T
            total = total + state * (step < lengths)
        return total / lengths

    state = encoder.state()
    forward, backward = ((state[f"{way}/input"], state[f"{way}/recurrent"]) for way in DIRECTIONS)
    return lambda batch: torch.cat(
        [read(batch, *forward), read([words.flip(0) for words in batch], *backward)], dim=1
    )


def on_sick(kind: Any, peer: Any, options: Namespace) -> Measured:
    """The value is the features of the batches that a peer encodes."""
    encoder, rows = built(kind, options), Rows(read_task("SICK-R", options.data))
    batches = list(rows.batches(128))
    sample = batches if options.whole else batches[PEERS_STRIDE // 2 :: PEERS_STRIDE]
    if not peer:
        places = np.concatenate([batch.places for batch in sample])
        return timed(lambda: encoder.encode(rows.sentences)[places])
    inputs = [
        [torch.from_numpy(VECTORS.lookup(s)[0]).to(options.device) for s in batch.sentences]
        for batch in sample
    ]
    encode = peer(encoder)
    measured = timed(lambda: torch.cat([encode(batch) for batch in inputs]).cpu().numpy())
    tokens = [sum(len(s) for b in some for s in b.sentences) for some in (batches, sample)]
    measured.seconds *= 2 * tokens[0] / tokens[1]  # SentEval encodes SICK once for each task
    return measured


def esn_grid(options: Namespace) -> tuple[float, float]:
    """Seconds for one setting and for the paper's 256, with their weights and radii."""
    sentences, _ = distinct(list(read_task("SICK-R", options.data).sentences()))
    axes = {
        "activation": ["none", "relu"],
        "spectral_radius": [0.4, 0.6, 0.8, 1.0],
        "sparsity": [0.0, 0.25, 0.5, 0.75],
        "input_scale": [0.01, 0.05, 0.1, 0.2],
        "pooling": ["mean", "max"],
    }

    allocate = partial(torch.empty, device=find_device(options.device))

    def encode(seed: int, grid: dict[str, list[Any]]) -> None:
        passes = defaultdict(list)
        for values in itertools.product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            esn = ESN(
                VECTORS, seed=seed, radius_before_sparsity=True, device=options.device, **settings
            )
            passes[canonical_json(esn.shared_identity)].append(esn)
        while passes:
            lead = (variants := passes.popitem()[1])[0]
            for features in lead.embed_variants(variants, sentences, allocate):
                features[0, 0].item()

    singles = [timed(lambda seed=seed: encode(seed, {})).seconds for seed in (1, 2)]
    return min(singles), timed(lambda: encode(0, axes)).seconds


def compare(options: Namespace) -> None:
    heading("Encoding MR at 4,096.", "encoder", "time", "GFLOP/s", "limit", "share", "peak GB")
    for kind in (RandLSTM, ESN):
        ours, rate, limit = in_fresh_process(against_the_limit, kind, options)
        entries = f"{ours.seconds:.1f} s", f"{rate:.0f}", f"{limit:.0f}", f"{rate / limit:.0%}"
        row(kind.__name__, *entries, f"{ours.peak_gb:.1f}")
    scaled = "" if options.whole else " Peers ran every tenth batch, scaled by tokens."
    heading(
        f"Encoding SICK at 4,096 for both tasks.{scaled}",
        *("encoder", "ours", "peer", "ratio", "largest difference", "peak GB: ours, peer"),
    )
    for kind, peer, name in ((RandLSTM, packed_lstm, "torch.nn.LSTM"), (ESN, looped_esn, "a loop")):
        ours, theirs = (in_fresh_process(on_sick, kind, side, options) for side in (None, peer))
        row(
            f"{kind.__name__} beside {name}",
            f"{ours.seconds:.1f} s",
            f"{theirs.seconds:.0f} s",
            f"{theirs.seconds / ours.seconds:.1f}×",
            f"{np.abs(ours.value - theirs.value).max():.0e}",
            f"{ours.peak_gb:.1f}, {theirs.peak_gb:.1f}",
        )


def grid(options: Namespace) -> None:
    heading("The paper's ESN grid on SICK at 4,096.", "one setting", "256 settings", "ratio")
    one, every = in_fresh_process(esn_grid, options)
    row(f"{one:.1f} s", f"{every:.0f} s", f"{every / one:.1f}")
