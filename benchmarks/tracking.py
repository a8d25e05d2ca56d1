"""`untrained sync` on generated results: its time must grow in step with the store."""

import contextlib
import io
import tempfile
import time
from argparse import Namespace

from benchmarks.harness import heading, in_fresh_process, row
from untrained.cli import main
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result, Store

SIZES = (2000, 20_000)
TASKS = 10
LARGEST_RATIO = 12


def write_results(store: Store, cells: int) -> None:
    metrics = [{"name": "accuracy", "dev": 70.0, "test": 71.0}]
    seconds = {"encoding": 1.0, "scoring": 2.0}
    for seed in range(cells // TASKS):
        setup = Setup(
            "borep", {"dim": 8}, {"name": "demo"}, {"name": "paper"}, "builtin", seed, True
        )
        for task in range(TASKS):
            cell = Cell(setup, f"task{task}", "demo", "0")
            store.write(Result(cell, metrics, 1.0, seconds=seconds, finished=time.time()))


def sync_seconds(folder: str, new: int) -> float:
    """CPU seconds, which a busy machine changes little."""
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(["sync", "--store", folder])
    if not output.getvalue().startswith(f"Logged {new:,} results"):
        raise SystemExit(f"Expected {new:,} new results, but: {output.getvalue()}")
    return time.process_time() - started


def measure(cells: int) -> tuple[float, float]:
    """The first sync, and the best of two with nothing to do. Those two pay for no import."""
    with tempfile.TemporaryDirectory() as folder:
        write_results(Store(folder), cells)
        return sync_seconds(folder, cells), min(sync_seconds(folder, 0) for _ in range(2))


def sync(options: Namespace) -> None:
    heading("CPU seconds of `untrained sync`.", "cells", "all new", "nothing to do")
    idle = []
    for cells in SIZES:
        first, again = in_fresh_process(measure, cells)
        row(f"{cells:,}", f"{first:.1f}", f"{again:.2f}")
        idle.append(again)
    row("ratio", "", f"{idle[1] / idle[0]:.1f} (the goal is {LARGEST_RATIO} at most)")
