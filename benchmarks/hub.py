"""Hub models: their speed beside sentence-transformers' own `encode`, and their prompts."""

import os
import random
import tempfile
from argparse import Namespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.harness import heading, read_task, row, timed
from untrained import HubEncoder, evaluate
from untrained.text import as_text

SAMPLES = {"STSB-cosine": 2000, "WikiQA": 2000, "SciFact": 200}  # unless --whole is given
ROUNDS = 3
# What intfloat/e5-small-v2 scores when the prompts of its model card are given by hand.
E5 = {"STSB-cosine": 85.94, "WikiQA": 78.99, "SciFact": 68.75}


def prompts(options: Namespace) -> None:
    heading("e5-small-v2 with no options", "task", "ours", "with its prompts by hand", "agrees")
    encoder = HubEncoder("intfloat/e5-small-v2", device=options.device)
    for name in options.only or E5:
        ours = evaluate(encoder, name, data=options.data)["test"][0]
        row(name, f"{ours:.2f}", E5[name], "yes" if abs(ours - E5[name]) <= 0.1 else "NO")


def compare(options: Namespace) -> None:
    from sentence_transformers import SentenceTransformer

    encoder = HubEncoder(device=options.device)
    peer = SentenceTransformer(str(encoder._snapshot.folder), device=options.device)
    heading(
        f"{encoder.model} with an empty cache, which it fills. The best of {ROUNDS} rounds.",
        *("task", "texts", "ours", "sentence-transformers", "ratio", "largest difference"),
    )
    for name in options.only or SAMPLES:
        sentences = list(dict.fromkeys(read_task(name, options.data).sentences()))
        if not options.whole:
            sentences = random.Random(0).sample(sentences, min(len(sentences), SAMPLES[name]))
        texts = [*map(as_text, sentences)]

        def cold(sentences: Any = sentences) -> np.ndarray:
            with (
                tempfile.TemporaryDirectory() as cache,
                patch.dict(os.environ, UNTRAINED_CACHE=cache),
            ):
                encoder.share_cut(sentences)
                return next(encoder.embed_variants([encoder], sentences, torch.empty)).numpy()

        encoder.encode(texts[:8]), peer.encode(texts[:8])  # weights are loaded outside the clock
        rounds = [(timed(cold), timed(lambda own=texts: peer.encode(own))) for _ in range(ROUNDS)]
        ours, theirs = (
            min(side, key=lambda one: one.seconds) for side in zip(*rounds, strict=True)
        )
        row(
            name,
            f"{len(texts):,}",
            f"{ours.seconds:.1f} s",
            f"{theirs.seconds:.1f} s",
            f"{theirs.seconds / ours.seconds:.2f}×",
            f"{np.abs(ours.value - theirs.value).max():.0e}",
        )
