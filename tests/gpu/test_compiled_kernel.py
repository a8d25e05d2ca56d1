import json
import os
import subprocess
import sys

import pytest

from tests.commands import ROOT

pytest.importorskip("triton")


@pytest.mark.slow
def test_it_compiles_for_a100_and_h100_without_spilling_registers():
    """A kernel can pass in the interpreter and still fail to compile."""
    command = [sys.executable, "-m", "tests.gpu.compile_kernel"]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"TRITON_INTERPRET": "0"})
    cases = dict(map(json.loads, output.splitlines()))
    assert cases.pop("starved")["spilled"] > 0  # a planted fault: too few registers
    assert len(cases) == 16
    for name, needs in cases.items():
        assert (needs["spilled"], needs["rounds_to_tf32"]) == (0, False), name
        assert needs["shared"] <= 99 * 1024, name  # as on an A10, an L4 or a desktop card
