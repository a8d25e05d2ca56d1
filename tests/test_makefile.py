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


def install(folder, python, *arguments):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(ROOT / name, folder)
    write_python(folder / "python", python)
    command = ["make", *(arguments or [".venv/.installed"]), "PYTHON=./python"]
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


def installs(folder, *arguments):
    """What `make` asks pip for, after the options that every install has."""
    for program in ("python", "untrained", "pytest"):
        write_python(folder / ".venv/bin" / program, "true")
    done = install(folder, SUPPORTED, *arguments)
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stdout.splitlines() if "-m pip install" in line]
    return [line.partition("constraints.txt ")[2] for line in lines]


def test_the_demo_installs_the_package_alone_and_the_tests_add_their_tools(tmp_path):
    asked = [installs(tmp_path, goal) for goal in ("demo", "report", "test", "demo")]
    assert asked == [['--editable "."'], [], ['--editable ".[dev]"'], []]


def test_another_build_of_torch_is_installed_first(tmp_path):
    torch, package = installs(tmp_path, "demo", "TORCH=cpu")
    assert torch.endswith("/whl/cpu torch") and package == '--editable "."'
