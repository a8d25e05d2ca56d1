"""A model is run as its makers run it, or refused: from a folder and as an object alike."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import untrained
from untrained import HubEncoder
from untrained.encoders.adapters.custom import Custom
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.optional import for_jobs
from untrained.encoders.trained import suitability
from untrained.encoders.trained.prompts import family_of, names_of, prompts_of
from untrained.errors import InputError
from untrained.raw_text import ROLES, RawText

library = pytest.importorskip("sentence_transformers")

WORDS = "query passage classification clustering similar search _ document : one two three four"
TEXT = "one two three"


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """Its vocabulary tells the prompts apart."""
    import transformers

    folder = tmp_path_factory.mktemp("models") / "bert"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    return folder


def opened(folder, **options):
    return library.SentenceTransformer(str(folder), device="cpu", **options)


def saved(model, folder):
    model.save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(params=["folder", "object", "custom"])
def encoder_of(request):
    return {
        "folder": HubEncoder,
        "object": lambda folder: as_encoder(opened(folder)),
        "custom": lambda folder: Custom(
            factory=opened, target="opened", args={"folder": str(folder)}, version=1
        ),
    }[request.param]


def vectors(encoder, *roles):
    with torch.no_grad():
        return encoder.embed([RawText(TEXT, role) for role in roles]).numpy()


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("e5-small-v2", ["query: ", "query: ", "passage: ", "query: "]),
        (
            "nomic-embed-text-v1",
            ["classification: ", "search_query: ", "search_document: ", "clustering: "],
        ),
        ("base5-small", [""] * 4),
    ],
)
def test_a_family_gets_the_prompts_of_its_card(bert, tmp_path, encoder_of, name, prompts):
    encoder = encoder_of(shutil.copytree(bert, tmp_path / name))
    roles = "", "query", "document", "clustering"
    expected = opened(bert).encode([prompt + TEXT for prompt in prompts])
    np.testing.assert_allclose(vectors(encoder, *roles), expected, atol=1e-5)
    assert len({*map(encoder.prompt_for, roles)}) == len({*prompts})
    if encoder.identity:  # so that results without the prompts are not reused
        assert encoder.identity.get("document_prompt", "") == prompts[2]


def test_a_prefix_replaces_a_familys_prompts_and_keeps_its_id(bert, tmp_path):
    encoder = HubEncoder(shutil.copytree(bert, tmp_path / "e5-base"), prefix=" ")
    assert encoder.identity.keys() == {"model", "revision", "weights", "prefix"}
    np.testing.assert_allclose(vectors(encoder, "document"), opened(bert).encode([TEXT]), atol=1e-5)


def test_the_saved_copy_of_an_object_keeps_its_familys_prompts(bert, tmp_path):
    encoder = as_encoder(opened(shutil.copytree(bert, tmp_path / "e5-base")))
    copy = for_jobs(encoder, tmp_path / "store")
    assert isinstance(copy, HubEncoder)
    np.testing.assert_allclose(vectors(copy, *ROLES), vectors(encoder, *ROLES), atol=1e-5)


def test_a_subclass_that_encodes_by_itself_gets_no_second_prompt(bert, tmp_path):
    class Own(library.SentenceTransformer):
        def encode(self, texts):
            return super().encode([f"query: {text}" for text in texts])

    model = Own(str(shutil.copytree(bert, tmp_path / "e5-base")), device="cpu")
    np.testing.assert_allclose(as_encoder(model).encode([TEXT]), model.encode([TEXT]), atol=1e-6)


def test_prompts_in_the_files_come_before_the_familys():
    agreeing = prompts_of({"query": "query: ", "document": ""}, "", ["e5-base"])
    assert (agreeing[""], agreeing["document"]) == ("query: ", "passage: ")
    retrained = prompts_of({"query": "Find: "}, "", ["e5-base"])
    assert {role: prompt for role, prompt in retrained.items() if prompt} == {"query": "Find: "}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("README.md", "---\nbase_model:\n- intfloat/e5-base\n---\nText"),
        ("README.md", "---\nmodel-index:\n- name: e5-base\n---\n"),
        ("config.json", '{"_name_or_path": "intfloat/e5-base"}'),
    ],
)
def test_a_renamed_folder_is_known_by_its_files(tmp_path, file, content):
    (folder := tmp_path / "mine").mkdir()
    (folder / "README.md").write_text("---\n[: no card\n---\n")
    assert not family_of(names_of(str(folder)))
    (folder / file).write_text(content)
    assert family_of(names_of(str(folder)))["document"] == "passage: "


@pytest.mark.slow
def test_the_search_prompts_are_those_of_mtebs_registry():
    mteb, checked = pytest.importorskip("mteb"), set()
    for meta in mteb.get_model_metas():
        theirs = (meta.loader_kwargs or {}).get("model_prompts")
        if theirs and (ours := family_of(names_of(meta.name))):
            theirs = {getattr(role, "value", role): prompt for role, prompt in theirs.items()}
            for role in "query", "document":
                expected = theirs.get(role, "").removesuffix("{text}")
                assert ours.get(role, "") == expected, meta.name
            checked.add(meta.name.partition("/")[0])
    assert checked >= {"intfloat", "BAAI", "nomic-ai", "mixedbread-ai", "WhereIsAI"}
    instructed = mteb.get_model_meta("intfloat/multilingual-e5-large-instruct")
    start, end = instructed.loader_kwargs["instruction_template"].split("{instruction}")
    ours = family_of(names_of(instructed.name))
    assert ours["query"].startswith(start) and ours["query"].endswith(end)
    assert "document" not in ours


def table_of_pairs():
    draw = np.random.default_rng(0)
    texts = [" ".join(draw.choice(WORDS.split(), 5)) for _ in range(80)]
    return pd.DataFrame({"sentence1": texts[:40], "sentence2": texts[40:], "score": range(40)})


def test_each_kind_of_task_gets_its_prompt(bert, tmp_path, encoder_of):
    prompts = {"STS": "similar: ", "PairClassification": "two: ", "Classification": "one: "}
    folder = saved(opened(bert, prompts=prompts), tmp_path / "model")
    pairs = table_of_pairs()
    tasks = [
        {"frame": pairs, "kind": "similarity", "name": "similar"},
        {"frame": pairs.assign(score=pairs.score % 2), "kind": "duplicates", "name": "two"},
    ]
    found = untrained.evaluate(encoder_of(folder), tasks).set_index("task").test
    for task in tasks:
        expected = untrained.evaluate(HubEncoder(bert, prefix=f"{task['name']}: "), task).test
        np.testing.assert_allclose(found[[task["name"]]], expected, atol=1e-3)
        assert not np.allclose(untrained.evaluate(HubEncoder(bert), task).test, expected, atol=0.1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("place", ["first", "last"])
def test_a_router_sends_queries_their_own_way(bert, tmp_path, encoder_of, place):
    from sentence_transformers.models import Dense, Router  # where every version has them

    if place == "first":
        short, whole = opened(bert), opened(bert)
        short.max_seq_length = 4
        modules = [Router.for_query_document([*short, Dense(8, 8)], [*whole])]
    else:
        modules = [*opened(bert), Router.for_query_document([Dense(8, 8)], [Dense(8, 8)])]
    model = library.SentenceTransformer(modules=modules, device="cpu")
    encoder = encoder_of(saved(model, tmp_path / "routed"))
    expected = [way(TEXT) for way in (model.encode_query, model.encode_document, model.encode)]
    assert not np.allclose(expected[0], expected[1], atol=1e-3)
    np.testing.assert_allclose(vectors(encoder, "query", "document", ""), expected, atol=1e-5)
    assert encoder.prompt_for("query") != encoder.prompt_for("document")
    asked = [RawText(TEXT, "query"), RawText(TEXT, "document")]
    assert encoder.share_cut(asked) == (0.5 if place == "first" else 0)
    assert isinstance(encoder, Custom) or for_jobs(encoder, tmp_path / "store").embedding_table


CROSS = {"architectures": ["BertForSequenceClassification"], "id2label": {"0": "LABEL_0"}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"auto_map": {"AutoModel": "own.Model"}}, "needs code of its own"),
        (CROSS, "is a cross-encoder.*pooling='?mean"),
        ({"use_bidirectional_attention": True}, "transformers>=4.57"),
        ({"is_causal": False}, "transformers>=5.2"),
    ],
)
def test_a_model_that_would_run_as_another_is_refused(
    bert, tmp_path, encoder_of, settings, message, monkeypatch
):
    monkeypatch.setattr(suitability, "version", lambda name: "4.56.0")
    change(shutil.copytree(bert, tmp_path / "model") / "config.json", **settings)
    with pytest.raises(InputError, match=message):
        encoder_of(tmp_path / "model").width  # noqa: B018


def test_a_classifier_is_pooled_and_so_is_a_cross_encoder_on_request(bert, tmp_path):
    config = shutil.copytree(bert, tmp_path / "model") / "config.json"
    change(config, **CROSS)
    assert HubEncoder(config.parent, pooling="mean").width == 8
    change(config, id2label={"0": "bad", "1": "good"})
    assert HubEncoder(config.parent).width == 8


def test_a_tokeniser_with_its_own_code_is_refused(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model")
    change(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Slow", "own.Fast"]})
    with pytest.raises(InputError, match="needs code of its own"):
        HubEncoder(folder).encode([TEXT])


def test_an_object_with_trusted_code_is_scored_and_lends_its_table(bert, tmp_path, capsys):
    model = opened(bert)
    inner = model[0].auto_model
    inner.config.auto_map = {"AutoModel": "own.Model"}
    inner.__class__ = type("Own", (type(inner),), {"__module__": __name__})
    encoder = as_encoder(model)
    np.testing.assert_allclose(encoder.encode([TEXT]), model.encode([TEXT]), atol=1e-6)
    assert for_jobs(encoder, tmp_path) is encoder
    assert encoder.embedding_table["model"].startswith(str(tmp_path))
    assert "No baseline has the architecture" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["dot", "euclidean", "manhattan"])
def test_a_models_similarity_holds_on_a_users_pairs(bert, tmp_path, encoder_of, name):
    model, pairs = opened(bert, similarity_fn_name=name), table_of_pairs()
    sides = (model.encode([*pairs[side]]) for side in ("sentence1", "sentence2"))
    pairs["score"] = model.similarity_pairwise(*sides).numpy()
    encoder = encoder_of(saved(model, tmp_path / "model"))
    scores = untrained.evaluate(encoder, {"frame": pairs, "kind": "similarity"})
    assert scores.set_index("metric").test["pearson"] == pytest.approx(100, abs=1e-3)
    assert not encoder.identity or encoder.identity["similarity"] == name


def test_the_share_cut_counts_prompts_and_special_tokens(bert, tmp_path, encoder_of):
    model = opened(bert, prompts={"query": "query: "})
    model.max_seq_length = 8
    encoder = encoder_of(saved(model, tmp_path / "model"))
    shares = [
        encoder.share_cut([RawText("one " * count, role) for count in range(10)])
        for role in ("document", "query")
    ]
    assert shares == [0.3, 0.5]


def test_max_length_sets_where_texts_are_cut(bert, tmp_path):
    model, long = opened(bert), "one two " * 10
    expected = model.encode([long])
    model.max_seq_length = 8
    folder = saved(model, tmp_path / "model")
    usual, longer = HubEncoder(folder), HubEncoder(folder, max_length=32)
    np.testing.assert_allclose(longer.encode([long]), expected, atol=1e-5)
    np.testing.assert_allclose(usual.encode([long]), model.encode([long]), atol=1e-5)
    assert [one.share_cut([(long,)]) for one in (usual, longer)] == [1, 0]
    assert usual.identity == HubEncoder(folder, max_length=8).identity != longer.identity
    for length in 2, 33:
        with pytest.raises(InputError, match="reads 3 to 32 tokens"):
            HubEncoder(folder, max_length=length).encode([long])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("kind", ["static", "prompt left out"])
def test_other_modules_give_what_the_librarys_encode_gives(bert, tmp_path, kind):
    from sentence_transformers.models import StaticEmbedding

    model, texts = opened(bert, prompts={"query": "query: "}), [TEXT, "four", "two one four"]
    model.set_pooling_include_prompt(False)
    if kind == "static":
        table = StaticEmbedding(model.tokenizer, embedding_dim=4)
        model = library.SentenceTransformer(modules=[table], prompts=model.prompts, device="cpu")
    for encoder in HubEncoder(saved(model, tmp_path / "model")), as_encoder(model):
        found = encoder.embed([RawText(text, "query") for text in texts])
        np.testing.assert_allclose(found, model.encode(texts, prompt="query: "), atol=1e-5)


def test_truncate_keeps_the_first_features(bert):
    short, whole = HubEncoder(bert, truncate=3), HubEncoder(bert)
    expected = opened(bert, truncate_dim=3).encode([TEXT])
    np.testing.assert_allclose(short.encode([TEXT]), expected, atol=1e-6)
    assert HubEncoder(bert, truncate=8).identity == whole.identity != short.identity
    assert short.shared_identity == whole.shared_identity
    with pytest.raises(InputError, match="has 8 features"):
        HubEncoder(bert, truncate=9).encode([TEXT])


@pytest.mark.parametrize("weights", ["trained", "random"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision(bert, dtype, weights):
    half, full = (HubEncoder(bert, dtype=own, weights=weights) for own in (dtype, "float32"))
    found = half.encode([TEXT])
    assert found.dtype == np.float32 and np.isfinite(found).all()
    assert {weight.dtype for weight in half._model.parameters()} == half.weight_types
    assert half.identity == full.identity | {"dtype": dtype}
    assert 2 * half.memory([])[0] == full.memory([])[0]
    if weights == "trained":
        assert 0 < np.abs(found - full.encode([TEXT])).max() < 0.05


def test_it_can_be_pickled_after_use(bert):
    encoder = HubEncoder(bert, layer=0)
    expected, stored = encoder.encode([TEXT]), pickle.dumps(encoder)
    np.testing.assert_array_equal(pickle.loads(stored).encode([TEXT]), expected)


def test_a_released_pickle_keeps_the_features_that_a_classifier_was_fitted_on(bert, tmp_path):
    encoder = HubEncoder(shutil.copytree(bert, tmp_path / "e5-base"))
    encoder.encode([TEXT])
    for name in "truncate", "max_length", "dtype", "_makers_prompts":
        del vars(encoder)[name]
    vars(encoder)["_sizes"] = type(encoder._sizes)(*encoder._sizes[:8])
    released = object.__new__(HubEncoder)
    released.__setstate__(encoder.__getstate__())
    found = pickle.loads(pickle.dumps(released)).encode([TEXT])
    np.testing.assert_allclose(found, opened(bert).encode([TEXT]), atol=1e-5)
