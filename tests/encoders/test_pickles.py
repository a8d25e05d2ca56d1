"""Pickles and copies. `test_every_encoder.py` pickles each encoder, and `released/` old ones."""

import pickle
import pickletools
import shutil
import threading
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline

import untrained
from tests.commands import ROOT
from tests.encoders import own
from untrained import BOE, BOREP, SIF, ConvergedClassifier, SentenceVectorizer, pickling
from untrained.encoders.adapters.foreign import ForeignEncoder
from untrained.errors import InputError
from untrained.vectors.random import RandomVectors

INPUTS = ROOT / "tests/released/inputs"
TEXTS = ["The film was good.", "The plot was very bad.", "The film was fine.", "Bad, very bad."] * 3
# What a pickle may name: its entry, the word vectors', a value of `vectors=`, and scikit-learn's.
STABLE = {"untrained.pickling", "untrained.vectors.cache", "untrained.vectors.sources"}
STABLE |= {"_reopen", "_n_features_out"}


def layout_in(stored):
    """The modules and private attributes of ours that a pickle names."""
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    of_libraries = ("_rebuild_", "_load_from", "_reconstruct", "_frombuffer", "_shape", "_has_")
    named = {word for word in words if word.startswith(("untrained.", "_"))}
    return {word for word in named - STABLE if not word.startswith(of_libraries)}


def again(given):
    return pickle.loads(pickle.dumps(given))


@pytest.fixture(scope="module")
def vectors():
    return untrained.load_vectors(INPUTS / "vectors.txt")


@pytest.mark.parametrize(
    "make",
    [
        lambda vectors: BOREP(vectors, dim=4, centre=True),
        lambda vectors: BOE(untrained.load_vectors(f"hub:{INPUTS}/model")),
        lambda vectors: untrained.Projected(own.Counting(), dim=3),
        lambda vectors: untrained.Joined([SIF(vectors), untrained.NGrams()]),
        lambda vectors: untrained.Compressed(SIF(vectors), truncate=2, precision="int8"),
    ],
)
def test_a_pipeline_holds_none_of_the_layout(make, vectors):
    steps = SentenceVectorizer(make(vectors)), ConvergedClassifier()
    pipeline = make_pipeline(*steps).fit(TEXTS, [1, 0] * 6)
    np.testing.assert_array_equal(
        again(pipeline).predict_proba(TEXTS), pipeline.predict_proba(TEXTS)
    )
    theirs = layout_in(pickle.dumps(own.Counting().counter.fit(TEXTS)))
    assert layout_in(pickle.dumps(steps)) - theirs == set()


def test_a_fused_encoder_keeps_its_parts(vectors):
    fused = untrained.Fused([SIF(vectors), untrained.BM25()]).fit(TEXTS)
    assert layout_in(pickle.dumps(fused)) == set()
    assert (again(fused).identity, again(fused).width) == (fused.identity, fused.width)


def test_an_encoder_that_is_fitted_but_unused_stays_fitted(vectors):
    for given in vectors, RandomVectors(dim=4, init="xavier"):
        encoder = BOREP(given, dim=4, centre=True).fit(TEXTS)
        np.testing.assert_array_equal(again(encoder).encode(TEXTS), encoder.encode(TEXTS))


def test_an_unfitted_encoder_stays_so_and_unused_weights_are_not_drawn(vectors):
    for encoder in SIF(vectors), untrained.NGrams(), untrained.LSA(), BOE(vectors, centre=True):
        assert layout_in(pickle.dumps(encoder)) == set()
        with pytest.raises(InputError, match="not fitted"):
            again(encoder).encode(TEXTS)
    assert len(pickle.dumps(untrained.RandLSTM(vectors))) < 2000


def test_weights_come_from_the_pickle_and_not_from_the_seed(vectors):
    encoder = BOREP(vectors, dim=4)
    torch.nn.init.ones_(encoder.state()["input"])  # as if PyTorch had drawn others
    np.testing.assert_array_equal(again(encoder).encode(TEXTS), encoder.encode(TEXTS))


def test_trained_weights_outlive_their_files(vectors, tmp_path):
    files = shutil.copytree(INPUTS, tmp_path / "files")
    encoders = [
        untrained.ELMo(options=files / "elmo.json", checkpoint=files / "elmo.hdf5"),
        untrained.InferSent(
            vectors, version=2, checkpoint=files / "infersent.pkl", check_vectors=False
        ),
    ]
    expected, stored = [one.encode(TEXTS) for one in encoders], pickle.dumps(encoders)
    shutil.rmtree(files)
    np.testing.assert_equal([one.encode(TEXTS) for one in pickle.loads(stored)], expected)


@dataclass(eq=False, kw_only=True)
class Shifted(BOREP):
    """Is fitted, but has no state(), and holds something that cannot be pickled."""

    def prepare(self, training, everything):
        self.shift, self.lock = len(training), threading.Lock()

    def encode(self, sentences):
        return super().encode(sentences) + self.shift

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "lock"}


def test_a_users_subclass_keeps_its_attributes(vectors):
    encoder = Shifted(vectors, dim=4).fit(TEXTS)
    for other in again(encoder), deepcopy(encoder):
        np.testing.assert_array_equal(other.encode(TEXTS), encoder.encode(TEXTS))


@pytest.mark.slow
def test_joblibs_workers_get_the_same_encoders(vectors):
    encoders = [kind(vectors).fit(TEXTS) for kind in (SIF, Shifted)]
    found = Parallel(n_jobs=2)(delayed(one.encode)(TEXTS) for one in encoders)
    for features, encoder in zip(found, encoders, strict=True):
        np.testing.assert_allclose(features, encoder.encode(TEXTS), atol=1e-5)


def test_what_a_later_release_pickled_is_refused(vectors, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(pickling, "FORMAT", pickling.FORMAT + 1)
        stored = pickle.dumps(BOE(vectors))
    for one in stored, pickle.dumps(BOE(vectors)).replace(b"BOE", b"NEW"):
        with pytest.raises(InputError, match="needs a newer version of untrained"):
            pickle.loads(one)


def test_a_released_pickle_of_a_sentence_transformer_gets_no_new_prompts(tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(shutil.copytree(INPUTS / "model", tmp_path / "e5-base")))
    released = object.__new__(ForeignEncoder)
    released.__setstate__({"model": model, "device": "cpu", "_is_built": True})
    plain = model.encode(TEXTS)
    assert not np.allclose(ForeignEncoder(model).encode(TEXTS), plain, atol=1e-5)
    for encoder in released, again(released):
        np.testing.assert_allclose(encoder.encode(TEXTS), plain, atol=1e-5)
