"""The files of a report, and the exports that it reads."""

import csv
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.commands import ROOT
from tests.reporting.scores import scored, table_of
from untrained.cli import main
from untrained.paper.conditions import choose_scope
from untrained.paper.study import Study
from untrained.paper.tables import table1
from untrained.reporting import markup, sheets
from untrained.results.store import Store
from untrained.results.table import write_export

NAME = r"=<b>$x$ \input{a} 5% _é_ 中|[y]"
RUNS = [
    scored("boe", "CR", 70, [78, 78, 78, 78, 79]),
    scored("borep", "CR", 70, 79.5),
    scored("borep", NAME, 70, -3, data="file"),
    scored("precomputed", "CR", 70, 80, vectors={}, model=NAME),
    scored("precomputed", "CR", 90, 81, vectors={}, model="other"),
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A report from an export, made in a new process so that its imports can be seen."""
    folder = tmp_path_factory.mktemp("report")
    write_export(table_of(*RUNS), folder / "results.csv")
    script = (
        "import sys; from untrained.cli import main; code = main();"
        "sys.exit(code or ' '.join({'torch', 'numba', 'mlflow'} & set(sys.modules)) or 0)"
    )
    arguments = ["report", "--results", folder / "results.csv", "--out", folder, "--note", NAME]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith(f"{folder / 'index.html'}\n")
    return folder


def test_a_table_shows_scores_marks_quotes_and_what_to_run(report):
    text = (report / "table1.md").read_text(encoding="utf-8")
    assert "| BOE | 300 | 78.2 ± 0.4‡ |\n" in text
    assert "| BOREP | 4096 | **79.5** ± 0.0‡ |" in text
    assert "| ST-LN | 4800 | 83.1§ |" in text
    assert text.endswith("    untrained run -m experiment=table1\n")
    numbers = pd.read_csv(report / "table1.csv", index_col="row")
    assert numbers.loc["BOE", ["CR", "CR std", "MR marks"]].tolist() == [78.2, 0.4, "Missing"]


def test_names_stay_text(report):
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page
    escaped = r"=&lt;b&gt;\$x\$ \\input{a} 5% \_é\_ 中\|\[y\]"
    assert (report / "summary.md").read_text(encoding="utf-8").count(escaped) == 3
    with (report / "summary.csv").open(encoding="utf-8") as file:
        assert {row["task"] for row in csv.DictReader(file)} == {"CR", f"'{NAME}"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["booktabs,graphicx", "booktabs"])
def test_the_latex_compiles(report, tmp_path, packages):
    document = (report / "tables.tex").read_text().replace("booktabs,graphicx", packages)
    (tmp_path / "all.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", tmp_path / "all.tex"]
    done = subprocess.run(command, cwd=report, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]


@pytest.mark.slow
def test_a_store_gives_the_same_bytes_as_its_export_and_strict_fails(report, tmp_path, capsys):
    for result in (result for group in RUNS for result in group):
        Store(tmp_path / "store").write(result)
    out = tmp_path / "out"
    arguments = ["--store", str(tmp_path / "store"), "--out", str(out), "--note", NAME, "--strict"]
    assert main(["report", *arguments]) == 1
    assert "Table 1: 38 missing and 2 with fewer seeds or settings" in capsys.readouterr().err
    assert {"table8.tex", "figure1.pdf", "summary.png"} < {file.name for file in out.iterdir()}
    assert [f.name for f in out.iterdir() if f.read_bytes() != (report / f.name).read_bytes()] == []


def test_demo_tables_say_synthetic_quote_nothing_and_repeat_the_condition():
    vectors, protocol = (
        {"name": "demo", "content": "d", "dim": 32},
        "paper(kfold=2, optim=sgd,lr=1)",
    )
    runs = scored("borep", "CR", 1, 1, data="demo", dim=64, vectors=vectors, protocol=protocol)
    table = table1(Study(choose_scope(table_of(runs), {})))
    sheet = sheets.table_sheet(table)
    for text in (markup.as_markdown(sheet), markup.as_latex(sheet)):
        assert all(part in text for part in ("SYNTHETIC", "demo/CR", "; the paper has 4,096)"))
        assert "83.4" not in text
    assert "experiment=table1 dim=64 data=demo protocol.kfold=2 " in table.commands[0]


def test_results_on_other_tasks_do_not_decide_the_papers_condition():
    converged = scored("borep", "CR", 1, 1, protocol="converged")
    others = scored("borep", "SciFact", 1, 1), scored("borep", "CR", 1, 1, data="mteb")
    results = table_of(converged, *others)
    scope = choose_scope(results, {})
    assert (scope.condition.protocol, scope.left_out) == ("converged", [])
    assert choose_scope(results, {"protocol": "paper"}).condition.protocol == "paper"


def test_the_small_environment_of_make_report_has_all_that_a_report_imports():
    script = """
import builtins, sys
plain, names = builtins.__import__, set()
def recording(name, importer=None, *rest, **options):
    if (importer or {}).get("__name__", "").startswith("untrained"):
        names.add(name.partition(".")[0])
    return plain(name, importer, *rest, **options)
builtins.__import__ = recording
import untrained.cli.report, untrained.paper.report, untrained.reporting.defined
print(*names - sys.stdlib_module_names - {"untrained", "numpy"})  # pandas brings NumPy
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    recipe = (ROOT / "Makefile").read_text().partition(".venv-report/.installed:")[2]
    installed = recipe.replace("-", "_").replace("pyyaml", "yaml").split()
    assert "pandas" in imported
    assert set(imported) - set(installed) == set()
