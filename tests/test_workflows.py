"""The workflows, through the real command line."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import ROOT, finish

TRAINED = "InferSent|ST-LN|GenSen"


def workflow(name, *arguments, commands=Path(sys.executable).parent, code=0):
    process = subprocess.Popen(
        [ROOT / "workflows" / name, *arguments],
        env={**os.environ, "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return finish(process, code)


@pytest.mark.slow
def test_the_whole_paper_fills_every_cell(tmp_path):
    store = tmp_path / "a store"
    small = ["launcher=serial", "data=demo", "data.rows=100", "dim=16", "seed=10", "pooling=max"]
    small += ["protocol.kfold=2", "protocol.max_epoch=0", "protocol.epoch_size=1"]
    small += ["encoder.input_scale=0.1", "encoder.relu=false", "widths:dim=16,32"]
    # laptop.sh runs paper.sh, so this covers both.
    output = workflow("laptop.sh", f"store={store}", *small)

    report = store / "report"
    assert output.endswith(f"{report / 'index.html'}\n")
    for name in [*(f"table{number}" for number in range(1, 9)), "figure1"]:
        table = pd.read_csv(report / f"{name}.csv", dtype={"row": str})
        missing = (table.filter(like=" marks") == "Missing").any(axis="columns")
        assert missing.tolist() == table["row"].str.contains(TRAINED).tolist(), name
        text = (report / f"{name}.md").read_text(encoding="utf-8")
        assert "SYNTHETIC" in text
        assert "Reduced for a laptop" in text
    assert "at 32 features" in (report / "table2.md").read_text(encoding="utf-8")
    assert all((report / f"figure1.{kind}").stat().st_size for kind in ("png", "svg", "pdf"))


def recording(folder, code=0):
    """A folder with an `untrained` that only prints its arguments."""
    (folder / "untrained").write_text(f"#!/bin/sh\nprintf '%s|' \"$@\"\necho\nexit {code}\n")
    (folder / "untrained").chmod(0o755)
    return folder


def test_arguments_reach_their_steps(tmp_path):
    arguments = ["widths:dim=8", "dim=4", "store=a b", "report:--strict"]
    shared = "store=a b|launcher=local|launcher=slurm|dim=4|"  # of two values, Hydra takes the last
    assert workflow("slurm.sh", *arguments, commands=recording(tmp_path)).splitlines() == [
        f"run|-m|experiment=table1,table5,table6,table7,table8|{shared}",
        f"run|-m|experiment=table3|{shared}",
        f"run|-m|experiment=table2,figure1|{shared}dim=8|",
        "report|--store|a b|--out|a b/report|--strict|",
    ]


def test_a_dry_run_plans_what_needs_no_winners(tmp_path):
    first, last = workflow("paper.sh", "--dry-run", commands=recording(tmp_path)).splitlines()
    assert first.endswith("|dry_run=true|")
    assert "depend on the winners" in last


def test_a_failed_step_ends_the_workflow(tmp_path):
    assert len(workflow("paper.sh", commands=recording(tmp_path, 1), code=1).splitlines()) == 1


@pytest.mark.parametrize(
    ("recipe", "export"),
    [("hub.sh", "hub/results.csv"), ("table8.sh", "results.csv"), ("sick.sh", "results.csv")],
)
def test_a_recipe_resumes_from_its_export_and_takes_the_users_paths(tmp_path, recipe, export):
    arguments = ["data.root=a b", "store=s", "--dry-run"]
    *sweeps, last = workflow(recipe, *arguments, commands=recording(tmp_path)).splitlines()
    ending = f"|known={ROOT / 'reports' / export}|data.root=a b|dry_run=true|"
    assert {sweep.endswith(ending) for sweep in sweeps} == {True}
    assert (ROOT / "reports" / export).is_file()
    assert "untrained export --store s" in last


@pytest.mark.parametrize("name", ["hub", "table8", "sick"])
def test_a_recipe_keeps_its_results_from_those_of_other_reports(tmp_path, name):
    *sweeps, last = workflow(f"{name}.sh", commands=recording(tmp_path)).splitlines()
    assert {f"|store=store/{name}|" in sweep for sweep in sweeps} == {True}
    assert f"untrained export --store store/{name} " in last


@pytest.mark.parametrize("recipe", ["hub.sh", "table8.sh", "sick.sh"])
def test_a_recipe_explains_itself(recipe):
    assert f"\n  workflows/{recipe} [--dry-run]" in workflow(recipe, "--help")
