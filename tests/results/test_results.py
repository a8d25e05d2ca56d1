import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained import UntrainedError
from untrained.errors import UntrainedWarning
from untrained.io.files import digest
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result, Store
from untrained.results.table import read_export, results_table, write_export

SETUP = Setup(
    "borep",
    {"dim": 8, "init": "he"},
    {"name": "glove", "content": "0"},
    {"name": "paper"},
    "builtin",
    1,
    False,
)
FORMAT_1 = Path(__file__).with_name("format-1")


def result(task="CR", seed=1, content="c0", test=70.25):
    metrics = [
        {"name": "accuracy", "dev": 71.5, "test": test},
        {"name": "f1", "dev": None, "test": 9.0},
    ]
    cell = Cell(replace(SETUP, seed=seed), task, "senteval", content)
    return Result(cell, metrics, 0.5, {"untrained": "0.1.0", "commit": "abc"}, finished=1.0)


def test_files_of_format_1_still_open():
    stored = results_table(Store(FORMAT_1).results())
    assert list(stored["task"].unique()) == ["demo/CR"]
    untimed = stored.assign(seconds_encoding=float("nan"), seconds_scoring=float("nan"))
    pd.testing.assert_frame_equal(read_export(FORMAT_1 / "results.csv"), untimed)


def test_a_newer_format_is_refused_not_overwritten(tmp_path):
    store, saved = Store(tmp_path), result()
    store.write(saved)
    body = {**json.loads(store.path_of(saved.cell.id).read_text()), "format": 99}
    del body["checksum"]
    store.path_of(saved.cell.id).write_text(json.dumps({**body, "checksum": digest(body)}))
    with pytest.raises(UntrainedError, match="newer version"):
        store.read(saved.cell.id)


@given(st.integers(0, 600), st.binary(max_size=3), st.integers(0, 3))
def test_a_mangled_result_file_is_whole_or_named(tmp_path_factory, place, inserted, removed):
    store, saved = Store(tmp_path_factory.getbasetemp() / "mangled"), result()
    store.write(saved)
    path = store.path_of(saved.cell.id)
    content = path.read_bytes()
    path.write_bytes(mangled := content[:place] + inserted + content[place + removed :])
    if mangled.split() == content.split() or b"".join(mangled.split()) == b"".join(content.split()):
        return
    with pytest.warns(UntrainedWarning, match="is damaged"):
        assert store.read(saved.cell.id) is None


@given(st.text("=+-@' \",\né1NA").map(str.strip).filter(bool), st.integers(0, 10**25))
def test_the_export_round_trips_and_holds_no_formula(tmp_path_factory, task, seed):
    table, path = (
        results_table([result(task, seed)]),
        tmp_path_factory.getbasetemp() / "results.csv",
    )
    write_export(table, path)
    pd.testing.assert_frame_equal(read_export(path), table)
    assert pd.read_csv(path, dtype=str, keep_default_na=False)["task"][0][0] not in "=+-@"
