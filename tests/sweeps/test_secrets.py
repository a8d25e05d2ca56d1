"""A planted secret appears in no output, and yet every job gets it."""

import json

import pandas as pd
import pytest

from tests.commands import ROOT, untrained
from tests.sweeps.planted import ENCODER, KEY, PASSWORD, leaks, plant
from untrained import credentials
from untrained.cli import main
from untrained.io.files import cache_folder, canonical_json, digest
from untrained.results.store import Store

SMALL = ["tasks=CR", "data.rows=100", "protocol=converged"]


@pytest.fixture
def run(sweep, tmp_path, monkeypatch, capfd):
    """Runs a command as a new process would, with no secret known, and returns its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)

    def run(*arguments, code=0):
        monkeypatch.setattr(credentials, "_known", set())
        found, output = main(arguments), "".join(capfd.readouterr())
        assert found == code, output
        return output

    return run


def test_through_a_sweep_an_export_a_report_and_an_audit(run, tmp_path, monkeypatch):
    keys = plant(monkeypatch)
    audited = [*keys, *ENCODER, *keys[2:5], "seed=1", "vectors=demo", "--baselines", "boe"]
    outputs = [
        run("run", *keys, *SMALL, "hydra.output_subdir=.hydra"),
        run("run", *keys, *SMALL, "encoder.args.fail=true", code=1),
        run("status", *keys, *SMALL, "encoder.args.fail=true"),
        run("run", *keys, "--cfg", "job"),
        run("run", *keys, *SMALL, "encoder.args.unknown=1", code=1),
        run("run", *ENCODER, f"encoder.args.api_key={KEY}={KEY}(", code=1),
        run("export"),
        run("export", "--mlflow", "--out", "logged.csv"),
        run("report", "--results", "results.csv"),
        run("audit", *audited, "--quick", "--data", "demo", "--tasks", "CR"),
    ]
    assert not leaks(tmp_path, *outputs) + leaks(cache_folder())
    assert list(tmp_path.glob("store/sweeps/*/.hydra/config.yaml"))
    assert "No quota is left" in outputs[1]
    (settings,) = pd.read_csv("results.csv")["settings"].unique()
    public = {"max_tokens": 77, "tokenizer": "letters", "url": "https://localhost/v1"}
    assert json.loads(settings)["args"] == public


def test_another_key_is_the_same_cell(run, monkeypatch):
    run("run", *plant(monkeypatch), *SMALL)
    monkeypatch.setenv("KEY", "another0made1up2key")
    keys = plant(monkeypatch, "another0made1up2key", "${oc.env:KEY}")
    assert "1 cell, 1 done" in run("run", *keys, *SMALL)
    swept = run("run", *ENCODER, "encoder.args.api_key=one,two", code=1)
    assert "differ only in a secret" in swept


@pytest.mark.slow
def test_workers_get_it_and_their_logs_do_not(sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    keys = [*plant(monkeypatch, written="${oc.env:KEY}"), "encoder.args.fail=false,true"]
    keys += [*SMALL, "launcher=local", "launcher.workers=2", "hydra.job.env_copy=[KEY]"]
    output = untrained("run", *keys, cwd=tmp_path, code=1)
    assert len(list(sweep.store.results())) == 1
    logs = "".join(log.read_text() for log in tmp_path.glob("store/sweeps/*/logs/*.log"))
    assert "Connecting to" in logs
    assert "No quota is left" in logs
    assert not leaks(tmp_path, output)


def test_a_tracking_servers_password_is_in_no_message(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"nodriver+sql://me:{PASSWORD}@localhost/runs")
    output = run("run", "encoder=boe", *SMALL)
    assert "MLflow cannot be used" in output
    assert not leaks(tmp_path, output)


def as_an_earlier_release_wrote_it(store):
    """Puts the key into the store's one result, with the id and checksum that follow from it."""
    (path,) = store.folder.glob("results/*/*.json")
    body = json.loads(path.read_bytes())
    del body["checksum"]
    body["cell"]["settings"]["args"]["api_key"] = body["config"]["encoder"]["args"]["api_key"] = KEY
    setup = dict(body["cell"])
    own = [setup.pop(name) for name in ("task", "data", "content")]
    old = store.path_of(digest([digest(setup), *own]))
    old.parent.mkdir(exist_ok=True)
    old.write_text(json.dumps({"checksum": digest(body), **body}))
    return path, old


def test_what_earlier_releases_stored_is_not_passed_on(run, tmp_path, monkeypatch):
    run("run", *plant(monkeypatch), *SMALL)
    run("export", "--out", "old.csv")
    table, store = pd.read_csv("old.csv", dtype=str), Store("store")
    new, old = as_an_earlier_release_wrote_it(store)
    assert [result.cell.id for result in store.results()] == [new.stem]
    new.unlink()
    settings = canonical_json(json.loads(old.read_bytes())["cell"]["settings"] | {"dim": None})
    table.assign(cell_id=old.stem, settings=settings.replace('"dim":null,', "")).to_csv("old.csv")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "again")
    outputs = [
        run("sync"),
        run("export"),
        run("report", "--results", "old.csv", "--store", "store"),
    ]
    assert outputs[-1].startswith("1 result, ")
    assert set(pd.read_csv("results.csv")["cell_id"]) == {new.stem}
    assert set(leaks(tmp_path, *outputs)) == {old, tmp_path / "old.csv"}
