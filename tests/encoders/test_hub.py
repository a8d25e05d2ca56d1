import json
import shutil

import huggingface_hub.constants
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save, save_file

from untrained import HubEncoder
from untrained.encoders.trained import loading, pretrained
from untrained.errors import InputError
from untrained.raw_text import RawText


@pytest.fixture
def texts(sentences):
    return [" ".join(sentence) for sentence in sentences[:8]]


@pytest.fixture
def copy(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "tiny")


def test_it_matches_sentence_transformers(real_data, monkeypatch, capfd):
    library = pytest.importorskip("sentence_transformers")
    monkeypatch.delenv("UNTRAINED_OFFLINE")
    texts = ["A dog isn't barking.", "", "Собака лает", "word " * 900, "Two cats sleep, at last"]
    encoder = HubEncoder("sentence-transformers/all-MiniLM-L6-v2")
    features = encoder.encode(texts)
    assert capfd.readouterr() == ("", "")
    assert len(encoder.identity["revision"]) == 40
    expected = library.SentenceTransformer(encoder.model).encode(texts)
    np.testing.assert_allclose(features, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "pick"),
    [
        ({}, lambda layers: layers[2].mean(1)),
        ({"layer": 0, "prefix": "a "}, lambda layers: layers[0].mean(1)),
        ({"layer": -2, "pooling": "max"}, lambda layers: layers[1].amax(1)),
        ({"first_token": True}, lambda layers: layers[2][:, 0]),
    ],
)
def test_pooling_and_layer_match_transformers(tiny_bert, texts, settings, pick, capfd):
    from transformers import AutoModel, AutoTokenizer

    features = HubEncoder(tiny_bert, **settings).encode(texts)
    assert capfd.readouterr() == ("", "")
    model, tokenise = (kind.from_pretrained(tiny_bert) for kind in (AutoModel, AutoTokenizer))
    for text, row in zip(texts, features, strict=True):
        inputs = tokenise(settings.get("prefix", "") + text, return_tensors="pt")
        layers = model(**inputs, output_hidden_states=True).hidden_states
        np.testing.assert_allclose(row, pick(layers)[0].detach(), atol=1e-5)


@pytest.mark.parametrize("keep", [False, True])
def test_random_weights_keep_nothing_but_perhaps_the_word_embeddings(tiny_bert, keep):
    trained = dict(HubEncoder(tiny_bert)._model.named_parameters())
    fresh = HubEncoder(tiny_bert, weights="random", keep_word_embeddings=keep)._model
    kept = [name for name, value in fresh.named_parameters() if torch.equal(value, trained[name])]
    assert [name.split(".")[-2] for name in kept] == ["word_embeddings"] * keep


def test_a_folder_is_identified_by_its_content(tiny_bert, copy):
    assert HubEncoder(copy, seed=1).identity == HubEncoder(tiny_bert, seed=2).identity
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"hidden_act": "relu"}))
    assert HubEncoder(copy).identity != HubEncoder(tiny_bert).identity


def test_offline_a_whole_cached_model_is_used_and_a_part_is_not(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    commit, cached = "a" * 40, tmp_path / "models--lab--tiny"
    shutil.copytree(tiny_bert, cached / "snapshots" / commit)
    with pytest.raises(InputError, match="only in part"):  # its pooling is not known
        HubEncoder("lab/tiny", revision=commit).encode(["a"])
    (cached / ".no_exist" / commit).mkdir(parents=True)
    (cached / ".no_exist" / commit / "modules.json").touch()
    assert HubEncoder("lab/tiny", revision=commit).identity["revision"] == commit


def test_offline_a_cached_cross_encoder_is_named_as_one(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    commit, cached = "b" * 40, tmp_path / "models--cross-encoder--tiny"
    config = shutil.copytree(tiny_bert, cached / "snapshots" / commit) / "config.json"
    config.write_text(config.read_text().replace("BertModel", "BertForSequenceClassification"))
    with pytest.raises(InputError, match="is a cross-encoder"):
        HubEncoder("cross-encoder/tiny", revision=commit).encode(["a"])


def save_other_weights(folder):
    path = folder / "model.safetensors"
    negated = {name: -value for name, value in load_file(path).items()}
    path.write_bytes(save(negated, {"format": "pt"}))  # in place, under anything that maps it


def test_new_weights_in_its_folder_never_reach_an_encoder(copy, texts):
    waiting, working = HubEncoder(copy, dtype="float16"), HubEncoder(copy)
    identity, before = waiting.identity, working.encode(texts)
    save_other_weights(copy)
    np.testing.assert_array_equal(working.encode(texts), before)
    with pytest.raises(InputError, match="changed while the model was in use"):
        waiting.encode(texts)
    assert HubEncoder(copy, dtype="float16").identity != identity


def test_all_layers_and_poolings_come_from_one_pass(tiny_bert, texts):
    from transformers import BertModel

    kinds = [{}, {"layer": 0}, {"layer": 1, "pooling": "max"}, {"first_token": True}, {}]
    variants = [HubEncoder(tiny_bert, weights="random", **kind) for kind in kinds]
    assert all(variant.shared_identity == variants[0].shared_identity for variant in variants)
    for other in HubEncoder(tiny_bert), HubEncoder(tiny_bert, weights="random", prefix="a"):
        assert other.shared_identity != variants[0].shared_identity
    expected, rows = [variant.encode(texts) for variant in variants], []

    (model,) = (m for m in variants[1]._model.modules() if isinstance(m, BertModel))
    with model.embeddings.register_forward_hook(lambda _, inputs, output: rows.extend(output)):
        shared = list(variants[1].embed_variants(variants, [(t,) for t in texts], torch.empty))
    assert len(rows) == len(texts)
    np.testing.assert_allclose(torch.stack(shared), np.stack(expected), atol=1e-6)


def test_a_default_prompt_holds_for_every_pooling_unless_a_prefix_replaces_it(
    tiny_bert, texts, tmp_path
):
    from sentence_transformers import SentenceTransformer

    prompt, prefix = (f"{text} " for text in texts[:2])
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"}
    SentenceTransformer(str(tiny_bert), **prompts).save(str(tmp_path), create_model_card=False)
    for pooling in None, "mean":
        for given, used in ("", prompt), (prefix, prefix), (" ", ""):
            encoder = HubEncoder(tmp_path, pooling=pooling, prefix=given)
            expected = HubEncoder(tiny_bert, prefix=used).encode(texts)
            np.testing.assert_allclose(encoder.encode(texts), expected, atol=1e-6)
            # The two cases that were once computed otherwise have identities of their own.
            assert ("prompt" in encoder.identity) == (bool(pooling) != bool(given))


def test_a_chat_model_gives_the_mean_over_the_raw_text(tiny_bert, copy, texts):
    from transformers import AutoTokenizer

    tokeniser = AutoTokenizer.from_pretrained(copy)
    tokeniser.chat_template = "[MASK] {{ messages[0].content }}"
    tokeniser.save_pretrained(copy)
    encoder = HubEncoder(copy)
    assert encoder.identity == HubEncoder(copy, pooling="mean").identity
    expected = HubEncoder(tiny_bert).encode(texts)
    np.testing.assert_allclose(encoder.encode(texts), expected, atol=1e-6)


def test_a_second_plan_does_not_load_the_model(tiny_bert, monkeypatch, tmp_path):
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path))
    pretrained.sizes_of.cache_clear()
    assert HubEncoder(tiny_bert).width == 8
    pretrained.sizes_of.cache_clear()
    monkeypatch.delattr(loading, "load")
    weights = load_file(tiny_bert / "model.safetensors").values()
    assert HubEncoder(tiny_bert).memory([])[0] == sum(weight.nbytes for weight in weights)


def pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def incomplete(folder):
    tensors = load_file(folder / "model.safetensors")
    kept = {name: value.clone() for name, value in tensors.items() if "layer.1." not in name}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})


def adapter(folder):
    (folder / "config.json").unlink()
    (folder / "adapter_config.json").write_text('{"base_model_name_or_path": "lab/base"}')


def with_module(folder):
    (folder / "modules.json").write_text('[{"type": "own.Module", "path": ""}]')


def with_code(folder):
    (folder / "own.py").write_text("raise SystemExit('this ran')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (pickled, "Pickled weights are never"),
        (incomplete, "lacks 16 of its weights"),
        (adapter, "is an adapter.*'lab/base'. Merge"),
        (with_module, "needs code of its own"),
        (with_code, "is never run"),
        (shutil.rmtree, "There is no folder"),
    ],
)
def test_an_unusable_model_gets_its_message(copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message):
        HubEncoder(copy).encode(["a"])


def test_bad_settings_get_their_message(tiny_bert, monkeypatch):
    with pytest.raises(InputError, match="has 0 to 2"):
        HubEncoder(tiny_bert, layer=3).encode(["a"])
    with pytest.raises(InputError, match="either first_token or"):
        HubEncoder(tiny_bert, first_token=True, pooling="max")
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '.\[hub\]'"):
        HubEncoder(tiny_bert)


def test_queries_and_documents_get_their_own_prompts(tiny_bert, texts, tmp_path):
    from sentence_transformers import SentenceTransformer

    query, passage, other = (f"{text} " for text in texts[:3])
    prompts = {"query": query, "passage": passage}
    model = SentenceTransformer(str(tiny_bert), prompts=prompts, similarity_fn_name="dot")
    model.save(str(tmp_path), create_model_card=False)
    sentences = [RawText(texts[3], role) for role in ("query", "document", "")]
    for settings, used in [
        ({}, [query, passage, ""]),
        ({"pooling": "mean"}, [query, passage, ""]),
        ({"query_prompt": other, "document_prompt": ""}, [other, "", ""]),
        ({"prefix": other, "document_prompt": query}, [other, query, other]),
    ]:
        encoder = HubEncoder(tmp_path, **settings)
        expected = model.encode([prompt + texts[3] for prompt in used])
        with torch.no_grad():
            np.testing.assert_allclose(encoder.embed(sentences), expected, atol=1e-5)
        assert encoder.uses_dot_product == ("pooling" not in settings)
        for key in ("query_prompt", "document_prompt"):
            assert encoder.shared_identity.get(key) == settings.get(key)


def test_a_default_prompt_for_queries_stays_off_the_documents(tiny_bert, texts, tmp_path):
    from sentence_transformers import SentenceTransformer

    prompts = {"query": f"{texts[0]} "}
    model = SentenceTransformer(str(tiny_bert), prompts=prompts, default_prompt_name="query")
    model.save(str(tmp_path), create_model_card=False)
    text = texts[1]
    expected = [model.encode(text, prompt=own) for own in (prompts["query"], "", None)]
    with torch.no_grad():
        ours = HubEncoder(tmp_path).embed(
            [RawText(text, role) for role in ("query", "document", "")]
        )
    np.testing.assert_allclose(ours, expected, atol=1e-5)
