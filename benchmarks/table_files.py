"""Time and peak memory of reading a user's table, at a usual size and at ten times that.

python benchmarks/table_files.py [ROWS]
"""

import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread

import pandas as pd
import psutil

from untrained.progress import console
from untrained.tasks.tables import resolve_entry, task_from_files

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def generated_table(rows: int, words: int = 20) -> pd.DataFrame:
    """Every sentence differs, so none is spared the tokeniser."""
    generator = random.Random(0)
    vocabulary = [f"word{number}" for number in range(5000)] + [",", "isn't", "end."] * 100
    texts = [" ".join(generator.choices(vocabulary, k=words)) for _ in range(rows)]
    return pd.DataFrame({"text": texts, "label": [row % 2 for row in range(rows)]})


def read_and_measure(path: Path, warm_up: Path) -> tuple[float, float]:
    """CPU seconds, and megabytes of resident memory at the peak, beyond those of the imports."""
    console.quiet = True  # the reader says which columns it took
    task_from_files(resolve_entry(warm_up))
    process, done = psutil.Process(), Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    start = time.process_time()
    task_from_files(resolve_entry(path))
    done.set()
    return time.process_time() - start, (max(sizes) - sizes[0]) / 1e6


def measure(frame: pd.DataFrame, suffix: str) -> tuple[float, float]:
    """Reads in a new process, which has no freed memory to reuse."""
    with tempfile.TemporaryDirectory() as folder:
        path, warm_up = Path(folder, f"table.{suffix}"), Path(folder, f"small.{suffix}")
        WRITERS[suffix](frame, path)
        WRITERS[suffix](generated_table(2), warm_up)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(read_and_measure, path, warm_up).result()


def main(rows: int = 2500) -> None:
    usual, large = generated_table(rows), generated_table(10 * rows)
    cases = {suffix: (suffix, usual, large) for suffix in WRITERS}
    cases["csv, longer texts"] = ("csv", generated_table(50, 1000), generated_table(50, 10_000))
    print(f"{'':18}{'usual':>18}{'ten times':>18}{'time':>8}{'memory':>8}")
    for name, (suffix, *frames) in cases.items():
        small, big = (measure(frame, suffix) for frame in frames)
        figures = "".join(f"{seconds:8.2f} s{size:5.0f} MB" for seconds, size in (small, big))
        print(f"{name:18}{figures}{big[0] / small[0]:7.1f}×{big[1] / small[1]:7.1f}×")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
