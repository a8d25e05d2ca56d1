"""`python -m tests.gpu.compile_kernel`: what the kernel needs of a GPU at the paper's sizes.

It compiles for each architecture with no GPU at hand, and prints a line of JSON for each case.
"""

import json
import re
import subprocess
import tempfile
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from tests.gpu.pretend import pretending
from untrained.probes.cuda import kernel
from untrained.probes.cuda.layout import Program, Stack
from untrained.probes.features import INFERENCE, PAIR, SINGLE, Features
from untrained.probes.fitting import Fit, Problem
from untrained.probes.protocol import Protocol

CASES = {
    "MR": (4096, SINGLE, 2),
    "MR at 300": (300, SINGLE, 2),
    "TREC at 24,576": (24576, SINGLE, 6),
    "MRPC": (4096, PAIR, 2),
    "SICK-E": (4096, PAIR, 3),
    "SICK-R": (4096, PAIR, None),
    "SNLI": (4096, INFERENCE, 3),
    "TopConst": (4096, SINGLE, 20),
}


def compiled(architecture, width, parts, classes, protocol, **options):
    """Takes a real launch as far as it goes without a GPU, with a driver that names the target."""
    driver = SimpleNamespace(
        get_current_device=lambda: architecture,  # Triton keeps a target for each device
        get_current_stream=lambda device: None,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    built, warm_up = [], kernel.train_round.warmup

    def only_compile(**arguments):
        built.append(warm_up(grid=(1,), **arguments | options))

    rows = np.arange(1)
    with pretending(), patch.object(kernel, "train_round", {(1,): only_compile}):
        features = Features(torch.zeros(1, width, device="cuda"), rows, rows, parts)
        problem = Problem(features, rows, classes, protocol, 0)
        programs = [Program(problem, Fit(rows, rows, rows, (0.0,)), (0.0,))]
        stack = Stack(programs)
        stack.train_round(programs, 0), stack.train_round(programs, 1), stack.test(programs)
    assert len(set(built)) == 1, "later rounds and the test must not compile it again"
    return built[0]


def resources(built):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(built.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(command, text=True)))
    return {
        "registers": int(usage["REG"]),
        "spilled": int(usage["STACK"]) + int(usage["LOCAL"]),
        "shared": built.metadata.shared,
        "rounds_to_tf32": "tf32" in built.asm["ptx"],
    }


if __name__ == "__main__":
    for architecture in (80, 90):
        for name, case in CASES.items():
            needs = resources(compiled(architecture, *case, Protocol()))
            print(json.dumps([f"{name}, sm_{architecture}", needs]))
    print(json.dumps(["starved", resources(compiled(90, *CASES["MR"], Protocol(), maxnreg=32))]))
