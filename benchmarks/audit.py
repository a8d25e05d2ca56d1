"""`python -m benchmarks.audit`: audits of MiniLM on CR and TREC, on an empty store and cache."""

import argparse
import os
import tempfile
from unittest.mock import patch

from benchmarks.harness import command, heading, read_task, row

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TASKS = ("CR", "TREC")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="SentEval's data folder; by default tasks are downloaded")
    origins = [read_task(name, parser.parse_args().data).origin for name in TASKS]  # not timed
    assert origins[0]
    data = ["data=senteval", f"data.root={origins[0].location['root']}"]
    audit = ["audit", MODEL, f"--tasks={','.join(TASKS)}"]
    cases = {
        "the model alone": [
            "run",
            "encoder=hub",
            "protocol=converged",
            f"tasks=[{','.join(TASKS)}]",
        ],
        "--quick": [*audit, "--quick"],
        "default": audit,
    }
    columns = "command", "seconds", "times the model alone", "CPU seconds", "peak GB"
    heading("MiniLM on CR and TREC.", *columns)
    seconds = []
    for name, arguments in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            out = [f"--out={folder}/audit"] if "audit" in arguments else []
            with patch.dict(os.environ, UNTRAINED_CACHE=f"{folder}/cache"):
                before = _childrens_cpu_seconds()
                measured = command(*arguments, *out, *data, f"store={folder}/store")
        seconds.append(measured.seconds)
        times, cpu = seconds[-1] / seconds[0], _childrens_cpu_seconds() - before
        row(name, f"{seconds[-1]:.0f}", f"{times:.1f}", f"{cpu:.0f}", f"{measured.peak_gb:.1f}")


def _childrens_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    main()
