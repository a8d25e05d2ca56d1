"""Some scripts are now split otherwise. What the second release wrote keeps its meaning."""

import json
import pickle
from pathlib import Path

import pytest

import untrained
from tests.released.program import command
from tests.released.record_scripts import SWEEP, features, write_searches
from untrained.paper.conditions import choose_scope
from untrained.results.summary import summarise
from untrained.results.table import read_export, read_exports


@pytest.fixture(autouse=True)
def in_their_folder(in_users_folder, monkeypatch):
    monkeypatch.chdir("scripts")
    write_searches()


def recorded(name):
    return [pytest.approx(row) for row in json.loads(Path("features.json").read_text())[name]]


@pytest.mark.parametrize("name", ["bm25", "ngrams", "boe"])
def test_a_pickle_gives_the_same_vectors(name):
    encoder = pickle.loads(Path("encoders.pickle").read_bytes())[name]
    assert features(encoder) == features(pickle.loads(pickle.dumps(encoder))) == recorded(name)


@pytest.mark.parametrize("name", ["ngrams", "boe"])
def test_a_saved_encoder_gives_the_same_vectors_even_when_saved_again(name, tmp_path):
    vectors = untrained.load_vectors("words.txt")
    untrained.save_encoder(untrained.load_encoder(f"{name}.safetensors", vectors), tmp_path / "new")
    assert features(untrained.load_encoder(tmp_path / "new", vectors)) == recorded(name)


def test_a_sweep_stops_before_it_takes_english_vectors_for_chinese(tmp_path, capsys):
    sweep = f"run --dry-run --store {tmp_path} tasks=./nfcorpus encoder="
    command(f"{sweep}boe", code=1)
    assert "add vectors=glove" in capsys.readouterr().err
    assert "to run" in command(f"{sweep}ngrams")


@pytest.mark.slow
def test_only_changed_results_get_new_ids_and_tables_show_those(tmp_path):
    store, export = tmp_path / "store", tmp_path / "export.csv"
    command(f"run --store {store} {SWEEP}")
    command(f"export --store {store} --out {export}")
    old, new = read_export(Path("export.csv")), read_export(export)
    kept = new[new["cell_id"].isin(old["cell_id"])]
    # In English too, BOE now finds "Cats" among vectors without capitals, and n-grams keep "ca".
    assert {*zip(kept["encoder"], kept["task"], strict=True)} == {("bm25", "SciFact")}
    (summary,) = summarise(read_exports([export, Path("export.csv")]))
    assert sorted(summary.columns) == ["NFCorpus", "SciFact"]
    shown = summary.runs[summary.runs["encoder"] != "bm25"]
    assert len(shown) == 4 and set(shown["cell_id"]) <= set(new["cell_id"])
    assert len(next(summarise(new)).rows) == 3
    assert not any("--data-version" in one for one in choose_scope(new, {}).left_out)
