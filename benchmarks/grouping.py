"""How the search for copies in a user's table grows with its rows."""

import argparse
import random
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from untrained.progress import console
from untrained.tasks.tables.groups import group_rows
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.records import read_frame

_WORDS = ["".join(random.Random(n).choices("abcdefghijklmnopqrstuvwxyz", k=6)) for n in range(9999)]
_TEMPLATE = "Dear team, I am writing about my order of {}. Please get back to me soon. Thank you"
TEXTS: dict[str, Callable[[random.Random], str]] = {
    "sentences": lambda generator: " ".join(generator.choices(_WORDS, k=12)),
    "one template": lambda generator: _TEMPLATE.format(" ".join(generator.choices(_WORDS, k=2))),
}


def seconds_and_largest(rows: int, write: Callable[[random.Random], str]) -> tuple[float, int]:
    """A tenth of the rows repeat another with a greeting, and four rows share each customer."""
    generator, options = random.Random(0), Options()
    texts = [write(generator) for _ in range(rows)]
    texts[1::10] = [f"Hi! {text}" for text in texts[::10]]
    every = np.arange(rows)
    frame = pd.DataFrame({"text": texts, "label": every % 2, "customer_id": every // 4})
    table = read_frame(frame, options)
    start = time.process_time()
    grouping = group_rows([table], {"train": every}, table.columns.kind, options)
    sizes = np.unique(grouping.groups[grouping.rows["train"]], return_counts=True)[1]
    return time.process_time() - start, int(sizes.max())


def scaling(options: argparse.Namespace) -> None:
    console.quiet = True
    print(f"{'CPU seconds to group':22}{'20,000':>9}{'200,000':>9}{'ratio':>8}  largest group")
    for name, write in TEXTS.items():
        seconds_and_largest(100, write)  # imports
        (small, _), (large, most) = (seconds_and_largest(n, write) for n in (20_000, 200_000))
        print(f"{name:22}{small:9.1f}{large:9.1f}{large / small:7.1f}×  {most}")
    console.quiet = False
