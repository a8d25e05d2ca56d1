"""`make gpu-check`: is this GPU right, and how fast is it? It needs no data and no network."""

import argparse
import os
import platform
import sys
import time
from importlib import metadata
from pathlib import Path

import torch

import untrained
from benchmarks.gpu import classifiers, encoders
from benchmarks.gpu.report import Report
from untrained.devices import find_device
from untrained.errors import UntrainedError


def describe_machine(report: Report, device: torch.device) -> None:
    card = torch.cuda.get_device_properties(device)
    capability = ".".join(map(str, torch.cuda.get_device_capability(device)))
    report.table("Machine", "", "part", "version")
    report.row("GPU", f"{card.name}, {card.total_memory / 1e9:.0f} GB, capability {capability}")
    report.row("CPU", f"{platform.machine()}, {torch.get_num_threads()} threads")
    report.row("untrained", untrained.__version__)
    report.row("Python", platform.python_version())
    report.row("torch", f"{torch.__version__}, CUDA {torch.version.cuda}")
    for name in ("triton", "numba", "numpy"):
        found = next(iter(metadata.distributions(name=name)), None)
        report.row(name, found.version if found else "not installed")
    if os.environ.get("TRITON_INTERPRET") == "1":
        report.row("TRITON_INTERPRET", "set: the Triton kernel ran on the CPU")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make gpu-check", description=__doc__)
    parser.add_argument("--gpu", type=int, default=0, help="its number (0)")
    parser.add_argument("--out", type=Path, default="gpu-check.md", help="(gpu-check.md)")
    parser.add_argument("--small", action="store_true", help="tiny sizes, whose times mean nothing")
    options, started = parser.parse_args(arguments), time.perf_counter()
    try:
        device = find_device(f"cuda:{options.gpu}")
        report = Report(options.out)
    except (UntrainedError, OSError) as error:
        print(f"FAILED: {error}".removesuffix(" Use device=cpu."), file=sys.stderr)
        return 1
    report.write("# GPU check, with tiny sizes" if options.small else "# GPU check")
    describe_machine(report, device)
    encoders.check(report, device, options.small)
    classifiers.check(report, device, options.small)
    report.conclude(time.perf_counter() - started)
    print(f"\nThe same is in {options.out}.")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
