"""`name=` labels a model's results everywhere, and changes no id and no number."""

from dataclasses import replace

import pytest

from tests.reporting.scores import scored, table_of
from untrained.cli import main
from untrained.errors import UntrainedWarning
from untrained.results.names import give_names, model_id, stored_names, with_names
from untrained.results.run_labels import renamed, run_names, winning_cells
from untrained.results.store import Store
from untrained.results.summary import summarise
from untrained.results.table import merged, read_export, write_export
from untrained.results.tracking import Tracker


def named(*groups, name="Ours"):
    return with_names(table_of(*groups), {model_id(own[0].cell.setup): name for own in groups})


def titles(table, **options):
    (summary,) = summarise(table, **options)
    return [row.title for row in summary.rows]


def test_a_sweep_names_and_renames_its_model_and_computes_nothing_again(tmp_path, capsys):
    store, export = Store(tmp_path), tmp_path / "r.csv"
    sweep = ["run", f"store={tmp_path}", "encoder=boe", "data.rows=100", "protocol=converged"]

    def names_after(*keys):
        assert main([*sweep, *keys]) == 0
        assert main(["export", "--store", str(tmp_path), "--out", str(export), "--add"]) == 0
        in_mlflow = Tracker(store).table()
        assert set(in_mlflow["name"]) == set(read_export(export)["name"])
        return set(in_mlflow["name"]), {run.info.run_name for run in Tracker(store).runs()}

    assert names_after("tasks=CR")[0] == {""}
    (first,) = store.results()
    assert main([*sweep, "tasks=CR", "name=Unused", "--dry-run"]) == 0
    assert not stored_names(store)
    names, (run_name,) = names_after("tasks=CR", "name=2 é, (v=1)")
    assert names == {"2 é, (v=1)"} and run_name.startswith("2 é, (v=1) ")
    assert "2 é, (v=1)" in capsys.readouterr().out
    assert names_after("tasks=MR")[0] == {"2 é, (v=1)"}  # a later task has it too
    assert names_after("tasks=MR", "name=")[0] == {""}
    assert store.read(first.cell.id).finished == first.finished


def test_a_report_has_the_stores_name_for_a_model_that_only_an_export_holds(tmp_path):
    results = scored("ngrams", "reviews", 1, 1, vectors={}, data="file")
    write_export(named(results, name="Earlier"), export := tmp_path / "r.csv")
    (store := Store(tmp_path)).create()
    give_names(store, {model_id(results[0].cell.setup): "Ours"})
    (table := tmp_path / "mine.yaml").write_text("where: {name: Ours}")
    options = ["--store", tmp_path, "--results", export, "--table", table, "--out", tmp_path / "r"]
    assert main(["report", *map(str, options)]) == 0
    for name in ("summary.md", "mine.md"):
        assert "| Ours " in (tmp_path / "r" / name).read_text()


def test_training_runs_that_share_a_name_stay_apart_and_are_not_tuned():
    folders = [scored("hub", "CR", n, n, vectors={}, model=f"/runs/seed{n}/final") for n in (1, 2)]
    assert titles(named(*folders), most_rows=0) == ["Ours (seed1/final)", "Ours (seed2/final)"]
    own = [scored("custom", "CR", n, n, vectors={}, model="m.A", args={"run": n}) for n in (1, 2)]
    assert titles(named(*own), most_rows=0) == ["Ours run=1", "Ours run=2"]
    assert winning_cells(named(*folders, *own)) == set()


def test_the_settings_of_a_named_grid_are_still_tuned():
    grid = [scored("esn", "CR", dev, 1, sparsity=dev / 10) for dev in (1, 3, 2)]
    assert titles(named(*grid), most_rows=0) == ["Ours best of 3"]
    assert winning_cells(named(*grid)) == {result.cell.id for result in grid[1]}


def test_in_several_exports_a_model_has_the_first_name_on_all_tasks():
    sources = {
        "unnamed": table_of(scored("boe", "CR", 1, 1), scored("borep", "CR", 1, 1)),
        "first": named(scored("boe", "MR", 1, 1), name="A"),
        "second": named(scored("boe", "TREC", 1, 1), name="B"),
    }
    names = merged(sources).groupby("encoder")["name"].agg(set).to_dict()
    assert names == {"boe": {"A"}, "borep": {""}}


def test_a_damaged_name_loses_nothing_else(tmp_path):
    give_names(store := Store(tmp_path), {"a": "A", "b": "B"})
    (tmp_path / "names" / "a.json").write_text("{")
    with pytest.warns(UntrainedWarning, match="a.json is damaged"):
        assert stored_names(store) == {"b": "B"}


def test_a_runs_name_starts_with_what_tells_it_from_the_others():
    def names(*groups, given=()):
        setups = [result.cell.setup for own in groups for result in own]
        found = run_names(setups, dict(zip(map(model_id, setups), given, strict=False)))
        return [found[setup.id].removesuffix(f" #{setup.id[:6]}") for setup in setups]

    dense, sparse = (scored("esn", "CR", 1, 1, seeds=[1], sparsity=s) for s in (0, 0.5))
    boe = scored("boe", "CR", 1, 1, seeds=[1, 2], pooling="max")
    assert names(dense, sparse)[1].startswith("sparsity=0.5 · esn 4096 ")
    assert names(boe) == ["seed 1 · boe 300 max", "seed 2 · boe 300 max"]
    starts = [name.partition(" · ")[0] for name in names(dense, sparse, boe, given=["Dense"])]
    assert starts == ["Dense", "esn", "boe seed 1", "boe seed 2"]
    other = [replace(one, cell=replace(one.cell, task="MR")) for one in dense]
    assert len(set(names(dense, other))) == 1


def test_a_run_keeps_its_number_and_a_name_that_a_person_typed():
    assert renamed("boe #abcdef (2)", "new #abcdef", "abcdef01") == "new #abcdef (2)"
    assert renamed("my best run", "new #abcdef", "abcdef01") == "my best run"
