"""A sweep finds the results that version 0.1.0 computed for it, so no cell id has changed."""

import hashlib
import json
import re
import shlex

import pytest

from tests.released.program import command
from tests.released.recorded import CELLS, IDS, SURFACE
from tests.released.sweeps import SWEEPS, as_line, choosing
from untrained.sweeps.editions import Editions

FLAGS = ("store", "dry_run")  # which `check` gives
OPTIONS = [option for option in SURFACE["options"] if as_line(choosing(option)) in IDS]


@pytest.fixture(autouse=True)
def unchanged_encoders(monkeypatch):
    """A user's subclass has no version, and these made-up results have no witness of it."""
    monkeypatch.setattr(Editions, "checked", lambda self, works: works)


def write_result(store, cell_id):
    """A result file of format 1 with a made-up score: planning asks only whether it is there."""
    body = {"format": 1, "cell": CELLS[cell_id], "metrics": [{"name": "x", "dev": 0, "test": 0}]}
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"))
    path = store / "results" / cell_id[:2] / f"{cell_id}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    checksum = hashlib.sha256(canonical.encode()).hexdigest()[:20]
    path.write_text(json.dumps({"checksum": checksum, **body}))


def check(line, ids, store):
    for cell_id in ids:
        write_result(store, cell_id)
    if on_a_table := any(CELLS[cell_id]["data"] == "file" for cell_id in ids):
        line = line if "protocol=" in line else f"protocol=paper {line}"  # the upgrade step
    # A table's batches were sorted by label, so those results must not be found.
    leaked = [i for i in ids if on_a_table and CELLS[i]["settings"].get("pool_padding") == "sorted"]
    # The demo's vectors have no capitals, so a table's capitalised words were lost.
    uncased = [i for i in ids if on_a_table and CELLS[i]["vectors"].get("name") == "demo"]
    plan = command(f"run --dry-run --store {shlex.quote(str(store))} {line}")
    planned, done = map(int, re.search(r"(\d+) cells?, (\d+) done", plan).groups())
    cells = "\n".join(json.dumps(CELLS[cell_id]) for cell_id in ids)
    message = f"untrained run {line}\n{plan}The cells were:\n{cells}"
    assert planned == done + len({*leaked, *uncased}) == len(ids), message


@pytest.mark.parametrize("line", SWEEPS)
def test_a_sweep(line, tmp_path):
    check(line, IDS[line], tmp_path)


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_with_its_defaults(option, tmp_path):
    line = as_line(choosing(option))
    check(line, IDS[line], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_with_every_released_key_spelled_out(option, tmp_path):
    group, needed, own = option.partition("=")[0], choosing(option), SURFACE["options"][option]
    values = {key: value for key, value in SURFACE["keys"].items() if key not in FLAGS}
    values |= {f"{group}.{key}": value for key, value in own.items() if key != "_target_"}
    spelled = {key: shlex.quote(json.dumps(value)) for key, value in values.items()}
    check(as_line(spelled | needed), IDS[as_line(needed)], tmp_path)
