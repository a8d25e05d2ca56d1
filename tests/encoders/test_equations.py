import math
from functools import partial
from typing import get_args

import numpy as np
import pytest
import torch

from tests.encoders import plain
from untrained import BOE, BOREP, ESN, RandLSTM, UntrainedError, load_vectors
from untrained.encoders.pooling import Pooling
from untrained.initialisers import Init, generator_for, random_matrix

poolings = pytest.mark.parametrize("pooling", get_args(Pooling))


def assert_matches(encoder, sentences, plain_features):
    expected = [plain_features(tokens) for tokens in sentences]
    np.testing.assert_allclose(encoder.encode(sentences), expected, atol=1e-5, rtol=1e-5)


@poolings
def test_boe_pools_word_vectors(demo_vectors, sentences, pooling):
    encoder = BOE(demo_vectors, pooling=pooling)
    assert_matches(encoder, sentences, lambda s: plain.pool(plain.embed(demo_vectors, s), pooling))


@poolings
@pytest.mark.parametrize("dim", [24, 4100])
def test_borep_pools_projections_and_then_applies_its_relu(demo_vectors, sentences, pooling, dim):
    encoder = BOREP(demo_vectors, dim=dim, pooling=pooling, relu=True, device="cpu")
    weight = encoder.state()["input"].numpy()

    def features(tokens):
        return plain.pool(plain.embed(demo_vectors, tokens) @ weight.T, pooling).clip(min=0)

    assert_matches(encoder, sentences, features)


def test_borep_adds_sinusoids_to_the_words(demo_vectors, sentences):
    encoder, width = BOREP(demo_vectors, dim=24, positions=True, device="cpu"), demo_vectors.dim

    def position(place):
        angles = [place / 10000 ** (2 * k / width) for k in range(width // 2)]
        return [wave(angle) for angle in angles for wave in (math.sin, math.cos)]

    def features(tokens):
        words = plain.embed(demo_vectors, tokens)
        words = words + [position(place + 1) for place in range(len(words))]
        return (words @ encoder.state()["input"].numpy().T).max(0)

    assert_matches(encoder, sentences, features)


@poolings
def test_randlstm_is_torchs_lstm(demo_vectors, sentences, pooling):
    encoder = RandLSTM(demo_vectors, dim=24, pooling=pooling, init="he", device="cpu")
    assert_matches(encoder, sentences, lambda tokens: plain.lstm_features(encoder, tokens))


def test_pooling_over_padding_is_torchs_padded_output(demo_vectors, sentences):
    encoder = RandLSTM(demo_vectors, dim=24, pool_padding="sorted", device="cpu")
    words = [torch.from_numpy(plain.embed(demo_vectors, tokens)) for tokens in sentences]
    packed = plain.torch_lstm(encoder)(torch.nn.utils.rnn.pack_sequence(words, False))[0]
    expected = torch.nn.utils.rnn.pad_packed_sequence(packed)[0].amax(0)
    assert encoder.batch_dependent
    np.testing.assert_allclose(encoder.encode(sentences), expected, atol=1e-6)


@poolings
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "relu", "input_scale": 0.3, "leak_rate": 0.4},
        {"activation": "tanh", "input_scale": 0.8, "leak_rate": 0.7},
        {"concat_input": True, "dim": 96},
    ],
    ids=str,
)
def test_esn_follows_its_equations(demo_vectors, sentences, pooling, settings):
    encoder = ESN(demo_vectors, pooling=pooling, device="cpu", **{"dim": 24, **settings})
    assert_matches(encoder, sentences, lambda tokens: plain.esn_features(encoder, tokens))


def radius(matrix):
    return abs(np.linalg.eigvals(matrix.double().numpy())).max()


@pytest.mark.parametrize(("units", "seed"), [(50, 0), (300, 1), (300, 2), (600, 3), (1024, 4)])
def test_esn_radius_is_that_of_dense_eigenvalues(demo_vectors, units, seed):
    encoder = ESN(demo_vectors, dim=2 * units, seed=seed, spectral_radius=0.9, sparsity=0.25)
    for direction in ("forward", "backward"):
        recurrent = encoder.state()[f"{direction}/recurrent"].cpu()
        assert radius(recurrent) == pytest.approx(0.9, rel=1e-4)
        assert set((recurrent == 0).sum(0).tolist()) == {math.ceil(units / 4)}


def test_esn_can_be_scaled_before_its_zeros_are_set(demo_vectors):
    settings = {"dim": 600, "spectral_radius": 1.0, "radius_before_sparsity": True}
    dense = ESN(demo_vectors, sparsity=0, **settings).state()["forward/recurrent"].cpu()
    sparse = ESN(demo_vectors, sparsity=0.75, **settings).state()["forward/recurrent"].cpu()
    assert radius(dense) == pytest.approx(1, rel=1e-4)
    assert torch.equal(sparse[sparse != 0], dense[sparse != 0])
    assert radius(sparse) == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("init", get_args(Init))
def test_initialisers_are_pytorchs(init):
    fills = {
        "heuristic": lambda m, generator: m.uniform_(-0.125, 0.125, generator=generator),
        "uniform": lambda m, generator: m.uniform_(-0.1, 0.1, generator=generator),
        "normal": torch.nn.init.normal_,
        "orthogonal": torch.nn.init.orthogonal_,
        "he": torch.nn.init.kaiming_uniform_,
        "xavier": torch.nn.init.xavier_uniform_,
    }
    expected = fills[init](torch.empty(200, 64), generator=generator_for(1, "w"))
    torch.testing.assert_close(random_matrix(init, 200, 64, generator_for(1, "w")), expected)


def test_lstm_heuristic_is_by_hidden_size_and_always_draws_the_biases(demo_vectors):
    heuristic, normal = (
        RandLSTM(demo_vectors, dim=200, init=init).state() for init in ("heuristic", "normal")
    )
    assert float(heuristic["forward/input"].abs().max()) == pytest.approx(0.1, rel=0.01)
    assert float(normal["forward/recurrent"].std()) == pytest.approx(1, rel=0.02)
    assert torch.equal(heuristic["forward/bias"], normal["forward/bias"])
    assert 0.15 < normal["forward/bias"].abs().max() <= 0.2  # the sum of two


def test_unknown_words_and_long_sentences(tmp_path):
    (tmp_path / "v.txt").write_text("Paris 1 0\nparis 2 0\nrome 0 3\n")
    vectors, tokens = load_vectors(tmp_path / "v.txt"), [["PARIS", "Rome", "oslo", "paris"]]
    assert BOE(vectors, pooling="sum").encode(tokens).tolist() == [[2, 0]]
    recasing = BOE(vectors, pooling="sum", unknown_words="recase", max_tokens=3)
    assert recasing.encode(tokens).tolist() == [[1, 3]]
    assert (BOE(vectors).coverage(tokens), recasing.coverage(tokens)) == (0.25, 0.75)


@pytest.mark.parametrize("kind", [BOREP, RandLSTM, ESN])
def test_little_memory_changes_nothing(demo_vectors, sentences, kind, monkeypatch):
    encoder, many = kind(demo_vectors, dim=24), [a + b for a in sentences[:25] for b in sentences]
    expected = encoder.encode(many)
    monkeypatch.setattr("untrained.devices._CPU_WORKING_BYTES", 64)
    np.testing.assert_allclose(encoder.encode(many), expected, atol=1e-6)


def test_each_prefix_and_suffix_is_computed_once(demo_vectors, sentences, monkeypatch):
    known = [tuple(word for word in s if word in demo_vectors) for s in sentences]
    known = [s for s in known if s]
    encoder, rows = ESN(demo_vectors, dim=8), []
    monkeypatch.setattr(
        encoder, "_advance", lambda drive, _: (rows.append(len(drive)) or drive, None)
    )
    encoder.encode(known)
    prefixes = {s[: n + 1] for s in known for n in range(len(s))}
    suffixes = {s[n:] for s in known for n in range(len(s))}
    assert sum(rows) == len(prefixes) + len(suffixes)


def test_variants_that_share_a_pass_get_the_bits_that_they_would_alone(demo_vectors, sentences):
    variants = [
        ESN(demo_vectors, dim=24, activation="relu", input_scale=scale, pooling=pooling)
        for scale in (0.01, 0.2)
        for pooling in ("mean", "max", "hier")
    ]
    lead, unique = variants[0], sorted(set(map(tuple, sentences)))
    assert all(variant.shared_identity == lead.shared_identity for variant in variants)
    shared = lead.embed_variants(variants, unique, partial(torch.empty, device=lead.torch_device))
    for variant, features in zip(variants, shared, strict=True):
        assert np.array_equal(features.cpu(), variant.encode(unique))
    assert ESN(demo_vectors, activation="tanh", input_scale=2).shared_identity["input_scale"] == 2


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (RandLSTM, {"dim": 7}, "dim=7 is odd"),
        (ESN, {"dim": 64, "concat_input": True}, "leaves no units"),
        (ESN, {"sparsity": 1}, "sparsity=1 is not valid: it should be less than 1"),
        (BOREP, {"init": "kaiming"}, "'orthogonal', 'he' or 'xavier'"),
        (BOREP, {"seed": -1}, "seed=-1 is not valid"),
        (BOREP, {"dim": True}, "should be a number"),
        (BOE, {"device": "gpu"}, "Choices: auto, cpu, cuda"),
        (BOE, {"device": "cuda:99"}, "PyTorch sees"),
        (RandLSTM, {"pool_padding": "sorted", "pooling": "mean"}, "needs pooling=max"),
    ],
)
def test_bad_settings_are_named(demo_vectors, kind, settings, message):
    with pytest.raises(UntrainedError, match=message):
        kind(demo_vectors, **settings).encode(["a"])


def test_settings_cannot_change_under_drawn_weights(demo_vectors):
    with pytest.raises(AttributeError, match="seed is fixed"):
        BOREP(demo_vectors).seed = 3
