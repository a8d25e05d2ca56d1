"""A custom encoder without a version is identified by its code and weights."""

import importlib
import json
import sys

import numpy as np
import pytest
import torch

from untrained.encoders.adapters.custom import Custom
from untrained.encoders.adapters.fingerprints import code_hashes

MODEL = '''\
"""A model."""
import json, os, threading, time
import numpy as np, torch

SHIFT = np.load("shift.npy")

class Model:
    def __init__(self, seed, late):
        self.late, self.started, self.lock = late, time.time(), threading.Lock()
        self.device, self.cores = os.environ["PLACE"], len(os.environ["PLACE"])
        self.drawn = torch.rand(3), np.random.default_rng(seed).random(3)
        self.unseeded = np.random.default_rng().random(3)
        self.layer = torch.nn.Linear(1, 1, bias=False).bfloat16()
        self.layer.weight.data.fill_(np.load("layer.npy").item())
        with open("words.json") as file:
            self.words = json.load(file)
        self.itself = self

    def encode(self, texts):
        from own_helpers.counting import count
        return [[count(text)] for text in texts]  # one feature
'''


@pytest.fixture
def identity(tmp_path, monkeypatch):
    """Of the model in the working directory, as a new process would find it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PLACE", "cpu")
    (tmp_path / "own_helpers").mkdir()
    (tmp_path / "own_helpers/counting.py").write_text("count = len")
    (tmp_path / "own_model.py").write_text(MODEL)
    (tmp_path / "words.json").write_text('{"a": [1, 2]}')
    for name in "shift", "layer", "late":
        np.save(name, np.ones(1))

    def find(**settings):
        code_hashes.cache_clear()
        factory = importlib.import_module("own_model").Model
        try:
            return Custom(
                factory=factory, target="M", args={"late": "late.npy"}, **settings
            ).identity
        finally:
            for name in "own_model", "own_helpers", "own_helpers.counting":
                sys.modules.pop(name, None)

    return find


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "own_model.py").write_text(MODEL.replace("[[c", "[[2 * c")),
        lambda folder: (folder / "own_helpers/counting.py").write_text("count = hash"),
        lambda folder: (folder / "words.json").write_text(json.dumps({"a": [1, 3]})),
        lambda folder: np.save("shift", np.zeros(1)),
        lambda folder: np.save("layer", np.zeros(1)),
        lambda folder: np.save("late", np.zeros(1)),
    ],
)
def test_other_code_or_weights_give_another_identity(identity, tmp_path, change):
    before, versioned = identity(), identity(version=1)
    change(tmp_path)
    assert identity() != before
    assert identity(version=1) == versioned


def test_comments_seeds_time_and_place_do_not(identity, tmp_path, monkeypatch):
    before = identity()
    reworded = MODEL.replace("A model", "My model").replace("# one feature", "\n\n# more")
    (tmp_path / "own_model.py").write_text(reworded)
    (tmp_path / "own_helpers/unused.py").write_text("other = 1")
    monkeypatch.setenv("PLACE", "cuda:1")
    torch.rand(1)
    assert identity(seed=3) == before


def test_a_job_keeps_the_hash_of_the_weights_that_were_planned(identity):
    planned = identity()
    np.save("shift", np.ones(1) + 1e-15)
    assert identity(weights_hash=planned["weights_hash"]) == planned
