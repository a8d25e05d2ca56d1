"""The kinds of task: published scores, speed beside the `mteb` package, and a million documents."""

import argparse
import json
import logging
import resource
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import untrained
from benchmarks.harness import command, heading, in_fresh_process, read_task, row
from untrained.encoders.adapters.foreign import as_encoder
from untrained.probes.protocol import Protocol
from untrained.results.store import Store
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.catalogue import SUITES
from untrained.text import as_text

# From embeddings-benchmark/results at f4cc6c8: the encoder, protocol, task, score and tolerance.
PUBLISHED = [
    ("bm25", "paper", "SciFact", 68.74, 0.3),
    ("hub", "paper", "SciFact", 64.51, 0.05),
    ("hub", "mteb", "Banking77", 80.04, 0.05),
    ("hub", "paper", "Tatoeba-deu", 7.89, 0.05),
    ("hub", "paper", "Tatoeba-cmn", 1.92, 0.05),
    ("hub", "paper", "STSB-cosine", 82.03, 0.05),
    ("hub", "paper", "SICK-cosine", 77.58, 0.05),
]
WIDTH = 384


def published(options: argparse.Namespace) -> None:
    """`hub` is all-MiniLM-L6-v2. With --store, finished cells are not computed again."""
    heading("Against MTEB's published scores", "encoder", "task", "ours", "published", "agrees")
    sweeps: dict[tuple[str, str], list[str]] = {}
    for encoder, protocol, task, *_ in PUBLISHED:
        if not options.only or task in options.only:
            sweeps.setdefault((encoder, protocol), []).append(task)
    data = ["data=senteval", f"data.root={options.data or 'null'}", f"store={options.store}"]
    for (encoder, protocol), tasks in sweeps.items():
        keys = f"encoder={encoder}", f"protocol={protocol}", f"tasks=[{','.join(tasks)}]"
        command("run", *keys, *data)
    scores = {
        (setup.encoder, setup.protocol["name"], result.cell.task): result.metrics[0]["test"]
        for result in Store(options.store).results()
        if _is_default((setup := result.cell.setup).settings) and result.metrics
    }
    for encoder, protocol, task, expected, tolerance in PUBLISHED:
        if (ours := scores.get((encoder, protocol, task))) is not None:
            agrees = "yes" if abs(ours - expected) <= tolerance else "NO"
            row(encoder, task, f"{ours:.2f}", expected, agrees)


def _is_default(settings: dict[str, Any]) -> bool:
    encoder = untrained.HubEncoder() if "model" in settings else untrained.BM25()
    return settings == {**encoder.identity, "dim": encoder.width}


class Given:
    """Looks vectors up: random projections of n-grams, so that the scores mean something."""

    def __init__(self, texts: Sequence[str]) -> None:
        encoder = untrained.Projected(untrained.NGrams(), dim=WIDTH).fit(texts)
        self.row_of = {text: number for number, text in enumerate(texts)}
        vectors = encoder.encode(texts)
        self.vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self.vectors[[self.row_of[text] for text in texts]]


def _cpu_timed(function: Callable[..., Any], *arguments: Any, **named: Any) -> tuple[float, Any]:
    """The best of at least two runs and one second, since the first run pays for imports."""
    seconds = list[float]()
    while len(seconds) < 2 or sum(seconds[1:]) < 1:
        started = time.process_time()
        value = function(*arguments, **named)
        seconds.append(time.process_time() - started)
    return min(seconds), value


def speed(options: argparse.Namespace) -> None:
    """Both sides have the task's rows in memory."""
    import datasets

    from tests.mteb_peer import as_mteb, peer_scores

    datasets.disable_progress_bars()
    logging.disable(logging.WARNING)
    columns = "ours, CPU s", "mteb, CPU s", "times as fast", "our score", "mteb's"
    heading("From given vectors to a score", "task", *columns)
    for name in options.only or SUITES["embedding"]:
        task = read_task(name, options.data)
        model = Given(list(dict.fromkeys(map(as_text, task.sentences()))))
        request = Request([as_encoder(model)], [task], [Protocol.named("mteb")], [0])
        ours, (found,) = _cpu_timed(score_here, request)
        theirs, expected = _cpu_timed(peer_scores, model, as_mteb(task))
        scores = next(iter(found.values())).main[1], 100 * expected["default"]["main_score"]
        row(
            name,
            f"{ours:.3f}",
            f"{theirs:.3f}",
            f"{theirs / ours:.1f}",
            *(f"{x:.3f}" for x in scores),
        )


class Hashed:
    """Costs next to nothing, and gives a query the vector of the document that it begins."""

    def __init__(self) -> None:
        self.table = np.random.default_rng(0).normal(size=(2, 4096, WIDTH)).astype(np.float32)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        hashes = np.array([zlib.crc32(text[:16].encode()) for text in texts])
        return self.table[0, hashes % 4096] + self.table[1, (hashes >> 12) % 4096]


def _write_corpus(folder: Path, documents: int, queries: int = 1000) -> None:
    """Documents of 340 characters, as long as MS MARCO's passages."""
    (folder / "qrels").mkdir()
    with (folder / "corpus.jsonl").open("w") as corpus:
        for number in range(documents):
            text = f"{number:016}" + " some words here," * 19
            corpus.write(json.dumps({"_id": f"d{number}", "text": text}) + "\n")
    asked = range(0, documents, documents // queries)
    lines = [json.dumps({"_id": f"q{number}", "text": f"{number:016}"}) for number in asked]
    (folder / "queries.jsonl").write_text("\n".join(lines))
    (folder / "qrels/test.tsv").write_text("\n".join(f"q{n}\td{n}\t1" for n in asked))


def _search(folder: Path) -> tuple[float, float, float]:
    untrained.evaluate(Hashed(), "SciFact", data="demo")  # for the imports
    started = time.process_time()
    score = untrained.evaluate(Hashed(), folder)["test"][0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return time.process_time() - started, peak, score


def million(options: argparse.Namespace) -> None:
    title = f"Retrieval from a generated BEIR folder: 1,000 queries, {WIDTH} features"
    heading(title, "documents", "CPU s", "CPU s for a million", "peak GB", "nDCG@10")
    for documents in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            _write_corpus(Path(folder), documents)
            seconds, peak, score = in_fresh_process(_search, Path(folder))
        rate = seconds * 1e6 / documents
        row(f"{documents:,}", f"{seconds:.1f}", f"{rate:.0f}", f"{peak:.2f}", f"{score:.1f}")
