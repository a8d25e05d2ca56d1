"""encoder=custom and encoder=precomputed."""

import random
import sys

import numpy as np
import pytest
import torch

from tests.encoders import own
from tests.endpoint import hashed_words
from untrained import BOREP, Projected
from untrained.cli import main
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.adapters.precomputed import Precomputed
from untrained.errors import InputError
from untrained.results.store import Store
from untrained.sweeps.hydra.embedded import single_config
from untrained.sweeps.loader import Loader
from untrained.sweeps.request import Blueprint


def built(target, *keys):
    config = single_config(["encoder=custom", f"encoder._target_={target}", *keys])
    return Loader().encoder(Blueprint.from_config(config), config["seed"], config["device"])[0]


def test_arguments_and_versions_are_in_the_identity(monkeypatch):
    encoder = built("tests.encoders.own.Hashing", "encoder.args.width=3", "encoder.version=2")
    expected = {"args": {"width": 3}, "version": "2", "own_version": "1"}
    assert encoder.identity == {"model": "tests.encoders.own.Hashing", **expected}
    assert encoder.width == 3
    monkeypatch.setattr(own.Hashing, "version", 7)
    assert built("tests.encoders.own.Hashing").identity["own_version"] == "7"


def test_a_factory_gets_dim_because_it_asks():
    assert built("tests.encoders.own.of_width", "dim=5").encode(["a"]).shape == (1, 5)


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("Hashing", 1),
        ("of_width encoder.args.dim=3", 1),
        ("of_width", 0),
        ("of_width,{}Hashing", 0),
    ],
)
def test_a_dim_that_reaches_no_encoder_stops_the_sweep(keys, code, tmp_path, capsys):
    chosen = ("encoder=custom encoder._target_={}" + keys).format(*["tests.encoders.own."] * 2)
    sweep = ["run", "--dry-run", f"store={tmp_path}", "tasks=[TREC]", "dim=5", *chosen.split()]
    assert main(sweep) == code
    assert ("dim does not apply" in capsys.readouterr().err) == bool(code)


def test_no_state_passes_from_one_task_to_the_next():
    encoder = built("tests.encoders.own.Counting", "project_to=4")
    assert encoder.identity["projected_from"] == 0
    encoder.fit(["one two three"]).encode(["one"])
    assert encoder.fit(["four five"]).encode(["four"]).shape == (1, 4)
    assert encoder.wrapped.width == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["null"], "needs encoder._target_"),
        (["no_such.Class"], "No module named"),
        (["collections.Counter"], "needs encode"),
        (["tests.encoders.own.Hashing", "encoder.args.mode=nan"], "quote it twice"),
        (["tests.encoders.own.Hashing", "encoder.args.size=1"], "unexpected keyword"),
        (["tests.encoders.own.Hashing", "encoder.width=1"], "write encoder.args.width="),
    ],
)
def test_a_bad_custom_encoder_gets_its_message(keys, message):
    with pytest.raises(InputError, match=message):
        built(*keys).encode(["a"])


def test_both_ways_of_bringing_a_model_give_the_same_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    (tmp_path / "beside_me.py").write_text("from tests.encoders.own import Hashing as Mine")
    assert main(["encode", "--sentences-of", "TREC", "--data", "demo", "--out", "in.txt"]) == 0
    lines = (tmp_path / "in.txt").read_text().splitlines()
    np.save("out.npy", own.Hashing(10).encode(lines).double().numpy())
    keys = ["encoder=custom,precomputed", "encoder._target_=beside_me.Mine", "encoder.model=ST-LN"]
    keys += ["encoder.sentences=in.txt", "encoder.features=out.npy", "project_to=null,4"]
    assert main(["run", *keys, "tasks=[TREC]", "protocol=prototyping"]) == 0
    results = {
        (result.cell.setup.settings["model"], result.cell.setup.settings["dim"]): result
        for result in Store("store").results()
    }
    for width in (6, 4):
        assert results["ST-LN", width].predictions == results["beside_me.Mine", width].predictions
    assert results["ST-LN", 4].cell.setup.settings["projected_from"] == 6
    assert results["ST-LN", 4].cell.setup.encoder == "precomputed"


def test_a_model_that_looks_sentences_up_shows_its_width_on_the_tasks_own(tmp_path):
    (tmp_path / "known").write_text("a b\nc")
    model = own.LookingUp(tmp_path / "known")
    assert as_encoder(model).encode(["c"]).tolist() == [[1, 0]]
    assert as_encoder(model).fit(["a b"]).width == 2
    assert model.asked == ["c", "a b"]
    keys = "tests.encoders.own.LookingUp", f"encoder.args.path={tmp_path / 'known'}"
    assert (built(*keys).width, built(*keys).fit(["c"]).width) == (0, 2)
    assert built(*keys, "encoder.args.declared=2").width == 2
    assert built(*keys, "project_to=3").encode(["c"]).shape == (1, 3)
    with pytest.raises(KeyError, match="unknown"):
        built(*keys).encode(["unknown"])


def precomputed(folder, text, matrix):
    folder.mkdir(exist_ok=True)
    (folder / "in.txt").write_bytes(text)
    np.save(folder / "out.npy", matrix)
    return Precomputed(model="M", sentences=folder / "in.txt", features=folder / "out.npy")


def test_precomputed_rows_are_found_by_their_line_and_identified_by_content(tmp_path):
    matrix = np.arange(6, dtype=">f2").reshape(3, 2)
    encoder = precomputed(tmp_path / "a", b"\nb c\nd\n", matrix)
    assert encoder.encode(["d", "b\nc", []]).tolist() == [[4, 5], [2, 3], [0, 1]]
    with pytest.raises(InputError, match="lacks 1 of 2 sentences"):
        encoder.encode(["d", "e"])
    identity = encoder.identity
    assert precomputed(tmp_path / "b", b"\r\nb c\r\nd", matrix).identity == identity
    assert precomputed(tmp_path / "c", b"\nd\nb c\n", matrix).identity != identity
    assert precomputed(tmp_path / "d", b"\nb c\nd\n", -matrix).identity != identity


@pytest.mark.parametrize("order", ["reversed", "by length", "shifted", "shuffled"])
def test_precomputed_rows_in_another_order_are_refused(tmp_path, order):
    out = tmp_path / "in.txt"
    assert main(["encode", "--sentences-of", "TREC", "--data", "demo", "--out", str(out)]) == 0
    lines = out.read_text().splitlines()
    wrong = {
        "reversed": lines[::-1],
        "by length": sorted(lines, key=len),
        "shifted": [*lines[1:], lines[0]],
        "shuffled": random.Random(0).sample(lines, len(lines)),
    }
    right = np.array([*map(hashed_words, lines)])
    precomputed(
        tmp_path, out.read_bytes(), right + np.random.default_rng(0).normal(0, 0.01, right.shape)
    )
    with pytest.raises(InputError, match="in the order of the texts"):
        precomputed(tmp_path / "b", out.read_bytes(), [*map(hashed_words, wrong[order])])


def test_line_breaks_around_precomputed_texts_are_no_rows(tmp_path):
    texts = ["a", "\nb\n\n", "c"]
    encoder = precomputed(tmp_path, "\n".join(texts).encode(), np.eye(3))
    assert encoder.encode(texts).tolist() == np.eye(3).tolist()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 2)), "has 2 lines, but .* has 3 rows"),
        (np.ones(2), r"in the shape \(2,\)"),
        (np.array([["a"], ["b"]]), "not numbers"),
        (np.array([[{}], [{}]]), "not a whole .npy file of numbers"),
    ],
)
def test_precomputed_files_that_do_not_match_are_refused(tmp_path, matrix, message):
    with pytest.raises(InputError, match=message):
        precomputed(tmp_path, b"a\nb\n", matrix)


def test_global_generators_follow_the_cells_seed_and_are_restored():
    def features(seed, outside):
        encoder = built("tests.encoders.own.Unseeded", f"seed={seed}")
        for reseed in (torch.manual_seed, np.random.seed, random.seed):
            reseed(outside)
        return encoder.fit(["a"]).encode(["a"]), own._global_draws()

    (first, after), (again, _), (other, after_other) = map(features, (1, 1, 2), (5, 6, 5))
    assert (first == again).all() and (first != other).all()
    assert after == after_other


def test_dropout_is_off_while_encoding_and_each_layer_keeps_its_mode():
    model = own.Dropping()
    assert (as_encoder(model).encode(["a"]) == 1).all()
    assert [layer.training for layer in model.modules()] == [True, True, False]


def test_a_projection_takes_its_encoders_seed_by_default(demo_vectors):
    inner = BOREP(demo_vectors, seed=0)
    encoders = Projected(inner), Projected(inner, seed=3), Projected(own.Dropping())
    assert [encoder.seed for encoder in encoders] == [0, 3, 10]
