"""Reads a generated file of GloVe's size with our cache and with gensim. Linux only.

    python benchmarks/vector_files.py [--rows 2200000] [--folder DIR] [--no-gensim]

The full size needs 10 GB of disk. gensim is measured if it is installed. Each figure comes from
a fresh process, with the file in the page cache and the reader's package imported.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

DIM = 300
TASK_WORDS = 20_000  # about MR's vocabulary
JOBS = 2
SPAWN = get_context("spawn")


def generate(path: Path, rows: int) -> None:
    """Numbers as GloVe writes them. Rows repeat under new words, which no reader can exploit."""
    values = np.random.default_rng(0).normal(0, 0.38, (1009, DIM))
    pool = [" ".join(f"{value:.5g}" for value in row).encode() for row in values]
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (rows, DIM))  # without a header, gensim reads the file twice
        file.writelines(b"word%d %s\n" % (row, pool[row % len(pool)]) for row in range(rows))


def megabytes(file: str, field: str, process: int | str = "self") -> float:
    text = Path(f"/proc/{process}/{file}").read_text()
    (kilobytes,) = re.findall(rf"^{field}:\s+(\d+)", text, re.MULTILINE)
    return int(kilobytes) * 1024 / 1e6


def ours() -> Callable[[Path, list[str]], np.ndarray]:
    from untrained import load_vectors

    return lambda path, words: load_vectors(path).lookup(words)[0]


def gensim() -> Callable[[Path, list[str]], np.ndarray]:
    from gensim.models import KeyedVectors

    return lambda path, words: KeyedVectors.load_word2vec_format(str(path))[words]


def measure(loader: Callable[[], Any], path: Path, rows: int) -> tuple[float, bytes]:
    """Seconds to open the file and look up a task's words, and their vectors."""
    read = loader()
    words = [f"word{row}" for row in np.random.default_rng(1).integers(rows, size=TASK_WORDS)]
    start = time.perf_counter()
    matrix = read(path, words)
    return time.perf_counter() - start, matrix.tobytes()


def touch_every_row(path: Path, rows: int, together: Any) -> tuple[float, float]:
    """The MB of the cache that this job maps, and the MB of files that no other job maps."""
    from untrained import load_vectors

    vectors = load_vectors(path)
    before = megabytes("status", "RssFile")
    for start in range(0, rows, TASK_WORDS):
        vectors.lookup([f"word{row}" for row in range(start, start + TASK_WORDS)])
    together.wait()
    mapped = megabytes("status", "RssFile") - before
    private = megabytes("smaps_rollup", "Private_Clean")
    together.wait()
    return mapped, private


def report(name: str, loader: Callable[[], Any], path: Path, rows: int) -> bytes:
    with ProcessPoolExecutor(1, SPAWN) as fresh:
        process = fresh.submit(os.getpid).result()
        reading, peak = fresh.submit(measure, loader, path, rows), 0.0
        while not reading.done():  # sampled, as the kernel's own peak counts mapped files too
            peak = max(peak, megabytes("status", "RssAnon", process))
            time.sleep(0.005)
    seconds, vectors = reading.result()
    print(f"| {name} | {rows:,} | {seconds:.2f} | {peak:,.0f} |", flush=True)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=2_200_000)
    parser.add_argument("--folder", help="where to write; by default the temporary folder")
    parser.add_argument("--no-gensim", action="store_true")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        os.environ["UNTRAINED_CACHE"] = folder
        print("| reader | rows | seconds | peak heap, MB |\n| --- | --: | --: | --: |")
        for rows in (options.rows // 10, options.rows):
            path = Path(folder, f"{rows}.txt")
            generate(path, rows)
            expected = report("untrained, first read", ours, path, rows)
            assert report("untrained, later open", ours, path, rows) == expected
        if find_spec("gensim") and not options.no_gensim:
            assert report("gensim, every read", gensim, path, rows) == expected

        with SPAWN.Manager() as manager, ProcessPoolExecutor(JOBS, SPAWN) as jobs:
            job = partial(touch_every_row, path, rows)
            (mapped, private), *_ = jobs.map(job, [manager.Barrier(JOBS)] * JOBS)
        print(f"\nThe file has {path.stat().st_size / 1e6:,.0f} MB.")
        print(
            f"{JOBS} jobs read every row: each maps {mapped:,.0f} MB, {private:,.0f} MB unshared."
        )


if __name__ == "__main__":
    main()
