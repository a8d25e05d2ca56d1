import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import untrained
from untrained import load_encoder, save_encoder
from untrained.errors import InputError
from untrained.vectors.random import RandomVectors

SAVED = Path(__file__).parent / "saved"  # files of format 1, which are never to be made again
RECORDED = json.loads((SAVED / "expected.json").read_text())


@pytest.fixture
def vectors():
    return untrained.load_vectors(SAVED / "vectors.txt")


def rewritten(name, folder, change):
    with safe_open(SAVED / f"{name}.safetensors", "pt") as file:
        about = json.loads(file.metadata()["untrained"])
    tensors = load_file(SAVED / f"{name}.safetensors")
    change(about, tensors)
    save_file(tensors, folder / "changed.safetensors", {"untrained": json.dumps(about)})
    return folder / "changed.safetensors"


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.safetensors")))
def test_old_files_and_new_copies_give_the_recorded_vectors(name, vectors, tmp_path):
    def change_seeds(about, tensors):  # so that only the stored weights can be right
        for settings in (about["settings"], about.get("projection", {})):
            settings.update({"seed": 99} if "seed" in settings else {})

    encoder = load_encoder(rewritten(name, tmp_path, change_seeds), vectors)
    features = encoder.encode(RECORDED["sentences"])
    np.testing.assert_allclose(features, RECORDED[name], atol=1e-5)
    save_encoder(encoder, tmp_path / "again")
    again = load_encoder(tmp_path / "again", vectors).encode(RECORDED["sentences"])
    np.testing.assert_array_equal(again, features)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about, _: about.update(format=3), "newer version"),
        (lambda about, _: about["vectors"].update(content="other"), "Load the same ones"),
        (lambda about, _: about.update(encoder="os.system"), "import its module first"),
        (lambda about, _: about.clear(), "damaged"),
        (lambda _, tensors: tensors.update(input=torch.ones(1, 3)), "damaged"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(vectors, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load_encoder(rewritten("borep", tmp_path, change), vectors)


class Nameless(untrained.BOE):
    pass


@dataclass(eq=False)
class Forgetful(untrained.BOE):
    name = "forgetful"

    def prepare(self, training, everything):
        self.longest = max(map(len, training))


class Remembering(Forgetful):
    name = "remembering"

    def state(self):
        return {"longest": self.longest}

    def restore(self, state):
        self.longest = state["longest"]


def test_a_users_class_is_saved_with_its_statistics(vectors, tmp_path):
    save_encoder(Remembering(vectors, pooling="max").fit(["a b c"]), tmp_path / "encoder")
    loaded = load_encoder(tmp_path / "encoder", vectors)
    assert (type(loaded), loaded.pooling, loaded.longest) == (Remembering, "max", 3)


def test_what_could_not_be_restored_is_not_saved(vectors, tmp_path):
    for encoder, message in [
        (untrained.SIF(vectors), "not fitted"),
        (untrained.BOE(RandomVectors()), "random word vectors"),
        (untrained.InferSent(vectors, weights="random"), "InferSent cannot be saved"),
        (Nameless(vectors), "needs a `name` of its own"),
        (Forgetful(vectors), "has no state"),
    ]:
        with pytest.raises(InputError, match=message):
            save_encoder(encoder, tmp_path / "encoder")
    assert not list(tmp_path.iterdir())
