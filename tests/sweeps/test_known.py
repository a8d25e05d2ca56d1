"""`known=`: the cells of exports count as done."""

import re
import shlex

import pytest

from untrained.cli import main
from untrained.results.store import Store
from untrained.results.table import read_export, write_export

SMALL = ["encoder=boe", "tasks=CR", "data.rows=100", "protocol.kfold=2", "protocol.max_epoch=0"]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Seeds 1 and 2, each in a file whose name Hydra's grammar would refuse."""
    folder = tmp_path_factory.mktemp("exports")
    assert main(["run", *SMALL, "seed=1,2", f"store={folder}"]) == 0
    assert main(["export", "--store", str(folder), "--out", str(folder / "all.csv")]) == 0
    table, paths = read_export(folder / "all.csv"), [folder / f"été ({n}).csv" for n in (1, 2)]
    for seed, path in enumerate(paths, start=1):
        write_export(table[table["seed"] == seed], path)
    return paths


@pytest.mark.parametrize(("form", "known"), [("{0}", 1), ("{0},{1}", 2), ("[{0},{1}]", 2)])
def test_known_cells_are_not_planned(exports, tmp_path, capsys, form, known):
    keys = [*SMALL, "seed=1,2,3", f"store={tmp_path}", f"known={form.format(*exports)}"]
    assert main(["run", "--dry-run", *keys]) == 0
    assert f"3 cells, {known} known from exports, 0 done, {3 - known} to" in capsys.readouterr().out
    assert main(["status", *keys]) == 0
    assert re.search(rf"all +{known} +0 +0 +0 +{3 - known}", capsys.readouterr().out)


@pytest.mark.slow
def test_a_sweep_runs_the_rest_and_shows_all(exports, tmp_path, capsys):
    assert main(["run", *SMALL, "seed=1,3", f"store={tmp_path}", f"known={exports[0]}"]) == 0
    assert [result.cell.setup.seed for result in Store(tmp_path).results()] == [3]
    output = capsys.readouterr().out
    assert "over 2 seeds" in output
    assert f"--store {tmp_path} --results '{exports[0]}'" in output


def test_the_steps_after_a_sweep_work_when_all_its_cells_were_known(exports, tmp_path, capsys):
    store, export = tmp_path / "store", tmp_path / "results.csv"
    export.write_bytes(exports[0].read_bytes())
    sweep = ["run", *SMALL, "seed=1", f"store={store}", f"known={export}"]
    add = ["export", "--store", str(store), "--add", "--out"]
    assert main([*sweep, "--dry-run"]) == 0
    assert main([*add, str(export)]) != 0  # as for a misspelt store
    assert main(sweep) == 0
    assert main([*add, str(export)]) == 0
    assert "0 of them are new" in capsys.readouterr().out
    assert export.read_bytes() == exports[0].read_bytes()
    assert main([*add, str(tmp_path / "new.csv")]) != 0
    report = ["report", "--store", str(store), "--out", str(tmp_path / "report")]
    assert main(report) != 0
    assert main([*report, "--results", str(export)]) == 0


def test_winners_come_from_an_export(exports, tmp_path, capsys):
    keys = ["experiment=table1_winners", "data=demo", *SMALL, "seed=1,5", f"store={tmp_path}"]
    assert main(["run", "--dry-run", *keys]) != 0
    assert main(["run", "--dry-run", *keys, f"known={exports[0]}"]) == 0
    assert "2 cells, 1 known from exports" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "message"), [("", "empty name"), ("no.csv", "Cannot read no")])
def test_an_export_that_is_not_there_stops_the_sweep(tmp_path, capsys, name, message):
    assert main(["run", *SMALL, f"store={tmp_path}", f"known={name}"]) != 0
    assert message in capsys.readouterr().err


@pytest.fixture
def staged(tmp_path):
    """The arguments of a sweep that has a search of three settings and second stages."""
    (folder := tmp_path / "my conf/experiment").mkdir(parents=True)
    (folder / "search.yaml").write_text("shared: {pooling: [mean, max, min]}")
    for keep in (2, 3):
        text = f"shared: {{seed: [1, 2], winners: {{of: search, keep: {keep}}}}}"
        (folder / f"best{keep}.yaml").write_text(text)
    keys = ["encoder=borep", "data=demo", *SMALL[1:], f"store={tmp_path}/store"]
    return ["run", "-m", "--config-dir", str(folder.parent), *keys]


def test_the_command_for_a_missing_search_plans_it(staged, capsys):
    assert main([*staged, "experiment=best2", "dim=8"]) != 0
    _, *command = shlex.split(capsys.readouterr().err.partition("First run:")[2])
    assert "dim=8" in command
    assert main([*command, "--dry-run"]) == 0
    assert "3 cells" in capsys.readouterr().out


@pytest.mark.slow
def test_a_second_stage_at_another_width_is_not_taken_for_the_search(staged, capsys):
    assert main([*staged, "experiment=search", "dim=8", "seed=1"]) == 0
    assert main([*staged, "experiment=best2", "dim=16"]) == 0
    assert main([*staged, "experiment=best3", "dim=16", "--dry-run"]) == 0
    assert "6 cells, 4 done, 2 to run" in capsys.readouterr().out
