"""How the time to find cached vectors grows with their number."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.harness import heading, in_fresh_process, row
from untrained.encoders.costly import CostlyEncoder, Part
from untrained.raw_text import RawText, by_role
from untrained.text import Sentence


@dataclass(eq=False)
class Ones(CostlyEncoder):
    """As wide as MiniLM."""

    name = "ones"
    _width = 384
    encoded = 0

    def _parts(self, variants: Sequence[Any], sentences: Sequence[Sentence]) -> Iterator[Part]:
        for _, places in by_role(sentences, 1024):
            self.encoded += len(places)
            yield places, [torch.ones(len(places), self._width)]


def seconds_to_find(count: int) -> float:
    texts = [RawText(f"This is the text with the number {number}.") for number in range(count)]
    encoder, timings = Ones(device="cpu"), []
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, UNTRAINED_CACHE=folder):
        for _ in range(4):  # the first fills the cache
            started = time.perf_counter()
            next(encoder.embed_variants([encoder], texts, torch.empty))
            timings.append(time.perf_counter() - started)
    assert encoder.encoded < count + 30  # each look-up is confirmed on a few texts
    return min(timings[1:])


def scaling(options: argparse.Namespace) -> None:
    heading("Seconds to find cached vectors of width 384", "100,000", "1,000,000", "ratio")
    small, large = (in_fresh_process(seconds_to_find, count) for count in (100_000, 1_000_000))
    row(f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}×")
