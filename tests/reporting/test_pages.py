"""What a report's page shows first, what it leaves out, and the row for guessing."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.browser import render
from tests.commands import ROOT
from tests.reporting.scores import GLOVE, rows_of, scored, table_of
from untrained.cli import main
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Trial
from untrained.paper.appendix import table4, table7
from untrained.paper.conditions import choose_scope
from untrained.paper.grids import DOWNSTREAM
from untrained.paper.published import published
from untrained.paper.study import Study
from untrained.paper.tables import table1
from untrained.reporting import markup, widths
from untrained.reporting.defined import defined_section
from untrained.reporting.overview import summary_section
from untrained.reporting.report import write_report
from untrained.reporting.section import ReportSection
from untrained.reporting.sheets import Sheet, Text, table_sheet
from untrained.results import records
from untrained.results.table import GUESS, main_scores, merged, read_export, write_export

EXCERPT = {"name": "file", "content": "0123456789", "dim": 300, "stands_for": "glove"}


def guessing(guess, results):
    return [replace(result, details={"guess": guess}) for result in results]


def paper_table(define, *groups):
    return define(Study(choose_scope(table_of(*groups), {})))


def lines_of(sheet):
    return [[text.value for text in line] for block in sheet.blocks for line in block]


@pytest.mark.parametrize(("own_tasks", "first"), [(1, "table1"), (2, "summary")])
def test_the_papers_tables_come_first_if_the_study_is_the_papers(
    own_tasks, first, monkeypatch, tmp_path
):
    monkeypatch.setattr(ReportSection, "pictures", {})  # drawing takes most of the time
    own = scored("boe", ["a", "b"][:own_tasks], 1, 1, data="file")
    write_export(table_of(scored("boe", ["CR", "MR", "TREC"], 1, 1), own), tmp_path / "r.csv")
    assert main(["report", "--results", str(tmp_path / "r.csv"), "--out", str(tmp_path)]) == 0
    assert re.search(r'<h2 id="(\w+)', (tmp_path / "index.html").read_text("utf-8"))[1] == first


def test_tasks_that_were_not_run_are_named_and_get_no_column():
    table = paper_table(table1, scored("boe", DOWNSTREAM[:8], 1, 1, vectors=EXCERPT))
    sheet = table_sheet(table)
    assert sheet.header[2:] == list(DOWNSTREAM[:8])
    assert "Not run, and left out: MRPC, STSB." in sheet.notes
    assert "Word vectors: GloVe (local file), which may be an excerpt." in sheet.notes
    assert "STSB" in ReportSection.of(table).numbers


def test_table_4_has_one_row_where_one_setting_wins_both_groups():
    runs = scored("esn", DOWNSTREAM, 1, 1)
    assert [name for name in rows_of(table4, runs) if "ESN" in name] == ["ESN (class., corr.)"]
    figures = paper_table(table4, runs).rows[-1].published
    assert figures["CR"] == published(4, "ESN (class.)")["CR"]
    assert figures["STSB"] == published(4, "ESN (corr.)")["STSB"]


def test_scoring_records_what_always_naming_the_commonest_class_gives():
    import torch

    from untrained.probes.features import Features
    from untrained.probes.protocol import Protocol
    from untrained.tasks.sources import DemoData, load_tasks

    (task,) = load_tasks("TREC", DemoData(rows=100))
    rows = Rows(task)
    places = np.arange(len(rows))
    features = Features(torch.eye(2)[places % 2], places, places)
    scores = Builtin().score(Trial(None, task, Protocol.named("converged"), 1), rows, features)
    commonest = np.bincount(task.splits["train"].targets).argmax()
    share = np.mean(task.splits["test"].targets == commonest)
    assert scores.details["guess"] == pytest.approx(100 * share)


def test_the_guess_survives_an_export_mlflow_and_an_older_copy_of_the_cell(tmp_path):
    (old,) = scored("boe", "CR", 1, 1, seeds=[1])
    (new,) = guessing(63.75, [old])
    write_export(table_of([new]), tmp_path / "r.csv")
    tags = records.run_tags(new.cell.setup, "") | records.result_tags(new)
    for table in (
        read_export(tmp_path / "r.csv"),
        table_of(records.results_in(tags, records.metrics(new))),
        merged({"old": table_of([old]), "new": table_of([new])}),
    ):
        assert table[GUESS].tolist() == [63.75]


def test_tables_end_with_guessing_where_any_result_knows_it(tmp_path):
    known = [guessing(10 * n, scored("borep", task, 1, 1)) for n, task in enumerate(DOWNSTREAM)]
    assert lines_of(table_sheet(paper_table(table7, *known)))[-1][-2:] == ["90.0", "45.0"]
    old = scored("boe", ["MR", "CR"], 1, 1)
    assert lines_of(summary_section(table_of(old)).sheets[0])[-1][0] == "boe"
    results = table_of(old, known[1])
    last = lines_of(summary_section(results).sheets[0])[-1]
    assert (last[0], last[-2:]) == ("Guessing", ["–", "10.0"])
    for text, name in (("average: true", "Guessing"), ("guessing: false", "borep")):
        (tmp_path / "own.yaml").write_text(text)
        assert lines_of(defined_section(tmp_path / "own.yaml", results).sheets[0])[-1][0] == name


@pytest.mark.slow
def test_the_committed_guesses_are_those_of_the_tasks(real_data):
    from untrained.probes.protocol import Protocol
    from untrained.tasks.sources import SentEvalData, load_tasks

    tasks = load_tasks("downstream", SentEvalData(root=str(real_data / "senteval")))
    true = {t.fingerprint: kind_of(t, Protocol.named("paper")).guess().main[1] for t in tasks}
    for export in ("reports/results.csv", "reports/hub/results.csv"):
        scores = main_scores(read_export(ROOT / export)).query("data == 'senteval'")
        np.testing.assert_allclose(scores[GUESS], scores["data_id"].map(true), atol=1e-4)


def test_summary_rows_with_few_tasks_stand_apart_under_plain_labels():
    runs = [scored("borep", "CR", 1, 1, dim=dim, vectors=EXCERPT) for dim in range(1, 6)]
    for drawn in ({"init": "he"}, {"init": "normal", "normal_std": 0.1}):
        runs += [scored("boe", ["CR", "MR"], 1, 1, vectors={"name": "random", "dim": 9, **drawn})]
    few, rest = summary_section(table_of(*runs)).sheets
    assert few.header == ["encoder", "dim", "CR"]
    assert few.caption.endswith("vectors GloVe (local file).")
    assert [line[-3] for line in lines_of(rest)] == ["random he", "random normal"]


def test_a_corpus_is_named_once_and_not_in_each_heading():
    runs = scored("boe", [f"ud/{task}" for task in "abcdef"], 1, 1, data="probing", vectors=GLOVE)
    (sheet,) = summary_section(table_of(runs)).sheets
    assert sheet.header[1:] == list("abcdef") and sheet.caption.startswith("The tasks of ud.")


def wide_sheet(labels, numbers, label="some label", heading="task"):
    line = [Text(label)] * labels + [Text("100.0", "±10.0", "†‡", bold=True)] * numbers
    header = [f"{heading}{n}" for n in range(len(line))]
    return Sheet("wide", "Wide", "", header, labels, [[line]])


def test_a_wide_sheet_is_split_with_its_labels_and_loses_no_column():
    sheet = wide_sheet(2, 30)
    parts = list(widths.parts(sheet))
    assert len(parts) > 1 and all(part.header[:2] == sheet.header[:2] for part in parts)
    assert [name for part in parts for name in part.header[2:]] == sheet.header[2:]
    assert "task31" in markup.as_markdown(sheet).splitlines()[2]


MEASURE = """<script>
document.querySelectorAll("details").forEach(one => one.open = true);
const boxes = [document.documentElement, ...document.querySelectorAll(".scroll")];
document.title = JSON.stringify(boxes.map(one => one.scrollWidth - one.clientWidth));
</script>"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_no_column_is_cut_off_at_a_laptops_width(tmp_path):
    sheets = [wide_sheet(2, 30), wide_sheet(30, 2), wide_sheet(3, 12, "x" * 200, "y" * 60)]
    hard = [ReportSection("wide", "Wide", sheets)]
    pages = [write_report(tmp_path, table_of(scored("boe", "CR", 1, 1)), hard)]
    pages += [ROOT / "reports/index.html", ROOT / "reports/hub/index.html"]
    together = tmp_path / "all.html"
    together.write_text("".join(page.read_text("utf-8") for page in pages) + MEASURE, "utf-8")
    page = render(together.as_uri(), tmp_path / "profile", width=1280)
    hidden = json.loads(re.search(r"<title>(.*?)</title>", page)[1])
    assert len(hidden) > 20 and not any(hidden)
