"""What must hold for every file in conf/encoder."""

import pickle
import random

import numpy as np
import pytest
import torch
import yaml

from tests.commands import ROOT
from tests.encoders.own import Hashing
from tests.encoders.test_elmo import OPTIONS as SMALL_ELMO
from tests.encoders.test_pickles import layout_in
from tests.endpoint import endpoint_fixture  # noqa: F401
from untrained.sweeps.loader import Loader
from untrained.sweeps.request import Blueprint
from untrained.text import as_sentences

GROUPS = {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob("conf/encoder/*.yaml")}
# Each case: the encoder's settings, and the top-level ones, that differ from the defaults.
CASES = {name: ({}, {}) for name in GROUPS} | {
    "custom": ({"_target_": "tests.encoders.own.Hashing"}, {}),
    "elmo": ({"weights": "random", "options": SMALL_ELMO}, {}),
    "infersent": ({"weights": "random"}, {}),
    "hub random": ({"weights": "random"}, {}),
    "hub max": ({"layer": 1}, {"pooling": "max"}),
    "randlstm last": ({}, {"pooling": "last"}),
    "sif projected": ({}, {"project_to": 7}),
}
UNSEEDED = {
    "boe",
    "tfidf",
    "sif",
    "hub",
    "hub max",
    "precomputed",
    "endpoint",
    "ngrams",
    "bm25",
    "lsa",
}
ODD = [[], ["qzx", "xzq"], ["собака", "犬", "🐕"]]


@pytest.fixture(scope="module")
def odd_sentences(sentences):
    return [*ODD, sentences[0][:1] * 1000]


@pytest.fixture(scope="module")
def precomputed_files(tmp_path_factory, sentences, odd_sentences):
    folder = tmp_path_factory.mktemp("precomputed")
    lines = [" ".join(sentence) for sentence in sentences + odd_sentences]
    (folder / "in.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    np.save(folder / "out.npy", Hashing(0).encode(lines).double().numpy())
    return {"model": "other", "sentences": folder / "in.txt", "features": folder / "out.npy"}


@pytest.fixture(params=sorted(CASES))
def case(request):
    return request.param


@pytest.fixture
def make(case, request, sentences, precomputed_files):
    name, (own, top) = case.split()[0], CASES[case]
    group = (
        {"_name_": name} | GROUPS[name] | own | (precomputed_files if name == "precomputed" else {})
    )
    if name == "hub":
        group["model"] = str(request.getfixturevalue("tiny_bert"))
    if name == "endpoint":
        server = request.getfixturevalue("endpoint")
        group |= {"url": server.url, "model": server.model}
    vectors = {"_name_": "demo", "_target_": "untrained.sweeps.loader.DemoVectors"}
    config = {"encoder": group, "vectors": vectors, "dim": 16}
    config |= dict.fromkeys(["init", "pooling", "project_to", "join", "fuse"])

    def build(seed=10, device="cpu"):
        return Loader().encoder(Blueprint.from_config(config | top), seed, device)[0].fit(sentences)

    return build


def encoded(encoder, sentences):
    features = encoder.encode(sentences)
    return features.toarray() if encoder.sparse else features


def test_shape_type_and_name(case, make, sentences):
    encoder = make()
    features = encoded(encoder, sentences)
    assert (features.shape, features.dtype) == ((len(sentences), encoder.width), np.float32)
    assert len(np.unique(features, axis=0)) > len(sentences) / 2
    assert encoded(encoder, []).shape == (0, encoder.width)
    assert encoder.name == case.split()[0]


def test_the_seed_alone_decides_the_weights(case, make, sentences):
    def global_state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = global_state()
    first, again, other = (encoded(make(seed), sentences) for seed in (0, 0, 1))
    assert global_state() == before
    np.testing.assert_array_equal(first, again)
    assert np.allclose(first, other, atol=1e-4) == (case in UNSEEDED)


def test_a_pickle_gives_the_same_vectors_and_holds_none_of_the_layout(case, make, sentences):
    encoder = make()
    expected, stored = encoded(encoder, sentences), pickle.dumps(encoder)
    again = pickle.loads(stored)
    np.testing.assert_array_equal(encoded(again, sentences), expected)
    assert again.identity == encoder.identity
    if case not in ("custom", "precomputed"):  # which only sweeps make
        assert layout_in(stored) == set()


def test_no_dependence_on_batch_or_order(make, sentences):
    encoder = make()
    together = encoded(encoder, sentences)
    alone = np.vstack([encoded(encoder, [sentence]) for sentence in sentences[-12:]])
    np.testing.assert_allclose(alone, together[-12:], atol=1e-5)
    with torch.no_grad():  # `encode` sorts, which would hide a dependence on order
        backward = encoder.embed(as_sentences(sentences[::-1]))
    backward = backward.toarray() if encoder.sparse else backward.numpy()
    np.testing.assert_allclose(backward[::-1], together, atol=1e-5)
    assert not encoder.batch_dependent


def test_odd_sentences_give_finite_vectors(case, make, odd_sentences):
    encoder = make()
    if case == "bm25":  # it weighs only the documents that it has indexed
        encoder.fit(odd_sentences)
    assert np.isfinite(encoded(encoder, odd_sentences)).all()
    assert np.isfinite(encoded(encoder, [[]])).all()


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu(make, sentences):
    expected = encoded(make(), sentences)
    encoder = make(device="cuda")
    np.testing.assert_allclose(encoded(encoder, sentences), expected, atol=1e-5)
    encoder.release()
    on_host = encoder.embed(as_sentences(sentences), torch.empty)  # as when the card is too small
    np.testing.assert_allclose(
        on_host.toarray() if encoder.sparse else on_host, expected, atol=1e-5
    )
