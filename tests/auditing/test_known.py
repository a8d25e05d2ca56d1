"""An audit goes on from an export, with an empty store."""

import bz2
import json
import re

import pandas as pd
import pytest

from untrained.cli import main
from untrained.results.predictions import compact, read_predictions, write_predictions
from untrained.results.store import Store


@pytest.mark.slow
def test_nothing_that_an_export_holds_is_computed_again(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("untrained.auditing.result._PLOTS", [])
    monkeypatch.setattr("untrained.reporting.markup.as_page", lambda *_, **__: "")

    def audit(name, *keys):
        fixed = ["encoder=sif", "--data=demo", "data.rows=100", "--tasks=CR", "--baselines=boe"]
        capfd.readouterr()
        assert main(["audit", *fixed, f"--store={name}", f"--out={name}/out", *keys]) == 0
        computed = sum(map(int, re.findall(r"(\d+) to run", capfd.readouterr().err)))
        saved = json.loads((tmp_path / name / "out/audit.json").read_text())
        return computed, {table: saved[table] for table in ("gains", "average", "scores")}

    count, tables = audit("first", "--export=a.jsonl.bz2")
    assert pd.notna(tables["gains"][0]["bits"])
    assert count == len(read_predictions(tmp_path / "a.jsonl.bz2"))
    assert str(tmp_path).encode() not in bz2.decompress((tmp_path / "a.jsonl.bz2").read_bytes())
    assert audit("second", "known=a.jsonl.bz2", "--export=b.jsonl.bz2") == (0, tables)
    assert (tmp_path / "b.jsonl.bz2").read_bytes() == (tmp_path / "a.jsonl.bz2").read_bytes()
    assert not [*Store("second").results()]

    # As if the first had been killed before the encoder's turn, and its losses were not kept.
    own = {row["cell_id"] for row in tables["scores"] if row["model"] == "encoder"}
    for cell_id in own:
        Store("first").path_of(cell_id).unlink()
    assert main(["export", "--store=first", "--out=c.jsonl.bz2"]) == 0
    left = read_predictions(tmp_path / "c.jsonl.bz2").values()
    write_predictions(tmp_path / "c.jsonl.bz2", [compact(one, False) for one in left])
    assert audit("third", "known=c.jsonl.bz2") == (len(own) + 2, tables)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("known=notes.jsonl.bz2", "is no export with predictions"),
        ("known=gone.jsonl.bz2", "There is no file"),
        ("--export=notes.jsonl.bz2", "is no export with predictions"),
        ("--export=results.csv", "ends in .jsonl.bz2"),
    ],
)
def test_a_wrong_file_is_refused_before_any_work(key, message, tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.jsonl.bz2").write_bytes(bz2.compress(b'{"mine": 1}'))
    assert main(["audit", "encoder=boe", "--data=demo", "--tasks=CR", key]) == 1
    assert message in " ".join(capfd.readouterr().err.split())
    assert [path.name for path in tmp_path.iterdir()] == ["notes.jsonl.bz2"]
