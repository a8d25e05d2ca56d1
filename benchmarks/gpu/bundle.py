"""`make gpu-bundle`: an archive that runs the GPU check where there is no package index.

That machine needs only torch, triton, numba, NumPy, SciPy, pandas and scikit-learn, and pytest for
the tests. The archive holds the project, and the other libraries that it needs.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_PROJECT = ("src", "conf", "benchmarks", "tests", "pyproject.toml", "LICENSE")
_FOR_THE_CHECK = """
    filelock lazy-loader psutil pydantic pyyaml regex requests rich sacremoses safetensors urllib3
"""
_FOR_THE_TESTS = """
    bm25s h5py hydra-core hydra-joblib-launcher hydra-submitit-launcher hypothesis matplotlib
    pyarrow pystemmer pytrec-eval-terrier
"""
_MAKEFILE = """\
PYTHON ?= python3
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
export PYTHONPATH := $(CURDIR)/src:$(CURDIR)/lib/$(VERSION)$(if $(PYTHONPATH),:$(PYTHONPATH))

.PHONY: gpu-check gpu-test

gpu-check: lib/$(VERSION)
\t$(PYTHON) -m benchmarks.gpu $(ARGS)

gpu-test: lib/$(VERSION)
\t$(PYTHON) -m pytest -m gpu {tests} $(ARGS)

lib/$(VERSION):
\t$(error This bundle is for Python {versions}, not $(VERSION). Choose another with PYTHON=, \
or bundle again with ARGS="--python $(VERSION)")
"""


def requirements(tests: bool) -> list[str]:
    """The libraries, with the project's own bounds."""
    declared = [line.partition(";")[0] for line in metadata.requires("untrained") or []]
    bounds = {re.split(r"[^\w-]", line)[0].lower(): line for line in declared}
    names = _FOR_THE_CHECK + _FOR_THE_TESTS if tests else _FOR_THE_CHECK
    return [bounds.get(name, name) for name in names.split()]


def install_libraries(folder: Path, python: str, machine: str, tests: bool) -> None:
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    with tempfile.TemporaryDirectory() as built:
        # Hydra's parser has no wheel, and pip installs only wheels for another platform.
        parser = f"antlr4-python3-runtime=={metadata.version('antlr4-python3-runtime')}"
        subprocess.run([*pip, "wheel", "--wheel-dir", built, parser], check=True)
        options = ["--target", str(folder), "--find-links", built, "--only-binary", ":all:"]
        options += ["--python-version", python, "--no-compile", "--no-warn-conflicts"]
        for tag in ("manylinux2014", "manylinux_2_28"):
            options += ["--platform", f"{tag}_{machine}"]
        if python == THIS_PYTHON:  # pip reads the pins' conditions for the Python that runs it
            options += ["--constraint", str(ROOT / "constraints.txt")]
        subprocess.run([*pip, "install", *options, *requirements(tests)], check=True)
    for pattern in ("numpy*", "scipy*"):  # they came along, but must stay the machine's own
        for path in folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def makefile(versions: list[str]) -> str:
    # Only the files that hold GPU tests are collected, since the others import MLflow and more.
    files = sorted(ROOT.glob("tests/**/test_*.py"))
    marked = [file.relative_to(ROOT) for file in files if "mark.gpu" in file.read_text("utf-8")]
    tests = " ".join(file.as_posix() for file in marked)
    return _MAKEFILE.format(tests=tests, versions=" and ".join(versions))


def _without_caches(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make gpu-bundle", description=__doc__)
    parser.add_argument("--python", nargs="+", default=[THIS_PYTHON], help="the GPU machine's")
    parser.add_argument("--machine", choices=["x86_64", "aarch64"], default="x86_64")
    parser.add_argument("--tests", action="store_true", help="add what `make gpu-test` needs")
    parser.add_argument("--out", type=Path, default="gpu-bundle.tar.gz")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        for python in options.python:
            print(f"Fetching libraries for Python {python} on Linux {options.machine}", flush=True)
            try:
                folder = Path(scratch, "lib", python)
                install_libraries(folder, python, options.machine, options.tests)
            except subprocess.CalledProcessError:
                raise SystemExit("pip failed, for the reason above. No bundle was made.") from None
        Path(scratch, "Makefile").write_text(makefile(options.python), "utf-8")
        with tarfile.open(options.out, "w:gz", compresslevel=3) as archive:
            for path in [*(ROOT / name for name in _PROJECT), *Path(scratch).iterdir()]:
                archive.add(path, f"gpu-bundle/{path.name}", filter=_without_caches)
    print(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.0f} MB). On the GPU's machine:")
    print(f"  tar xzf {options.out.name} && make -C gpu-bundle gpu-check")


if __name__ == "__main__":
    main()
