"""Tables and curves that a user defines in YAML."""

from dataclasses import replace

import pandas as pd
import pytest

from tests.commands import ROOT
from tests.reporting.scores import scored, table_of
from untrained.cli import main
from untrained.errors import InputError, UntrainedWarning
from untrained.reporting.defined import defined_section
from untrained.results.table import read_export, write_export

HUB = {"name": "hub", "model": "owner/mini", "dim": 384}
OWN = {"vectors": {}, "dim": 0, "model": "my.Squares", "data": "file"}
RUNS = [
    scored("borep", "CR", dev=2, test=[70, 72], seeds=[1, 2], pooling="max"),
    scored("borep", "CR", dev=1, test=99, seeds=[1, 2], pooling="mean"),
    scored("borep", "reviews", dev=1, test=60, pooling="max", data="file"),
    scored("borep", "reviews", dev=5, test=61, pooling="mean", data="file"),
    scored("boe", "CR", dev=1, test=50),
    scored("custom", "reviews", dev=1, test=40, args={"power": 2}, **OWN),
    scored("custom", "reviews", dev=2, test=30, args={"power": 3}, **OWN),
]


@pytest.fixture
def means(tmp_path):
    def of(text, *groups):
        (path := tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
        (table,) = defined_section(path, table_of(*groups)).tables
        return {row.title: [entry.mean for entry in row.entries.values()] for row in table.rows}

    return of


def test_named_rows_choose_their_open_settings_on_dev(means):
    text = """
tasks: {CR: Opinions, reviews: Ours}
where: {init: heuristic}
rows:
  Projection: {encoder: borep}
  Mean only: {encoder: borep, pooling: mean}
  Bag: {encoder: boe}
  Mine: {encoder._target_: my.Squares}
  Squared: {encoder: custom, encoder.args.power: 2.0}
average: true
"""
    assert means(text, *RUNS) == {
        "Projection": [71, 61, 66],
        "Mean only": [99, 61, 80],
        "Bag": [50, None, None],
        "Mine": [None, 30, None],
        "Squared": [None, 40, None],
    }


@pytest.mark.parametrize("average", [False, True])
def test_an_average_over_mtebs_tasks_does_not_pass_for_its_mean(tmp_path, average):
    runs = [scored("boe", f"mteb/{name}", 50, 50) for name in ("One/de", "One/en", "Two")]
    (path := tmp_path / "mine.yaml").write_text(f"average: {average}")
    (table,) = defined_section(path, table_of(*runs)).tables
    assert any("3 tasks alone" in note for note in table.footnotes) == average


def test_without_named_rows_each_model_has_one(means):
    assert means("tasks: reviews", *RUNS) == {"borep": [61], "Squares": [30]}
    assert means("{tasks: CR, rows: pooling, where: {encoder: borep}}", *RUNS) == {
        "borep max": [71],
        "borep mean": [99],
    }


def test_a_task_without_dev_scores_takes_the_setting_of_other_tasks(means):
    runs = [
        scored("borep", "STS12", None, test, pooling=pooling)
        for pooling, test in (("max", 10), ("mean", 20))
    ]
    with pytest.raises(InputError, match="none has dev scores on STS12"):
        means("tasks: STS12", *runs)
    assert means("{tasks: STS12, best_on: CR, where: {encoder: borep}}", *runs, *RUNS) == {
        "borep": [10]
    }
    assert means("{tasks: STS12, where: {pooling: mean}}", *runs) == {"borep": [20]}


def test_another_metric_is_shown_for_the_setting_that_the_main_one_chose(means):
    def with_f1(runs, f1):
        metric = {"name": "f1", "dev": None, "test": f1}
        return [replace(result, metrics=[*result.metrics, metric]) for result in runs]

    assert means("metric: f1", with_f1(RUNS[0], 5), with_f1(RUNS[1], 9)) == {"borep": [5]}
    with pytest.warns(UntrainedWarning, match="on reviews have no f1"):
        assert means("metric: f1", with_f1(RUNS[0], 5), RUNS[2]) == {"borep": [5, None]}


@pytest.mark.parametrize(("metric", "bold", "word"), [("accuracy", 2, "high"), ("mse", 1, "low")])
def test_bold_marks_the_best_score_that_leaks_no_label(tmp_path, metric, bold, word):
    def runs(score, **settings):
        error = {"name": "mse", "dev": None, "test": score}
        results = scored("randlstm", "CR", 1, score, **settings)
        return [replace(result, metrics=[*result.metrics, error]) for result in results]

    leaky = runs(3, pool_padding="sorted"), runs(0, dim=8, pool_padding="sorted")
    (path := tmp_path / "mine.yaml").write_text(f"metric: {metric}")
    section = defined_section(path, table_of(runs(1, dim=8), runs(2), *leaky))
    (table,), (sheet,) = section.tables, section.sheets
    assert [row.entries["CR"].mean for row in table.rows if table.is_best(row, "CR")] == [bold]
    assert sheet.notes[0] == f"Bold: the {word}est score in its column."
    assert "can leak labels" in sheet.notes[1]


@pytest.mark.parametrize(
    ("x", "low", "high", "labels"),
    [
        ("dim", {"dim": 64}, {"dim": 1024}, ["64", "1024"]),
        ("train_size", {"protocol": "paper(train_size=50)"}, {}, ["50", "all rows"]),
        ("shots", {"protocol": "paper(shots=8)"}, {"protocol": "paper(shots=16)"}, ["8", "16"]),
        ("protocol.nhid", {}, {"protocol": "paper(nhid=50)"}, ["0", "50"]),
        ("encoder.relu", {"relu": False}, {"relu": True}, ["false", "true"]),
        ("vectors", {}, {"vectors": HUB}, ["glove", "hub"]),
        (
            "vectors.dim",
            {"vectors": HUB},
            {"vectors": {**HUB, "dim": 999}, "dim": 9},
            ["384", "999"],
        ),
        ("seed", {"seeds": [9]}, {"seeds": [10]}, ["9", "10"]),
    ],
)
def test_a_curve_goes_over_any_key(means, x, low, high, labels):
    runs = [scored("borep", "CR", 1, 2, **high), scored("borep", "CR", 1, 1, **low)]
    for rows in ("", "rows: {borep: {}}"):
        points = list(means(f"x: {x}\n{rows}", *runs).items())
        assert points == [(f"borep {labels[0]}", [1]), (f"borep {labels[1]}", [2])]


@pytest.mark.parametrize(
    ("other", "key"),
    [
        ({"vectors": HUB}, "vectors = glove, hub"),
        ({"protocol": "paper(kfold=2)"}, "protocol.kfold = 10, 2"),
        ({"dim": 8}, "dim = 4096, 8"),
        ({"pool_padding": "sorted"}, "encoder.pool_padding = null, sorted"),
    ],
)
def test_a_row_never_mixes_conditions_or_models(means, other, key):
    task = "CR" if "protocol" in other else "MR"  # each task may have a protocol of its own
    runs = [scored("borep", "CR", 1, 1), scored("borep", task, 1, 2, **other)]
    with pytest.raises(InputError, match=f"the row 'A' has results with {key}"):
        means("rows: {A: {encoder: borep}}", *runs)
    assert len(means("bold: false", *runs)) == 2


def test_a_row_that_nothing_fits_is_empty_and_says_why(means):
    with pytest.warns(UntrainedWarning, match="'Bag' has dim=4096. They have: 300"):
        rows = means(
            "{tasks: CR, rows: {Bag: {encoder: boe, dim: 4096}, B: {encoder: borep}}}", *RUNS
        )
    assert rows == {"Bag": [None], "B": [71]}


def test_a_list_as_on_the_command_line_gets_a_hint(means):
    with pytest.warns(UntrainedWarning, match=r"Write a list as \[8,4096\]"):
        means("rows:\n  A:\n    dim: 8,4096\n  B: {encoder: boe}", *RUNS)


def test_a_row_may_give_the_settings_of_an_encoder_that_has_not_been_run(means):
    text = "{tasks: CR, rows: {M: {encoder: hub, encoder.weights: trained}, B: {encoder: borep}}}"
    with pytest.warns(UntrainedWarning, match="'M' has encoder=hub"):
        assert means(text, *RUNS) == {"M": [None], "B": [71]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "should hold `key: value` lines"),
        ("rows: [", "not valid YAML"),
        ("title: !!python/name:os.system", "not valid YAML"),
        ("row: encoder", "Did you mean 'rows'"),
        ("x: dims", "Did you mean 'dim'"),
        ("tasks: review", "Did you mean 'reviews'"),
        ("tasks: MR", "no result fits"),
        ("tasks: {CR: a, reviews: a}", "same heading"),
        ("metric: f2", "Unknown metric"),
        ("rows: {A: borep}", "write the row 'A' as in"),
        ("rows:\n  - A: {encoder: boe}", "with no dash"),
        ("rows:\n  A: {}\n  A: {}", "line 3 repeats 'A'"),
        ("where: borep", "where='borep' is not valid"),
    ],
)
def test_a_faulty_definition_is_named(means, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        means(text, *RUNS)


def test_the_examples_give_the_numbers_of_table_1():
    results = read_export(ROOT / "reports/results.csv")
    table, curve = (
        defined_section(ROOT / f"examples/tables/{name}.yaml", results).numbers
        for name in ("encoders", "widths")
    )
    paper = pd.read_csv(ROOT / "reports/table1.csv")
    assert table["Entailment"].round(4).tolist() == paper["SICK-E"][:4].tolist()
    assert curve["group"].nunique() == 4


@pytest.mark.parametrize("name", ["reviews.csv", "reviews.tex", "reviews.pdf"])
def test_a_table_never_overwrites_a_file_of_the_users(tmp_path, capsys, name):
    write_export(table_of(*RUNS), export := tmp_path / "results.csv")
    (tmp_path / name).write_text(data := "text,label\nfine,1\n")
    (table := tmp_path / "reviews.yaml").write_text("tasks: reviews")
    assert main(["report", f"--results={export}", f"--table={table}", f"--out={tmp_path}"]) != 0
    assert "would overwrite" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == data


@pytest.mark.slow
def test_what_the_papers_tables_leave_out_is_not_printed_beside_a_users_table(tmp_path, capsys):
    runs = [RUNS[4], scored("boe", "CR", dev=1, test=50, vectors=HUB)]
    write_export(table_of(*runs), export := tmp_path / "results.csv")
    (table := tmp_path / "mine.yaml").write_text("tasks: CR")
    for options, is_printed in [([], True), ([f"--table={table}"], False)]:
        assert main(["report", f"--results={export}", f"--out={tmp_path}/out", *options]) == 0
        assert ("--vectors" in capsys.readouterr().out) == is_printed
        assert "--vectors" in (tmp_path / "out/paper.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_report_reads_every_export_that_is_named(tmp_path, capsys):
    command = ["report", f"--out={tmp_path}/report"]
    for index in (2, 3):
        write_export(table_of(RUNS[index]), tmp_path / f"{index}.csv")
        command.append(f"--results={tmp_path}/{index}.csv")
    assert main(command) == 0
    assert capsys.readouterr().out.startswith("10 results")


@pytest.mark.slow
def test_a_report_leads_with_the_users_table_and_writes_it_in_every_form(tmp_path):
    write_export(table_of(*RUNS[2:4], *RUNS[5:]), tmp_path / "results.csv")
    for name, text in {"mine": "title: <Ours>", "curve": "x: pooling", "results": "x: dim"}.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    report = ["report", "--results", f"{tmp_path}/results.csv", "--out", str(tmp_path), "--table"]
    assert main([*report, f"{tmp_path}/results.yaml"]) != 0  # it would overwrite the export
    assert main([*report, f"{tmp_path}/mine.yaml", f"{tmp_path}/mine.yaml"]) != 0
    assert main([*report, f"{tmp_path}/mine.yaml"]) == 0  # a report's own files are replaced
    assert main([*report, f"{tmp_path}/mine.yaml", f"{tmp_path}/curve.yaml"]) == 0
    kinds = ("md", "tex", "csv", "png", "svg", "pdf")
    assert all((tmp_path / f"{n}.{k}").stat().st_size for n in ("mine", "curve") for k in kinds)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert (
        page.index("20 results, from 2 encoders") < page.index("&lt;Ours") < page.index("Summary")
    )
    assert 'id="table1"' not in page
    assert (tmp_path / "table1.md").exists()
    assert "| power=3 | reviews |" in (tmp_path / "settings.md").read_text(encoding="utf-8")
