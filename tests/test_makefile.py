"""How `make` sets up its environment, with scripts in the place of Pythons."""

import shutil
import subprocess

import pytest

from tests.commands import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

UNSUPPORTED = "exit 1"
# It passes every check, and `-m venv --clear DIR` makes an environment that holds a copy of it.
SUPPORTED = 'if [ "$2" = venv ]; then rm -rf "$4"; mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; fi'
WITHOUT_PIP = '[ "$2" != pip ]'


def write_python(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def install(folder, python):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    write_python(folder / "python", python)
    command = ["make", ".venv/.installed", "PYTHON=./python"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_an_unsupported_python_is_named_and_leaves_nothing_behind(tmp_path):
    done = install(tmp_path, UNSUPPORTED)
    assert done.returncode and "needs Python 3.10 to 3.13" in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(
    ("earlier", "is_kept"), [(UNSUPPORTED, False), (WITHOUT_PIP, False), (SUPPORTED, True)]
)
def test_only_a_broken_environment_is_made_again(earlier, is_kept, tmp_path):
    write_python(tmp_path / ".venv/bin/python", earlier)
    (tmp_path / ".venv/package").touch()
    assert install(tmp_path, SUPPORTED).returncode == 0
    assert (tmp_path / ".venv/.installed").exists()
    assert (tmp_path / ".venv/package").exists() == is_kept
