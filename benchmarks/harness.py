"""Measures each side in a fresh process, so that its peak memory is its own."""

import multiprocessing
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from untrained.tasks.sources import SentEvalData, find_tasks
from untrained.tasks.task import Task
from untrained.vectors.base import WordVectors


@dataclass
class Measured:
    seconds: float = 0.0
    peak_gb: float = 0.0  # resident
    own_gb: float = 0.0  # resident, less pages of files, which the system can take back
    value: Any = None


@contextmanager
def measuring(process: psutil.Process) -> Iterator[Measured]:
    measured, stop = Measured(), threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            while True:
                memory = process.memory_info()
                own = memory.rss - getattr(memory, "shared", 0)
                measured.peak_gb = max(measured.peak_gb, memory.rss / 1e9)
                measured.own_gb = max(measured.own_gb, own / 1e9)
                if stop.wait(0.05):
                    return

    sampler, started = threading.Thread(target=sample), time.perf_counter()
    sampler.start()
    try:
        yield measured
    finally:
        measured.seconds = time.perf_counter() - started
        stop.set()
        sampler.join()


def timed(function: Callable[[], Any]) -> Measured:
    with measuring(psutil.Process()) as measured:
        measured.value = function()
    return measured


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def command(*arguments: str) -> Measured:
    """Runs `untrained ARGUMENTS`; the value is its output."""
    line = [sys.executable, "-m", "untrained", *arguments]
    process = psutil.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with measuring(process) as measured:
        measured.value = process.communicate()[0]
    if process.returncode:
        raise SystemExit(measured.value)
    return measured


def read_task(name: str, data: str | None) -> Task:
    return find_tasks(name, SentEvalData(data))[0].read()


class HashedVectors(WordVectors):
    """N(0, 1) vectors seeded by the word's CRC-32: those of the tests' reference scores."""

    def __init__(self, dim: int) -> None:
        self.dim = dim

    @property
    def identity(self) -> dict[str, Any]:
        return {"dim": self.dim}

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        matrix, generator = np.empty((len(words), self.dim), np.float32), np.random.RandomState()
        for row, word in enumerate(words):
            generator.seed(zlib.crc32(word.encode()))
            matrix[row] = generator.standard_normal(self.dim)
        return matrix, np.ones(len(words), bool)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*entries: object) -> None:
    print("| " + " | ".join(map(str, entries)) + " |", flush=True)
