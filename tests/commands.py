"""Runs the real command line."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def start(*arguments, env=None, **options):
    """`untrained ARGUMENTS` in a process group of its own, with both outputs in `stdout`."""
    return subprocess.Popen(
        [sys.executable, "-m", "untrained", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process, code=0):
    """The output of a process that must end with `code` and without a traceback."""
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == code, output
    assert "Traceback" not in output, output
    return output


def untrained(*arguments, code=0, **options):
    return finish(start(*arguments, **options), code)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value
