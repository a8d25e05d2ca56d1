import json
import re
import sys

import h5py
import numpy as np
import pytest
from scipy.special import expit

from tests.loopback import server_fixture  # noqa: F401
from untrained.encoders.trained.elmo import ELMo
from untrained.encoders.trained.elmo.options import as_options
from untrained.encoders.trained.elmo.weights import weight_shapes
from untrained.errors import InputError, UntrainedError
from untrained.io.downloads import DownloadError

# The clips are low enough to be reached, and words are cut after six bytes.
OPTIONS = {
    "char_cnn": {
        "embedding": {"dim": 3},
        "filters": [[1, 2], [3, 5]],
        "activation": "tanh",
        "n_highway": 2,
        "max_characters_per_token": 8,
    },
    "lstm": {
        "n_layers": 2,
        "dim": 6,
        "projection_dim": 4,
        "cell_clip": 0.8,
        "proj_clip": 0.5,
        "use_skip_connections": True,
    },
}
SENTENCES = [
    ["a", "dog", "barks"],
    ["a", "dog", "sleeps", "peacefully"],
    ["a", "cat", "barks"],
    ["собака", "</S>", ""],
    ["a"],
]
ADDRESS = (
    "https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/"
    "elmo_2x4096_512_2048cnn_2xhighway_"
)


def changed(group, **values):
    return {**OPTIONS, group: {**OPTIONS[group], **values}}


def write_model(folder, seed=0):
    folder.mkdir(exist_ok=True)
    files = {"options": folder / "options.json", "checkpoint": folder / "weights.hdf5"}
    files["options"].write_text(json.dumps(OPTIONS))
    draw = np.random.default_rng(seed)
    with h5py.File(files["checkpoint"], "w") as file:
        for name, shape in weight_shapes(as_options(OPTIONS)).items():
            file[name] = draw.normal(0, 0.6, shape).astype(np.float32)
    return files


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("elmo"))


def plain_word(file, word):
    spelling = {"<S>": [256], "</S>": [257]}.get(word, list(word.encode()[:6]))
    characters = file["char_embed"][:][[258, *spelling, 259, *[260] * 6][:8]].astype(float)
    found = []
    for index, span in enumerate([1, 3]):
        kernel, bias = file[f"CNN/W_cnn_{index}"][0], file[f"CNN/b_cnn_{index}"][:]
        windows = [characters[at : at + span] for at in range(9 - span)]
        found.append(np.max([np.tanh(np.tensordot(w, kernel) + bias) for w in windows], axis=0))
    x = np.concatenate(found)
    for highway in (file["CNN_high_0"], file["CNN_high_1"]):
        gate = expit(x @ highway["W_carry"] + highway["b_carry"])
        x = (1 - gate) * x + gate * np.maximum(
            x @ highway["W_transform"] + highway["b_transform"], 0
        )
    return x @ file["CNN_proj/W_proj"] + file["CNN_proj/b_proj"]


def plain_lstm(cell, inputs):
    hidden, memory = np.zeros(4), np.zeros(6)
    for x in inputs:
        i, g, f, o = np.split(np.concatenate([x, hidden]) @ cell["W_0"] + cell["B"], 4)
        memory = (expit(f + 1) * memory + expit(i) * np.tanh(g)).clip(-0.8, 0.8)
        hidden = (expit(o) * np.tanh(memory) @ cell["W_P_0"]).clip(-0.5, 0.5)
        yield hidden


def plain_layers(file, sentence):
    """[directions, words, layers, width]"""
    words = np.array([plain_word(file, word) for word in ["<S>", *sentence, "</S>"]])
    directions = []
    for index, inputs in enumerate([words, words[::-1]]):
        stack = file[f"RNN_{index}/RNN/MultiRNNCell"]
        first = np.array(list(plain_lstm(stack["Cell0/LSTMCell"], inputs)))
        second = first + list(plain_lstm(stack["Cell1/LSTMCell"], first))
        directions.append(np.stack([inputs, first, second], axis=1)[1:-1])
    return np.array(directions)


@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize(
    ("layers", "mix"),
    [
        ("mean", [[1 / 3] * 3]),
        ("top", [[0, 0, 1]]),
        ([0.5, -1, 2], [[0.5, -1, 2]]),
        ("concat", np.eye(3)),
    ],
)
def test_follows_its_equations(files, layers, mix, pooling):
    with h5py.File(files["checkpoint"]) as file:
        states = [np.array(mix) @ plain_layers(file, sentence) for sentence in SENTENCES]
    expected = [getattr(own, pooling)(axis=1).ravel() for own in states]
    encoder = ELMo(**files, layers=layers, pooling=pooling)
    np.testing.assert_allclose(encoder.encode(SENTENCES), expected, atol=1e-5)
    assert encoder.dim == len(expected[0])


@pytest.fixture
def toy(real_data):
    folder = real_data / "elmo"
    return {"options": folder / "options.json", "checkpoint": folder / "lm_weights.hdf5"}


def test_words_match_allennlp(real_data, toy):
    words = (real_data / "elmo/vocab_test.txt").read_text().split()
    with h5py.File(real_data / "elmo/elmo_token_embeddings.hdf5") as file:
        expected = file["embedding"][:]
    features = ELMo(**toy, layers=[1, 0, 0]).encode([[word] for word in words])
    np.testing.assert_allclose(features, np.tile(expected, 2), atol=1e-5)


@pytest.mark.parametrize("index", range(3))
def test_every_state_of_the_top_layer_matches_allennlp(real_data, toy, index):
    # Only each list's first sentence: the reference carries its state on to the others.
    words = json.loads((real_data / "elmo/sentences.json").read_text())[index][0].split()
    with h5py.File(real_data / f"elmo/lm_embeddings_{index}.hdf5") as file:
        forward, backward = file["0"][:]
    last = ELMo(**toy, layers="top", pooling="last")
    prefixes = last.encode([words[: at + 1] for at in range(len(words))])
    suffixes = last.encode([words[at:] for at in range(len(words))])
    np.testing.assert_allclose(prefixes[:, :16], forward, atol=1e-5)
    np.testing.assert_allclose(suffixes[:, 16:], backward, atol=1e-5)
    mean = ELMo(**toy, layers="top").encode([words])[0]
    np.testing.assert_allclose(mean, np.hstack([forward, backward]).mean(0), atol=1e-5)


def test_random_weights_follow_the_seed_and_keep_no_state():
    sentences = [*SENTENCES, [], ["\ud800"], ["long"] * 300]
    encoder, same, other = (ELMo(weights="random", options=OPTIONS, seed=s) for s in (1, 1, 2))
    features = encoder.encode(sentences)
    assert np.isfinite(features).all()
    np.testing.assert_allclose([same.encode([s])[0] for s in sentences], features, atol=1e-5)
    assert not np.allclose(other.encode(sentences), features, atol=1e-2)
    assert encoder.encode([]).shape == (0, 8)
    assert ELMo(weights="random").dim == 1024


def test_identity_follows_content_and_not_paths(files, tmp_path):
    identity = ELMo(**files).identity
    copy = write_model(tmp_path / "copy")
    copy["options"].write_text(json.dumps({"epochs": 3, **OPTIONS}, indent=2), "utf-16")
    assert ELMo(**copy).identity == identity
    assert ELMo(**write_model(tmp_path / "other", seed=1)).identity != identity
    assert ELMo(**{**files, "options": changed("lstm", cell_clip=3)}).identity != identity


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": changed("lstm", dim=7)}, "W_0 has the shape (8, 24), not (8, 28)"),
        ({"options": changed("lstm", n_layers=3)}, "Cell2/LSTMCell/W_0 is missing"),
        ({"options": changed("lstm", n_layers=1)}, "it has more layers"),
        ({"options": changed("char_cnn", n_highway=1)}, "it has more layers"),
        ({"options": changed("lstm", use_skip_connections=False)}, "connections should be True"),
        ({"options": changed("char_cnn", filters=[[9, 1]])}, "a filter is wider"),
        ({"options": {"lstm": OPTIONS["lstm"]}}, "char_cnn is missing"),
        ({"options": __file__}, "which is JSON"),
        ({"options": "absent.json"}, "Cannot read"),
        ({"options": None}, "both options and checkpoint"),
        ({"checkpoint": __file__}, "not ELMo's HDF5 file"),
        ({"checkpoint": "absent.hdf5"}, "no such file"),
        ({"weights": "random"}, "takes no checkpoint"),
        ({"layers": [1, 1]}, "should be 3 weights"),
        ({"layers": [0, 0, 0]}, "not all zero"),
    ],
)
def test_refuses_what_does_not_fit(files, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        ELMo(**{**files, **settings})


def test_downloads_the_published_files_once_and_keeps_no_wrong_one(server, files):
    server.files[ADDRESS + "options.json"] = files["options"].read_bytes()
    server.files[ADDRESS + "weights.hdf5"] = b"<html>Access denied</html>"
    with pytest.raises(DownloadError, match="not ELMo's HDF5 file"):
        ELMo()
    server.files[ADDRESS + "weights.hdf5"] = files["checkpoint"].read_bytes()
    assert ELMo().identity == ELMo(**files).identity
    np.testing.assert_array_equal(ELMo().encode(SENTENCES), ELMo(**files).encode(SENTENCES))
    assert server.asked == [ADDRESS + "options.json", *[ADDRESS + "weights.hdf5"] * 2]


def test_names_the_extra_before_any_download(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(UntrainedError, match=re.escape(".[elmo]")):
        ELMo()
    assert not server.asked
