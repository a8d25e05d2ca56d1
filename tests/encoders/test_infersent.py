import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.loopback import server_fixture  # noqa: F401
from untrained import load_vectors
from untrained.encoders.trained.infersent import InferSent
from untrained.encoders.trained.infersent_files import write_checkpoint
from untrained.errors import InputError
from untrained.io.downloads import DownloadError
from untrained.io.tensors import write_tensors
from untrained.vectors.published import PUBLICATIONS
from untrained.vectors.random import RandomVectors

WORDS = ["<s>", "</s>", "<p>", "</p>", "a", "dog", "cat", "barks"]
SENTENCES = [
    ["a", "dog", "barks", "a"],
    ["a", "unknown", "cat", "unknown", "barks"],  # the longest, until its unknown words go
    ["a", "dog"],
    ["unknown"],
    [],
]
MARKERS = {1: ("<s>", "</s>"), 2: ("<p>", "</p>"), 3: ("<s>", "</s>")}

pytestmark = pytest.mark.filterwarnings("ignore:InferSent . was trained with")


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    rows = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(str)
    path.write_text("".join(f"{w} {' '.join(row)}\n" for w, row in zip(WORDS, rows, strict=True)))
    return load_vectors(path)


@pytest.fixture(scope="module")
def lstm():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return torch.nn.LSTM(5, 7, bidirectional=True).requires_grad_(False)


@pytest.fixture
def files(tmp_path, lstm, vectors):
    """A checkpoint for each version. The published ones are older than PyTorch's zip format."""
    files = {1: tmp_path / "one.pkl", 2: tmp_path / "two.pkl", 3: tmp_path / "three.safetensors"}
    state = lstm.state_dict(prefix="enc_lstm.")
    torch.save(state, files[1], _use_new_zipfile_serialization=False)
    torch.save(state, files[2])
    write_checkpoint(files[3], lstm.state_dict(), {"vectors": vectors.identity})
    return files


def plain_features(lstm, vectors, sentences, version, padding):
    start, end = MARKERS[version]
    known = [[word for word in [start, *s, end] if word in vectors] for s in sentences]
    states = [lstm(torch.from_numpy(vectors.lookup(words)[0]))[0] for words in known]
    return torch.nn.utils.rnn.pad_sequence(states, padding_value=padding).amax(0)


@pytest.mark.parametrize(
    ("version", "settings", "padded"),
    [
        (1, {}, True),
        (1, {"pool_padding": None}, False),
        (2, {}, False),
        (2, {"pool_padding": "sorted"}, True),
        (3, {}, False),
    ],
)
def test_matches_torch(files, lstm, vectors, version, settings, padded):
    encoder = InferSent(vectors, version=version, checkpoint=files[version], **settings)
    expected = plain_features(lstm, vectors, SENTENCES, version, 0 if padded else -np.inf)
    np.testing.assert_allclose(encoder.encode(SENTENCES), expected, atol=1e-6)
    assert (encoder.dim, encoder.identity["version"]) == (14, version)
    assert encoder.batch_dependent == ("pool_padding" in encoder.identity) == padded


def test_max_tokens_keeps_the_markers(files, lstm, vectors):
    features = InferSent(vectors, checkpoint=files[3], max_tokens=2).encode(SENTENCES)
    expected = plain_features(lstm, vectors, [s[:2] for s in SENTENCES], 3, -np.inf)
    np.testing.assert_allclose(features, expected, atol=1e-6)


def test_only_the_max_takes_in_padding(files, vectors):
    assert not InferSent(vectors, version=1, checkpoint=files[1], pooling="mean").batch_dependent


def test_random_weights_follow_the_seed(demo_vectors, sentences):
    features, same, other = (
        InferSent(demo_vectors, weights="random", dim=8, seed=seed).encode(sentences)
        for seed in (1, 1, 2)
    )
    assert features.shape == (len(sentences), 8) and np.isfinite(features).all()
    np.testing.assert_array_equal(features, same)
    assert not np.allclose(features, other, atol=1e-2)


def test_identity_follows_the_weights_and_not_the_file(files, lstm, vectors):
    def identity(path):
        return InferSent(vectors, version=2, checkpoint=path).identity

    assert identity(files[1]) == identity(files[2])
    torch.save({k: -v for k, v in lstm.state_dict(prefix="enc_lstm.").items()}, files[1])
    assert identity(files[1]) != identity(files[2])


@pytest.mark.filterwarnings("error")
def test_refuses_other_word_vectors(files, vectors, monkeypatch):
    small = replace(PUBLICATIONS["glove"], words=len(WORDS), dim=5)
    monkeypatch.setitem(PUBLICATIONS, "glove", small)
    monkeypatch.setitem(PUBLICATIONS, "fasttext", replace(PUBLICATIONS["fasttext"], dim=5))
    for version in (1, 3):
        own = {"version": version, "checkpoint": files[version]}
        with pytest.raises(InputError, match="is given others"):
            InferSent(RandomVectors(dim=5), **own)
        unchecked = InferSent(RandomVectors(dim=5), check_vectors=False, **own)
        assert unchecked.identity == InferSent(vectors, **own).identity
    with pytest.raises(InputError, match="vectors=fasttext"):
        InferSent(vectors, version=2, checkpoint=files[2])
    with pytest.raises(InputError, match="of width 5, not 6"):
        InferSent(RandomVectors(dim=6), checkpoint=files[3])


def test_never_runs_a_checkpoints_code(tmp_path, vectors):
    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Code(), tmp_path / "code.pkl")
    with pytest.raises(InputError, match="code is never loaded"):
        InferSent(vectors, version=1, checkpoint=tmp_path / "code.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"enc_lstm.weight_ih_l1": torch.zeros(28, 14)}, "and nothing else"),
        ({"enc_lstm.bias_ih_l0": "text"}, "and nothing else"),
        ({"enc_lstm.bias_ih_l0": torch.zeros(27)}, "has the shape (27,), not (28,)"),
        ({"enc_lstm.bias_ih_l0": torch.full((28,), torch.nan)}, "NaN or infinite"),
    ],
)
def test_refuses_other_weights(tmp_path, lstm, vectors, change, message):
    torch.save({**lstm.state_dict(prefix="enc_lstm."), **change}, tmp_path / "other.pkl")
    with pytest.raises(InputError, match=re.escape(message)):
        InferSent(vectors, version=1, checkpoint=tmp_path / "other.pkl")


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("kept", [0, -20])
def test_refuses_a_file_cut_short(files, vectors, version, kept):
    files[version].write_bytes(files[version].read_bytes()[:kept])
    with pytest.raises(InputError, match="is damaged"):
        InferSent(vectors, version=version, checkpoint=files[version])


def test_refuses_settings_and_formats_that_do_not_fit(files, lstm, vectors, tmp_path, monkeypatch):
    save_file(lstm.state_dict(prefix="enc_lstm."), tmp_path / "foreign")
    write_tensors(tmp_path / "newer", "infersent", lstm.state_dict(), {}, version=2)
    for settings, message in [
        ({"checkpoint": files[1]}, "set version=1 or 2"),
        ({"checkpoint": files[3], "version": 1}, "set version=3"),
        ({"checkpoint": files[3], "weights": "random"}, "takes no checkpoint"),
        ({"version": 3}, "untrained train"),
        ({"checkpoint": tmp_path}, "Cannot read"),
        ({"checkpoint": tmp_path / "foreign"}, "was not written by `untrained train`"),
        ({"checkpoint": tmp_path / "newer"}, "newer version"),
    ]:
        with pytest.raises(InputError, match=message):
            InferSent(vectors, **settings)


@pytest.mark.parametrize(("version", "settings"), [(1, {}), (2, {"version": 2})])
def test_downloads_the_published_checkpoint_once(server, files, vectors, version, settings):
    address = f"https://dl.fbaipublicfiles.com/infersent/infersent{version}.pkl"
    server.files[address] = b"<html>Access denied</html>"
    with pytest.raises(DownloadError, match="is damaged"):
        InferSent(vectors, **settings)
    server.files[address] = files[version].read_bytes()
    given = InferSent(vectors, version=version, checkpoint=files[version])
    for _ in range(2):
        assert InferSent(vectors, **settings).identity == given.identity
    assert server.asked == [address] * 2
