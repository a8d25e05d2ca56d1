import subprocess
import sys

import pytest

HEAVY = {"torch", "numba", "mlflow", "pandas", "numpy", "hydra", "sklearn", "matplotlib"}


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules))\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["--version"]])
def test_help_loads_no_heavy_library(arguments):
    assert not loaded_by(f"from untrained.cli import main; main({arguments})") & HEAVY


def test_results_load_neither_torch_nor_numba_and_mlflow_only_when_used():
    loaded = loaded_by("import untrained.results.table, untrained.results.tracking")
    assert loaded & HEAVY == {"pandas", "numpy"}


def test_planning_a_sweep_loads_no_classifier(tmp_path):
    arguments = ["run", "--dry-run", "tasks=CR", f"store={tmp_path}"]
    loaded = loaded_by(f"from untrained.cli import main; assert not main({arguments})")
    assert not loaded & {"numba", "sklearn"}
