"""Whole runs of the command line, from its start to its last line."""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.harness import Measured, command, heading, row

SNLI_ROWS = {"train": 549_367, "dev": 9842, "test": 9824}


def run(options: Namespace, *keys: str) -> Measured:
    data = [f"data.root={options.data}"] if options.data else []
    fixed = ["experiment=paper", "seed=10", "vectors=hub", f"device={options.device}"]
    return command("run", *fixed, *data, f"store={options.store}", *keys)


def show(work: str, measured: Measured) -> None:
    if " 0 done" not in measured.value:
        raise SystemExit("The store already holds these cells, so their time means nothing.")
    minutes = f"{measured.seconds / 60:.1f}"
    row(work, minutes, f"{measured.peak_gb:.1f}", f"{measured.own_gb:.1f}")


def ten_tasks(options: Namespace) -> None:
    heading("One seed on the ten tasks.", "encoder", "minutes", "peak GB", "less file pages")
    for encoder in options.only or ("boe", "borep", "randlstm", "esn"):
        show(encoder, run(options, f"encoder={encoder}"))


def write_pairs(folder: Path) -> None:
    """Random text of SNLI's shape: three hypotheses to a premise, of about 8 and 14 words."""
    draw = np.random.default_rng(0)

    def sentences(count: int, length: int) -> list[str]:
        words = np.char.add("w", (draw.zipf(1.2, (count, 2 * length)) % 35_000).astype("U5"))
        lengths = draw.integers(length // 2, 3 * length // 2 + 1, count)
        return [" ".join(own[:end]) for own, end in zip(words.tolist(), lengths, strict=True)]

    folder.mkdir(parents=True)
    for split, count in SNLI_ROWS.items():
        premises = sentences(count // 3 + 1, 14)
        columns = {
            "s1": [premises[number // 3] for number in range(count)],
            "s2": sentences(count, 8),
            "labels": draw.choice(["entailment", "neutral", "contradiction"], count).tolist(),
        }
        for name, lines in columns.items():
            (folder / f"{name}.{split}").write_text("\n".join(lines) + "\n")


def memory(options: Namespace) -> None:
    heading("The largest jobs, with memory_gb=12.", "job", "minutes", "peak GB", "less file pages")
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "borep": ("BOREP at 24,576 on SST2", "dim=24576", "tasks=SST2"),
            "randlstm": (
                "RandLSTM at 24,576 on SICK",
                "dim=24576",
                "tasks=[SICK-R,SICK-E]",
                "encoder=randlstm",
            ),
            "pairs": (
                "BOREP at 4,096 on 569,033 generated pairs",
                "tasks=SNLI",
                "vectors=random",
                f"data.root={folder}",
                f"store={folder}/store",
            ),
        }
        for name in options.only or jobs:
            if name == "pairs":
                write_pairs(Path(folder, "downstream", "SNLI"))
            work, *keys = jobs[name]
            show(work, run(options, "memory_gb=12", *keys))


def planning(options: Namespace) -> None:
    heading("A dry run, with start-up and reading the data.", "plan", "seconds")
    for keys in (["experiment=table1", "seed=range(8)"], ["seed=range(20000)", "tasks=CR"]):
        measured = run(options, "--dry-run", *keys)
        (plan,) = (line for line in measured.value.splitlines() if line.startswith("Plan:"))
        row(plan, f"{measured.seconds:.1f}")
