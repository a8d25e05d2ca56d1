"""Each text is encoded once, and a cache never changes a vector."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import untrained
from tests.endpoint import endpoint_fixture, hashed_words  # noqa: F401
from tests.texts import sentences as generated
from untrained.cli import main
from untrained.encoders import costly
from untrained.encoders.adapters.custom import Custom
from untrained.encoders.trained import pretrained
from untrained.io import vector_cache
from untrained.io.files import cache_folder
from untrained.raw_text import RawText

TEXTS = generated(200)
SAMPLE = 7  # the most texts that confirm the vectors of one earlier pass


class Counted:
    seen, most_characters = [], None

    def encode(self, texts):
        Counted.seen += texts
        return [hashed_words(text[: self.most_characters]) for text in texts]

    def encode_query(self, texts):
        return self.encode([f"query {text}" for text in texts])


class Draws(Counted):
    def encode(self, texts):
        return super().encode(texts) + np.random.normal(size=32)


class Fitted(Counted):
    def fit(self, texts):
        pass


class Seeded(Counted):
    def __init__(self, seed):
        self.shift = seed

    def encode(self, texts):
        return np.array(super().encode(texts)) + self.shift


def custom(factory=Counted, **settings):
    return Custom(factory=factory, target=factory.__name__, version=1, device="cpu", **settings)


def cached(encoder, texts, role=""):
    """The features as a task gets them, and how many of its texts the model has seen for that."""
    Counted.seen = []
    with torch.no_grad():
        (features,) = encoder.embed_variants(
            [encoder], [RawText(t, role) for t in texts], torch.empty
        )
    return features.numpy(), sum(text.removeprefix("query ") in texts for text in Counted.seen)


def plain(texts):
    return np.array([*map(hashed_words, texts)])


def files():
    return sorted(cache_folder("encoded").glob("*/*"))


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_calls_gives_the_plain_vectors_and_encodes_only_misses(seed):
    generator, known = np.random.default_rng(seed), set()
    for earlier in range(6):
        texts = generator.choice(TEXTS, generator.integers(1, 120)).tolist()
        features, count = cached(custom(), texts)
        np.testing.assert_array_equal(features, plain(texts))
        assert 0 <= count - len({*texts} - known) <= (earlier and SAMPLE + earlier)
        known |= {*texts}


def test_prompts_and_seeds_that_matter_keep_vectors_apart():
    cached(custom(), TEXTS)
    assert cached(custom(seed=5), TEXTS, "document")[1] <= SAMPLE
    features, count = cached(custom(), TEXTS, "query")
    np.testing.assert_array_equal(features, plain([f"query {text}" for text in TEXTS]))
    counts = [cached(custom(Seeded, seed=seed), TEXTS)[1] for seed in (1, 2, 1)]
    assert [count, *counts[:2]] == [200] * 3 and counts[2] <= SAMPLE


@pytest.mark.parametrize("factory", [Draws, Fitted])
def test_vectors_that_depend_on_more_than_the_text_are_not_kept(factory):
    assert custom(factory).depends_on_seed
    assert [cached(custom(factory), TEXTS)[1] for _ in range(2)] == [200, 200]


def test_a_change_that_only_the_longest_text_shows_drops_the_cache(monkeypatch):
    texts = [*TEXTS, " ".join(TEXTS[:3])]
    cached(custom(), texts)
    monkeypatch.setattr(Counted, "most_characters", 100)
    np.testing.assert_array_equal(cached(custom(), texts)[0], plain([t[:100] for t in texts]))


def test_a_change_between_two_passes_is_found(monkeypatch):
    cached(custom(), TEXTS[:1])
    monkeypatch.setattr(Counted, "most_characters", 30)
    cached(custom(), TEXTS[1:])
    np.testing.assert_array_equal(cached(custom(), TEXTS)[0], plain([t[:30] for t in TEXTS]))


@pytest.mark.parametrize("seed", range(8))
def test_damage_costs_only_that_files_vectors(seed):
    cached(custom(), TEXTS[:50])
    (path,) = files()
    cached(custom(), TEXTS[50:])
    content = bytearray(path.read_bytes())
    place = np.random.default_rng(seed).integers(200, len(content) - 200)
    content[place] ^= 1
    path.write_bytes(content[:place] if seed % 2 else content)
    features, count = cached(custom(), TEXTS)
    np.testing.assert_array_equal(features, plain(TEXTS))
    assert count <= 50 + SAMPLE + 1


def test_it_holds_no_text_is_private_and_is_listed(capsys):
    cached(custom(), TEXTS)
    (path,) = files()
    assert not any(text[:13].encode() in path.read_bytes() for text in TEXTS)
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
    assert main(["data", "list"]) == 0
    assert "from 1 encoder, of at most 10 GB" in capsys.readouterr().out


def test_past_its_limit_the_least_recently_used_go(monkeypatch):
    monkeypatch.setenv(vector_cache.LIMIT, str(20_000 / 1e9))  # two files of 50 vectors
    parts = [TEXTS[start : start + 50] for start in (0, 50, 100)]
    for part in (parts[0], parts[1], parts[0], parts[2]):
        for path in files():
            os.utime(path, (0, path.stat().st_mtime - 10))
        cached(custom(), part)
    assert sum(path.stat().st_size for path in files()) <= 20_000
    missing = custom().uncached([RawText(text) for text in TEXTS[:150]])
    assert [one.text for one in missing] == parts[1]


def test_it_can_be_turned_off(monkeypatch):
    monkeypatch.setenv(vector_cache.LIMIT, "0")
    assert (cached(custom(), TEXTS)[1], files()) == (200, [])
    monkeypatch.setenv(vector_cache.LIMIT, "lots")
    with pytest.raises(untrained.UntrainedError, match="no number of gigabytes"):
        cached(custom(), TEXTS)


def test_workers_share_it_while_it_is_being_emptied(endpoint, monkeypatch):
    monkeypatch.setattr(vector_cache.VectorCache, "turn", lambda _: nullcontext())
    monkeypatch.setattr(costly, "_SECONDS_PER_FILE", 0)
    monkeypatch.setenv(vector_cache.LIMIT, str(20_000 / 1e9))
    parts = [TEXTS[start : start + 120] for start in range(0, 80, 10)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(untrained.Endpoint(endpoint.url, endpoint.model).encode, parts)
    for features, part in zip(found, parts, strict=True):
        np.testing.assert_array_equal(features, plain(part))


def test_workers_do_not_all_send_the_same_texts(endpoint):
    workers = [untrained.Endpoint(endpoint.url, endpoint.model) for _ in range(4)]
    with ThreadPoolExecutor(len(workers)) as pool:
        for features in pool.map(lambda worker: worker.encode(TEXTS), workers):
            np.testing.assert_array_equal(features, plain(TEXTS))
    assert len(endpoint.texts) <= len(TEXTS) + len(workers) * SAMPLE


def test_a_service_that_gives_up_loses_nothing(endpoint):
    encoder = untrained.Endpoint(endpoint.url, endpoint.model, retries=0, concurrency=1)
    endpoint.before = lambda body: (503, {}) if len(endpoint.texts) > 100 else None
    with pytest.raises(untrained.UntrainedError):
        encoder.encode(TEXTS)
    endpoint.before = lambda body: None
    np.testing.assert_array_equal(encoder.encode(TEXTS), plain(TEXTS))
    assert len(endpoint.texts) <= 1 + len(TEXTS) + SAMPLE  # the first shows the width


def test_a_hub_model_loads_no_weights_for_texts_that_it_has_seen(tiny_bert, sentences, monkeypatch):
    texts = [" ".join(sentence) for sentence in sentences]
    model = untrained.HubEncoder(str(tiny_bert), device="cpu")
    others = [
        replace(model, layer=0),
        replace(model, prefix="the "),
        replace(model, weights="random"),
    ]
    encoders = [model, *others, replace(others[-1], seed=1), untrained.Projected(model, dim=4)]
    expected = [encoder.encode(texts) for encoder in encoders]
    assert not files()
    for _ in range(2):
        for encoder, vectors in zip(encoders, expected, strict=True):
            np.testing.assert_allclose(cached(replace(encoder), texts)[0], vectors, atol=1e-5)
        monkeypatch.setattr(pretrained, "read_out", None)


@pytest.mark.filterwarnings("ignore::untrained.errors.UntrainedWarning")  # of word vectors
def test_an_audit_sends_each_text_about_once(endpoint, tmp_path):
    texts = generated(2000)
    first = pd.DataFrame({"text": texts, "label": np.arange(2000) % 2})
    first["split"] = ["train"] * 40 + ["dev"] * 20 + ["test"] * 1940
    second = first.sample(frac=1, random_state=0).assign(label=np.arange(2000) % 3)
    tasks = [{"frame": first, "name": "first"}, {"frame": second, "name": "second"}]
    sent = []
    for count, quick in [(1, True), (2, True), (2, False)]:
        endpoint.texts.clear()
        options = {"overrides": endpoint.keys, "baselines": "boe", "vectors": "demo"}
        untrained.audit(None, tasks[:count], store=tmp_path, quick=quick, **options)
        sent.append(len(endpoint.texts) / len(texts))
    assert 1 <= sent[0] <= 1.2 and max(sent[1:]) <= 0.2, sent


@pytest.mark.filterwarnings("ignore::untrained.errors.UntrainedWarning")
def test_an_object_is_encoded_once_in_an_audit_and_leaves_nothing(tmp_path):
    texts, Counted.seen = generated(1000), []
    table = pd.DataFrame({"text": texts, "label": np.arange(1000) % 2})
    table["split"] = ["train"] * 40 + ["dev"] * 20 + ["test"] * 940
    tasks = [{"frame": table, "name": "all"}, {"frame": table[::-2].assign(label=[0, 1] * 250)}]
    untrained.audit(Counted(), tasks, store=tmp_path, baselines="boe", vectors="demo")
    assert len(Counted.seen) <= 1400 and not files()
