"""The results table and its CSV form."""

import csv
import json
from dataclasses import replace

import pandas as pd
import pytest

from tests.reporting.scores import scored, table_of
from untrained.cli import main
from untrained.errors import InputError, UntrainedWarning
from untrained.evaluation.budget import Budget
from untrained.probes.protocol import Protocol
from untrained.results.predictions import write_predictions
from untrained.results.store import Store
from untrained.results.table import (
    COLUMNS,
    as_csv,
    main_scores,
    read_export,
    read_exports,
    write_export,
)

RUNS = [
    scored("boe", "CR", 70, [78, 78, 78, 78, 79]),
    scored("borep", '=a;b, "c"\t中', 70, -3, data="file"),
    scored("precomputed", "CR", None, 80, vectors={}, model="a; b"),
]


def test_a_result_names_its_main_metric_and_a_measure_of_the_data_has_none():
    def result(encoder, task, *names):
        metrics = [{"name": name, "dev": None, "test": 1.0} for name in names]
        return [replace(scored(encoder, task, 1, 1)[0], metrics=metrics)]

    table = table_of(
        result("boe", "search", "ndcg_at_10", "accuracy"),
        result("boe", "leaks"),
        result("none", "CR", "padded"),
    )
    assert sorted(table["metric"]) == ["accuracy", "ndcg_at_10", "padded"]
    assert main_scores(table)["metric"].tolist() == ["ndcg_at_10"]


def test_seconds_and_the_training_sample_reach_the_export(tmp_path):
    (result,) = scored("boe", "CR", 1, 1, seeds=[1])
    setup = replace(result.cell.setup, protocol={"name": "paper(shots=8)", "shots": 8})
    seconds = {"encoding": 1.5, "scoring": 0.25}
    result = replace(result, cell=replace(result.cell, setup=setup), seconds=seconds)
    write_export(table_of([result]), tmp_path / "r.csv")
    names = ["train_size", "shots", "seconds_encoding", "seconds_scoring"]
    assert read_export(tmp_path / "r.csv")[names].to_numpy().tolist() == [["", "8", 1.5, 0.25]]


@pytest.mark.parametrize(("separator", "encoding"), [(";", "utf-8-sig"), ("\t", "utf-16")])
def test_an_export_survives_a_spreadsheet(tmp_path, separator, encoding):
    table, path = table_of(*RUNS), tmp_path / "saved.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        rows = [["My results"], [], *csv.reader(as_csv(table).splitlines()), [""] * len(COLUMNS)]
        csv.writer(file, delimiter=separator).writerows(rows)
    pd.testing.assert_frame_equal(read_export(path), table)


def test_an_export_with_capitalised_headings_opens(tmp_path):
    table = table_of(*RUNS)
    (tmp_path / "saved.csv").write_text("Mine\n" + as_csv(table.rename(columns=str.title)))
    pd.testing.assert_frame_equal(read_export(tmp_path / "saved.csv"), table)


def test_an_export_with_decimal_commas_opens(tmp_path):
    table = table_of(scored("boe", "CR", 70.125, -78.5, coverage=0.997))
    table.to_csv(tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    pd.testing.assert_frame_equal(read_export(tmp_path / "saved.csv"), table)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace(",78.0,", ',"7,8.0",'), r"line \d+: test is '7,8.0', no number"),
        (lambda text: text.replace(",79.0,", ",79123,"), r"line \d+: a score is beyond 100"),
        (lambda text: text.replace('""max_tokens""', "max", 1), "line 2: settings .* no JSON"),
        (lambda text: text[:-20], r"line 16 has \d+ fields, not 31"),
        (lambda text: f"{text}Total{',' * 30}30", "line 17: the row that starts with 'Total'"),
        (lambda text: text.splitlines()[0], "holds no results"),
        (lambda text: "task,score\nCR,1\n", "lacks the columns cell_id"),
    ],
)
def test_a_damaged_export_is_refused(tmp_path, damage, message):
    (tmp_path / "r.csv").write_text(damage(as_csv(table_of(*RUNS))), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_export(tmp_path / "r.csv")


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}])
def test_whole_numbers_may_be_written_as_fractions(tmp_path, form):
    table = table_of(scored("boe", "CR", 70, 78)).assign(shots="8")
    numbers = dict.fromkeys(["dim", "seed", "main", "shots", "computation", "format"], float)
    table.astype(numbers).to_csv(tmp_path / "saved.csv", index=False, **form)
    pd.testing.assert_frame_equal(read_export(tmp_path / "saved.csv"), table)


@pytest.mark.parametrize(
    ("name", "changes", "rest"),
    [
        ("paper", {}, {}),
        ("paper", {"dropout": 0.1, "optim": "sgd,lr=0.1, momentum=0.9"}, {"tf32": True}),
        ("prototyping", {"nhid": 50, "usepytorch": False}, {"train_size": 100}),
        ("converged", {"standardise": True}, {"shots": 8, "tf32": True}),
    ],
)
def test_a_protocols_settings_are_exported_and_found_in_format_3(tmp_path, name, changes, rest):
    budget = Budget(rest.get("train_size"), rest.get("shots"))
    identity = budget.added_to(Protocol.named(name, **changes).identity)
    identity["name"] += " with TF32" * ("tf32" in rest)
    (result,) = scored("boe", "CR", 1, 1, seeds=[1])
    cell = replace(result.cell, setup=replace(result.cell.setup, protocol=identity))
    table = table_of([replace(result, cell=cell)])
    assert json.loads(table["protocol_settings"][0]) == {"name": name, **changes, **rest}
    write_export(in_format_3(table), tmp_path / "old.csv")
    pd.testing.assert_frame_equal(read_export(tmp_path / "old.csv"), table)


def in_format_3(table):
    return table.drop(columns=["name", "protocol_settings"]).assign(format=3)


def test_a_note_headed_name_in_format_3_stays_a_note(tmp_path):
    (result,) = scored("boe", "CR", 1, 1, seeds=[1])
    write_export(in_format_3(table_of([result])).assign(name="a note"), out := tmp_path / "r.csv")
    Store(tmp_path).write(result)
    for _ in range(2):
        assert read_export(out)["name"].tolist() == [""]
        assert main(["export", "--store", str(tmp_path), "--out", str(out), "--add"]) == 0
        assert out.read_text().endswith(",a note\n")


def test_an_audits_predictions_are_told_from_an_export(tmp_path):
    write_predictions(tmp_path / "results.jsonl.bz2", [])
    with pytest.raises(InputError, match="only `untrained audit` reads"):
        read_export(tmp_path / "results.jsonl.bz2")


def test_exports_that_were_joined_with_cat_open(tmp_path):
    (tmp_path / "r.csv").write_text("".join(as_csv(table_of(runs)) for runs in RUNS), "utf-8")
    pd.testing.assert_frame_equal(read_export(tmp_path / "r.csv"), table_of(*RUNS))


def test_a_cell_in_two_sources_counts_once_and_a_conflict_is_named(tmp_path):
    write_export(table_of(scored("boe", "CR", 1, 1)), tmp_path / "a.csv")
    write_export(table_of(scored("boe", ["CR", "MR"], 1, 2)), tmp_path / "b.csv")
    both = r"(?s)5 of the cells .* test 1.0 in \S+a.csv; dev 1.0, test 2.0 in \S+b.csv"
    with pytest.warns(UntrainedWarning, match=both):
        table = read_exports([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert table.groupby("task")["test"].sum().to_dict() == {"CR": 5, "MR": 10}
    with pytest.warns(UntrainedWarning, match="test 3.0 in the store"):
        table = read_exports([tmp_path / "a.csv"], table_of(scored("boe", "CR", 1, 3, seeds=[10])))
    assert table["test"].tolist() == [3, 1, 1, 1, 1]
    assert read_exports([]).empty


@pytest.mark.filterwarnings("ignore:5 of the cells")
@pytest.mark.parametrize(
    ("stored", "options", "code", "expected"),
    [
        (1, [], 0, {"CR": 1, "MR": 1, "TREC": 1}),
        (2, [], 1, {"CR": 1, "MR": 1}),
        (2, ["--prefer", "file"], 0, {"CR": 1, "MR": 1, "TREC": 2}),
        (2, ["--prefer", "store"], 0, {"CR": 2, "MR": 1, "TREC": 2}),
    ],
)
def test_adding_to_an_export_loses_no_score_unasked(tmp_path, stored, options, code, expected):
    write_export(table_of(scored("boe", ["CR", "MR"], 1, 1)), out := tmp_path / "r.csv")
    for result in scored("boe", ["CR", "TREC"], 1, stored):
        Store(tmp_path).write(result)
    exit_code = main(["export", "--store", str(tmp_path), "--out", str(out), "--add", *options])
    assert bool(exit_code) == bool(code)
    assert read_export(out).groupby("task")["test"].mean().to_dict() == expected


@pytest.mark.parametrize("options", [[], ["--prefer", "file"]])
def test_adding_to_a_file_that_disagrees_with_itself_leaves_it_alone(tmp_path, capsys, options):
    joined = "".join(as_csv(table_of(scored("boe", "CR", 1, test))) for test in (1, 2))
    (out := tmp_path / "r.csv").write_text(joined)
    Store(tmp_path).write(scored("boe", "MR", 1, 1)[0])
    assert main(["export", "--store", str(tmp_path), "--out", str(out), "--add", *options])
    assert "5 of the cells appear again" in capsys.readouterr().err
    assert out.read_text() == joined


@pytest.mark.filterwarnings("ignore:The store lacks")
def test_replacing_an_export_keeps_a_copy_only_if_it_has_other_cells(tmp_path):
    write_export(table_of(scored("boe", ["CR", "MR"], 1, 1)), out := tmp_path / "r.csv")
    earlier = out.read_bytes()
    for tasks in ("CR", "TREC"):
        for result in scored("boe", tasks, 1, 1):
            Store(tmp_path).write(result)
        assert main(["export", "--store", str(tmp_path), "--out", str(out)]) == 0
    assert set(read_export(out)["task"]) == {"CR", "TREC"}
    assert [copy.read_bytes() for copy in tmp_path.glob("r-*.csv")] == [earlier]


@pytest.mark.filterwarnings("ignore:.*is kept as")
@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        (lambda table: as_csv(table.assign(test=2.0)), True),
        (lambda table: as_csv(table.assign(dev=2.0)), True),
        (lambda table: as_csv(table) + as_csv(table.assign(test=2.0)), True),
        (lambda table: as_csv(table.assign(format=99)), True),
        (lambda table: as_csv(table)[:-20], True),
        (lambda table: as_csv(table.assign(seconds_scoring=9.0)), False),
        (lambda table: "", False),  # as `mktemp` leaves it
    ],
)
def test_a_file_that_may_hold_other_scores_is_kept_too(tmp_path, change, is_kept):
    results = scored("boe", "CR", 1, 1, seeds=[1])
    Store(tmp_path).write(results[0])
    (out := tmp_path / "r.csv").write_text(earlier := change(table_of(results)))
    assert main(["export", "--store", str(tmp_path), "--out", str(out)]) == 0
    assert read_export(out)["test"].tolist() == [1]
    assert [copy.read_text() for copy in tmp_path.glob("r-*.csv")] == [earlier] * is_kept
