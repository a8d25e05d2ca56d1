import json
import pickle
import shutil
import socket

import huggingface_hub.constants
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from untrained.errors import InputError
from untrained.vectors.keys import as_keys
from untrained.vectors.sources import HubVectors, load_vectors

TABLE = np.array([[9, 9], [1, 2], [3, 6], [5, 0]], np.float32)
BERT_TABLE = "bert.embeddings.word_embeddings.weight"


def word_piece():
    pieces = {"[UNK]": 0, "cat": 1, "##s": 2, "-": 3}
    tokeniser = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
    tokeniser.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokeniser.enable_padding(length=8, pad_id=3)  # sentence-transformers saves both of these
    tokeniser.enable_truncation(1)
    return tokeniser


def save_model(folder, tokeniser=None, tensors=None):
    folder.mkdir(parents=True, exist_ok=True)
    (tokeniser or word_piece()).save(str(folder / "tokenizer.json"))
    save_file(tensors or {BERT_TABLE: TABLE}, folder / "model.safetensors")
    return str(folder)


def test_a_word_is_the_mean_of_its_known_pieces(tmp_path):
    vectors = HubVectors(save_model(tmp_path), std=None).open()
    matrix, known = vectors.lookup(["cat", "cats", "cat-dog", "dog", "", "\ud800"])
    assert matrix.tolist() == [[1, 2], [2, 4], [3, 1], [0, 0], [0, 0], [0, 0]]
    assert known.tolist() == [True, True, True, False, False, False]


def test_a_word_can_be_the_sum_of_its_pieces(tmp_path):
    mean, summed = (HubVectors(save_model(tmp_path), None, None, p).open() for p in ("mean", "sum"))
    for vectors in summed, pickle.loads(pickle.dumps(summed)):
        assert vectors.lookup(["cat", "cats", "dog"])[0].tolist() == [[1, 2], [4, 8], [0, 0]]
    assert summed.identity == mean.identity | {"pieces": "sum"} and "pieces" not in mean.identity
    assert as_keys(summed).endswith(" vectors.pieces=sum")


def test_the_table_is_rescaled(tmp_path):
    vectors = HubVectors(save_model(tmp_path)).open()
    np.testing.assert_allclose(vectors["cat"], TABLE[1] * 0.38 / TABLE.std(), rtol=1e-6)


def test_load_vectors_opens_a_models_table(tmp_path, monkeypatch):
    model = save_model(tmp_path / "tiny")
    assert load_vectors(f"hub:{model}").identity == HubVectors(model).open().identity
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    with pytest.raises(InputError, match="--model sentence-transformers/all-MiniLM-L6-v2"):
        load_vectors("hub")


def test_byte_level_words_get_their_leading_space(tmp_path):
    tokeniser = Tokenizer(models.BPE({"a": 0, "Ġ": 1, "Ġa": 2}, [("Ġ", "a")]))
    tokeniser.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    model = save_model(tmp_path, tokeniser, {"transformer.wte.weight": TABLE})
    assert HubVectors(model, std=None).open()["a"].tolist() == [3, 6]


def test_sentencepieces_blank_does_not_make_a_word_known(tmp_path):
    pieces = [("<unk>", 0.0), ("▁", -1.0), ("a", -1.0), ("▁cat", -1.0)]
    tokeniser = Tokenizer(models.Unigram(pieces, unk_id=0))
    tokeniser.pre_tokenizer = pre_tokenizers.Metaspace()
    model = save_model(tmp_path, tokeniser, {"shared.weight": TABLE})
    matrix, known = HubVectors(model, std=None).open().lookup(["cat", "a", "☃"])
    assert (matrix.tolist(), known.tolist()) == ([[5, 0], [2, 4], [0, 0]], [True, True, False])


@pytest.mark.parametrize("name", ["embedding.weight", "embeddings"])
@pytest.mark.parametrize("subfolder", ["", "0_StaticEmbedding"])
def test_a_static_models_table(tmp_path, name, subfolder):
    save_model(tmp_path / subfolder, tensors={name: TABLE})
    (tmp_path / "modules.json").write_text(json.dumps([{"path": subfolder}]))
    vectors = HubVectors(str(tmp_path), std=None).open()
    assert (vectors["cats"].tolist(), vectors.nbytes) == ([2, 4], TABLE.nbytes)
    assert vectors.source.open().identity == vectors.identity


def test_the_keys_of_a_folders_table_name_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vectors = HubVectors(save_model(tmp_path / "models" / "own"), std=None).open()
    assert as_keys(vectors) == "vectors=hub vectors.model=models/own vectors.std=null"


def test_model2vec_shares_and_weighs_rows(tmp_path):
    extras = {"mapping": np.array([0, 1, 1, 0]), "weights": np.array([1.0, 2.0, 4.0, 1.0])}
    model = save_model(tmp_path, tensors={"embeddings": TABLE[:2], **extras})
    assert HubVectors(model, std=None).open()["cats"].tolist() == [3, 6]


def test_a_bfloat16_shard(tmp_path):
    word_piece().save(str(tmp_path / "tokenizer.json"))
    values = (TABLE.view("<u4") >> 16).astype("<u2").tobytes()
    layout = json.dumps({BERT_TABLE: {"dtype": "BF16", "shape": [4, 2], "data_offsets": [0, 16]}})
    (tmp_path / "two").write_bytes(len(layout).to_bytes(8, "little") + layout.encode() + values)
    index = {"weight_map": {"bert.pooler.weight": "one", BERT_TABLE: "two"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert HubVectors(str(tmp_path), std=None).open()["cats"].tolist() == [2, 4]


def test_identity_holds_content_and_settings_but_no_path(tmp_path):
    here, there = save_model(tmp_path / "here/tiny"), save_model(tmp_path / "there/tiny")
    other = save_model(tmp_path / "other/tiny", tensors={BERT_TABLE: TABLE + 1})
    identity = HubVectors(here).open().identity
    assert (identity["model"], identity["std"]) == ("tiny", 0.38)
    assert json.dumps(identity) == json.dumps(HubVectors(there).open().identity)
    assert identity["content"] != HubVectors(other).open().identity["content"]


def test_a_cached_model_needs_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    with pytest.raises(InputError, match="untrained data fetch --model lab/tiny"):
        HubVectors("lab/tiny").open()
    monkeypatch.delenv("UNTRAINED_OFFLINE")
    commit = "a" * 40
    save_model(tmp_path / "models--lab--tiny/snapshots" / commit)
    assert HubVectors("lab/tiny", commit, std=None).open()["cat"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: (model / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda model: (model / "model.safetensors").unlink(), "Pickled weights are never"),
        (lambda model: (model / "model.safetensors").write_text("x"), "Cannot load the model"),
        (lambda model: save_model(model, tensors={"conv.weight": TABLE}), "no table"),
        (lambda model: save_model(model, tensors={BERT_TABLE: TABLE[:2]}), "lacks word pieces"),
        (lambda model: save_model(model, tensors={BERT_TABLE: TABLE * np.nan}), "not finite"),
        (shutil.rmtree, "There is no folder"),
    ],
)
def test_an_unusable_model_gets_its_message(tmp_path, monkeypatch, damage, message):
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    model = save_model(tmp_path / "tiny")
    damage(tmp_path / "tiny")
    with pytest.raises(InputError, match=message):
        HubVectors(model).open()
