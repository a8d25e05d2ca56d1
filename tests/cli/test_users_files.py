"""No command replaces a file that it did not write, and each still replaces its own."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.commands import ROOT
from tests.reporting.scores import scored, table_of
from untrained.auditing.result import check_output
from untrained.cli import main
from untrained.errors import InputError
from untrained.reporting.folders import AUDIT, REPORT
from untrained.results.store import Store
from untrained.results.table import as_csv, read_export, write_export

ENCODE = ["encode", "--text", "in.txt", "--out", "out.npy", "vectors=demo", "dim=4"]
TRAIN = ["train", "--data", "demo", "--dim", "4", "--out", "."]
RESULTS = scored("boe", ["CR", "MR"], 1, 1, seeds=[1])


@pytest.fixture(autouse=True)
def in_a_folder_with_a_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("a line\n")
    Store("store").write(RESULTS[0])


def contents():
    return {path: path.read_bytes() for path in Path().glob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["report", "--out", "."], "index.html"),
        (["audit", "encoder=boe", "--data=demo", "--tasks=CR", "--quick", "--out=."], "audit.json"),
        (["export", "--out", "reviews.csv"], "reviews.csv"),
        (["export", "--out", "reviews.csv", "--add"], "reviews.csv"),
        (ENCODE, "out.npy"),
        ([*ENCODE, "--save", "model.safetensors"], "model.safetensors"),
        (["encode", "--sentences-of", "CR", "--data", "demo", "--out", "own.txt"], "own.txt"),
        (TRAIN, "infersent.safetensors"),
    ],
)
def test_a_command_stops_at_a_users_file(command, name, capsys):
    Path(name).write_text("text,label\nmine,1\n")
    before = contents()
    assert main(command) == 1
    assert name in capsys.readouterr().err.partition("would overwrite")[2]
    assert contents() == before


@pytest.mark.parametrize(
    ("output", "source"), [(REPORT, "reports"), (AUDIT, "reports/audit/minilm")]
)
def test_each_file_of_an_earlier_release_is_known_and_no_other_in_its_place(output, source):
    folder = Path(shutil.copytree(ROOT / source, "out"))
    names = [
        path.name for path in folder.glob("*.*") if path.name not in ("results.csv", "note.txt")
    ]
    output.check(folder, names)
    for name in names:
        ours = (folder / name).read_bytes()
        (folder / name).write_text(as_csv(table_of(RESULTS)))
        with pytest.raises(InputError, match=f"overwrite out/{name}, which"):
            output.check(folder, names)
        (folder / name).write_bytes(ours)


def test_a_users_plot_a_lone_copy_and_the_other_commands_page_are_not_ours():
    from matplotlib.figure import Figure

    folder = Path(shutil.copytree(ROOT / "reports/audit/minilm", "out"))
    with pytest.raises(InputError, match=r"index\.html"):
        REPORT.check(folder, ["index.html"])
    for kind in ("png", "svg", "pdf"):
        Figure((1, 1)).savefig(folder / f"cost.{kind}")
    with pytest.raises(InputError, match=r"cost\.png, out/cost\.svg, out/cost\.pdf,"):
        check_output(folder)
    shutil.copy(ROOT / "reports/table1.tex", ".")
    with pytest.raises(InputError, match=r"table1\.tex"):
        REPORT.check(Path(), ["table1.tex"])


def test_a_report_spares_the_export_that_it_reads_and_shows_a_title_as_text():
    write_export(table_of(RESULTS), Path("table1.csv"))
    Path("own.yaml").write_text("title: '<script>alert(3)</script> *x* [a](b)'")
    before = contents()
    assert main(["report", "--results", "table1.csv", "--out", "."]) == 1
    assert contents() == before
    assert main(["report", "--results", "table1.csv", "--table", "own.yaml"]) == 0
    REPORT.check(Path("report"), [path.name for path in Path("report").iterdir()])
    title = r"**&lt;script&gt;alert(3)&lt;/script&gt; \*x\* \[a\](b).**"
    assert Path("report/own.md").read_text().startswith(title)


def test_an_audit_leaves_only_its_own_files_and_keeps_a_frames_text_private(capsys):
    folder = Path(shutil.copytree(ROOT / "reports/audit/minilm", "out"))
    (folder / "notes.md").write_text("mine")
    frame = pd.DataFrame({"text": [f"{n} is {n % 2}" for n in range(40)], "label": [0, 1] * 20})
    keys = ["encoder=ngrams", "vectors=demo"]
    untrained.audit(None, frame, overrides=keys, baselines=["boe"], quick=True, out=folder)
    left = {path.stem for path in folder.iterdir()}
    assert left == {"audit", "audit-methods", "audit-table", "index", "notes"}
    check_output(folder)
    assert {copy.stat().st_mode & 0o777 for copy in Path("store/tables").iterdir()} == {0o600}
    assert "store/tables, in files that only you can read" in capsys.readouterr().err


def test_encode_replaces_its_own_output_unless_it_reads_it_or_it_was_changed(capsys):
    assert main(ENCODE) == main([*ENCODE, "seed=1"]) == 0
    assert main([*ENCODE, "encoder=precomputed", "encoder.features=out.npy"]) == 1
    np.save("out.npy", np.ones((1, 4), "f4"))
    assert main(ENCODE) == 1
    assert np.load("out.npy").sum() == 4


@pytest.mark.parametrize("options", [[], ["--add"]])
@pytest.mark.parametrize("separator", [",", ";"])
def test_an_export_keeps_the_users_title_and_columns(options, separator):
    noted = table_of(RESULTS[:1]).assign(**{"My Notes": "-3, or so", "Empty": ""})
    Path("results.csv").write_text("Our study\n" + noted.to_csv(index=False, sep=separator))
    Store("store").write(RESULTS[1])
    for _ in range(2):
        assert main(["export", *options]) == 0
        table = pd.read_csv("results.csv", skiprows=1, keep_default_na=False).set_index("task")
        assert table["My Notes"].to_dict() == {"CR": "-3, or so", "MR": ""}
        assert table.columns[-1] == "Empty"
    assert Path("results.csv").read_text().startswith("Our study\n")
    assert not list(Path().glob("results-*"))


def test_renamed_labels_get_their_new_names_without_a_new_run(capsys):
    shutil.rmtree("store")
    texts = [f"{n} is {n % 2}" for n in range(40)]
    for labels in (["0", "1"], ["bad", "good"]):
        pd.DataFrame({"text": texts, "label": labels * 20}).to_csv("own.csv", index=False)
        assert main(["run", "encoder=ngrams", "tasks=[own.csv]"]) == 0
        for options in (["--add"], ["--out", "new.csv"], ["--mlflow", "--out", "logged.csv"]):
            assert main(["export", *options]) == 0
    assert "1 cell, 1 done" in capsys.readouterr().out
    for path in Path().glob("[rnl]*.csv"):
        names = read_export(path)["metric"]
        assert set(names[names.str.startswith("f1:")]) == {"f1:bad", "f1:good"}


def test_a_vector_that_is_not_finite_is_located_by_its_row_and_not_by_its_text():
    class Broken:
        def encode(self, texts):
            return np.array([[np.nan if "private" in text else len(text), 1] for text in texts])

    texts = [f"{n} is {'very ' * (n % 5)}odd" for n in range(40)]
    texts[16] = "a private matter"
    with pytest.raises(InputError, match="in row 17") as caught:
        untrained.evaluate(Broken(), pd.DataFrame({"text": texts, "label": [0, 1] * 20}))
    assert "private" not in str(caught.value)
