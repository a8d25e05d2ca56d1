"""The kernel's cache, in a copy of its folder, with a function that is quick to compile."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from untrained.probes.cpu import compiling

ENTRY = """
from copied.compiling import cached
from copied.inner import factor

@cached
def scaled(x):
    return factor() * x
"""
INNER = "import numba\n\n@numba.njit\ndef factor():\n    return {}\n"
# One process plays several, as importing torch takes longer than all the rest.
PROGRAM = """
import importlib, logging, sys
from pathlib import Path

sys.dont_write_bytecode = True

def start_again():
    for name in [name for name in sys.modules if name.startswith("copied")]:
        del sys.modules[name]
    scaled = importlib.import_module("copied.entry").scaled
    importlib.import_module("copied.compiling").load(lambda: scaled(1))
    print(scaled(1), "loaded" if scaled.stats.cache_hits else "compiled")

logging.basicConfig(level=logging.DEBUG)
start_again()
start_again()
Path("copied/inner.py").write_text(sys.argv[1])
start_again()
for pattern in ("*.nbi", "*.nbc"):
    for share in (0, 0.5):
        for file in Path("numba").rglob(pattern):
            file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        start_again()
start_again()
assert logging.getLogger("numba").level == logging.NOTSET
"""


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "copied").mkdir()
    shutil.copy(Path(compiling.__file__), folder / "copied")
    (folder / "copied/entry.py").write_text(ENTRY)
    (folder / "copied/inner.py").write_text(INNER.format(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(folder / "numba"))
        command = [sys.executable, "-c", PROGRAM, INNER.format(3)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.splitlines(), done.stderr.splitlines()


def test_the_cache_follows_every_file_of_the_kernel(starts):
    assert starts[0][:3] == ["2 compiled", "2 loaded", "3 compiled"]


def test_a_truncated_cache_is_compiled_again(starts):
    assert starts[0][3:] == [*4 * ["3 compiled"], "3 loaded"]


def test_a_debug_root_logger_gets_no_compiler_dumps(starts):
    assert [line for line in starts[1] if "numba" in line] == []
