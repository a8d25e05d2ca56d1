"""The built wheel, installed where the checkout cannot be seen."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.commands import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_it_holds_every_source_file_template_and_config(wheel):
    places = {ROOT / "src": Path(), ROOT / "conf": Path("untrained/conf")}
    expected = {
        (place / file.relative_to(folder)).as_posix()
        for folder, place in places.items()
        for file in folder.rglob("*")
        if file.is_file() and file.suffix != ".pyc" and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
def test_installed_it_sweeps_and_reports(wheel, tmp_path):
    home, clean = tmp_path / "env", {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    venv.create(home)
    install = ["install", "--no-index", "--no-deps", "--no-compile", wheel]
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", *install)
    # It borrows our libraries. A folder named in a .pth file does not bring our editable install.
    packages = next(home.glob("lib/python*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(ROOT / "src") not in run(home / "bin/python", "-c", "import sys; print(sys.path)")

    run(home / "bin/untrained", "run", "-m", "experiment=demo", "seed=10", "tasks=[TREC]")
    run(home / "bin/untrained", "report")
    assert "demo/TREC" in (tmp_path / "report/index.html").read_text()
