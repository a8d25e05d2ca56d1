"""`python -m benchmarks [PART ...]`: ours and the peers, in turn on the same threads."""

import argparse
import os
import platform
import tempfile

import torch

from benchmarks import (
    encoders,
    grouping,
    hub,
    intervals,
    jobs,
    kinds,
    probes,
    tracking,
    vector_cache,
)

PARTS = {
    "probes": probes.compare,
    "backends": probes.compare_backends,
    "scaling": probes.scaling,
    "encoders": encoders.compare,
    "hub": hub.compare,
    "e5": hub.prompts,
    "esn-grid": encoders.grid,
    "planning": jobs.planning,
    "ten-tasks": jobs.ten_tasks,
    "memory": jobs.memory,
    "tracking": tracking.sync,
    "published": kinds.published,
    "kinds": kinds.speed,
    "million": kinds.million,
    "grouping": grouping.scaling,
    "intervals": intervals.scaling,
    "vector-cache": vector_cache.scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all")
    parser.add_argument("--data", help="SentEval's data folder; by default tasks are downloaded")
    parser.add_argument("--senteval", help="a checkout of SentEval, as the classifiers' peer")
    parser.add_argument("--whole", action="store_true", help="run the peers in full")
    parser.add_argument("--only", nargs="+", help="cases of one part, such as CR-300 or borep")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--store", help="keep the whole runs' results here")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    machine = f"{platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        options.store = options.store or scratch
        for part in options.parts or PARTS:
            PARTS[part](options)


if __name__ == "__main__":
    main()
