"""A model behind a service, here one on loopback."""

import pickle
import socket
import threading
from itertools import count

import numpy as np
import pytest

from tests.endpoint import endpoint_fixture, hashed_words  # noqa: F401
from untrained import Endpoint, UntrainedError
from untrained.errors import UntrainedWarning
from untrained.raw_text import RawText

TEXTS = [f"Text number {number}, naïve 犬." for number in range(150)]
KEY = "sk-0123456789"


def served(endpoint, **settings):
    """Its width is known, and the server has forgotten that request."""
    encoder = Endpoint(endpoint.url, endpoint.model, **settings)
    assert encoder.width
    endpoint.texts.clear()
    endpoint.requests.clear()
    return encoder


def expected(texts):
    return np.array([hashed_words(text) for text in texts])


def test_each_text_is_sent_once_and_gets_its_own_vector(endpoint):
    features = served(endpoint).encode(TEXTS + TEXTS[:9])
    np.testing.assert_array_equal(features, expected(TEXTS + TEXTS[:9]))
    assert sorted(endpoint.texts) == sorted(TEXTS)
    assert len(endpoint.requests) == 5


def test_the_width_costs_one_word_however_many_encoders_ask(endpoint):
    encoders = [Endpoint(endpoint.url, endpoint.model, batch_size=size) for size in (1, 2)]
    assert encoders[0].identity == encoders[1].identity
    assert not endpoint.requests
    assert [pickle.loads(pickle.dumps(encoder)).width for encoder in encoders] == [32, 32]
    assert endpoint.texts == ["width"]


def test_requests_are_in_flight_together(endpoint):
    encoder, together = served(endpoint, concurrency=3), threading.Barrier(3, timeout=20)
    endpoint.before = lambda body: together.wait() and None
    np.testing.assert_array_equal(encoder.encode(TEXTS[:96]), expected(TEXTS[:96]))


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_service_is_asked_again(endpoint, status):
    calls = count()
    endpoint.before = lambda body: (status, {}) if next(calls) % 3 < 2 else None
    encoder = served(endpoint, concurrency=1)
    np.testing.assert_array_equal(encoder.encode(TEXTS), expected(TEXTS))
    assert sorted(endpoint.texts) == sorted(TEXTS)


def test_it_gives_up_with_the_reason_and_sends_no_more(endpoint):
    encoder = served(endpoint, concurrency=1, retries=2)
    endpoint.before = lambda body: (429, {"error": {"message": "Out of quota"}})
    with pytest.raises(UntrainedError, match=r"429.*Out of quota"):
        encoder.encode(TEXTS)
    assert len(endpoint.requests) == 3


def test_batches_shrink_to_the_services_limit(endpoint):
    endpoint.most_texts = 10
    np.testing.assert_array_equal(served(endpoint).encode(TEXTS), expected(TEXTS))
    assert sorted(endpoint.texts) == sorted(TEXTS)


def test_only_an_overlong_text_is_cut_and_only_near_the_limit(endpoint):
    endpoint.most_words, encoder = 100, served(endpoint)
    long = " ".join(f"w{number:03}" for number in range(500))
    with pytest.warns(UntrainedWarning, match="too long"):
        features = encoder.encode([*TEXTS[:20], long])
    (cut,) = set(endpoint.texts) - set(TEXTS)
    assert long.startswith(cut) and 90 <= len(cut.split()) <= 100
    np.testing.assert_array_equal(features, expected([*TEXTS[:20], cut]))
    with pytest.warns(UntrainedWarning, match="too long"):  # from the cache
        served(endpoint).encode([long])
    asked = [RawText(text) for text in (*TEXTS[:3], long)]
    assert encoder.share_cut(asked) == served(endpoint).share_cut(asked) == 0.25


def test_another_refusal_is_not_taken_for_a_limit_and_quotes_no_text(endpoint):
    encoder, text = served(endpoint), "My token is too long for the context of this batch."
    endpoint.before = lambda body: (400, {"error": {"message": f"Cannot do {body['input']}"}})
    with pytest.raises(UntrainedError, match=r"400.*Cannot do") as caught:
        encoder.encode([text, TEXTS[0]])
    assert len(endpoint.requests) == 1 and "My token" not in str(caught.value)


def test_blank_texts_get_zeros_and_broken_ones_are_sent(endpoint):
    features = served(endpoint).encode(["", "a \ud800", " "])
    assert endpoint.texts == ["a ?"]
    assert features.any(axis=1).tolist() == [False, True, False]


def test_prompts_go_by_the_role(endpoint):
    encoder = served(endpoint, prefix="any: ", query_prompt="ask: ", document_prompt="")
    encoder.embed([RawText("a"), RawText("b", "query"), RawText("c", "document")])
    assert endpoint.texts == ["any: a", "ask: b", "c"]


WEB_SEARCH = "Given a web search query, retrieve relevant passages that answer the query"
PASSAGES = "Represent this sentence for searching relevant passages"


@pytest.mark.parametrize(
    ("model", "settings", "sent"),
    [
        ("intfloat/e5-small-v2", {}, ["query: a", "query: b", "passage: c"]),
        ("intfloat/e5-small-v2", {"prefix": " "}, ["a", "b", "c"]),
        ("nomic-embed-text:latest", {}, ["clustering: a", "search_query: b", "search_document: c"]),
        ("text-embedding-3-small", {}, ["a", "b", "c"]),
        ("Qwen/Qwen3-Embedding-0.6B", {}, ["a", f"Instruct: {WEB_SEARCH}\nQuery:b", "c"]),
        ("snowflake-arctic-embed2:568m", {}, ["a", "query: b", "c"]),
        ("Snowflake/snowflake-arctic-embed-l-v2.0", {}, ["a", "query: b", "c"]),
        ("Snowflake/snowflake-arctic-embed-m-v1.5", {}, ["a", f"{PASSAGES}: b", "c"]),
        ("bge-large:335m", {}, ["a", f"{PASSAGES}: b", "c"]),
        (
            "embeddinggemma:300m",
            {},
            [
                "task: clustering | query: a",
                "task: search result | query: b",
                "title: none | text: c",
            ],
        ),
    ],
)
def test_a_well_known_family_gets_its_makers_prompts(endpoint, model, settings, sent):
    endpoint.model = model
    encoder = served(endpoint, **settings)
    encoder.embed([RawText("a", "clustering"), RawText("b", "query"), RawText("c", "document")])
    assert endpoint.texts == sent
    bare = Endpoint(endpoint.url, model, prefix="")
    assert (encoder.identity == bare.identity) == (sent == ["a", "b", "c"])


def test_lists_of_numbers_without_an_index_are_read(endpoint):
    endpoint.before = lambda body: (200, {"data": [{"embedding": [len(t)]} for t in body["input"]]})
    assert served(endpoint).encode(["a", "bb"]).tolist() == [[1], [2]]


@pytest.mark.parametrize(
    "answer",
    [
        "<html>",
        {},
        [[1.0], [2.0]],
        {"data": [{"index": 0, "embedding": [1.0]}]},
        {"data": [{"index": 0, "embedding": [1.0]}] * 2},
        {"data": [{"embedding": [1.0]}, {"embedding": [1.0, 2.0]}]},
        {"data": [{"embedding": [[1.0]]}] * 2},
    ],
)
def test_an_answer_without_a_vector_for_each_text_is_refused(endpoint, answer):
    encoder = served(endpoint)
    endpoint.before = lambda body: (200, answer)
    with pytest.raises(UntrainedError, match="one vector for each text"):
        encoder.encode(["a", "b"])


def test_dimensions_are_asked_for_and_checked(endpoint):
    assert served(endpoint, dimensions=8).encode(["a"]).shape == (1, 8)
    with pytest.raises(UntrainedError, match=r"ignores encoder\.dimensions=64"):
        served(endpoint, dimensions=64)


def test_another_model_behind_the_name_is_noticed_by_its_width(endpoint):
    encoder = served(endpoint)
    endpoint.embed = lambda text: hashed_words(text, 8)
    with pytest.raises(UntrainedError, match="has changed"):
        encoder.encode(["a"])
    assert encoder.encode(["a"]).shape == (1, 8)


@pytest.mark.parametrize("key_env", [None, "OWN_KEY"])
def test_openais_secrets_go_to_no_other_service(endpoint, monkeypatch, key_env):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    monkeypatch.setenv("OWN_KEY", "own\n")
    served(endpoint, key_env=key_env).encode(["a"])
    ((headers, _),) = endpoint.requests
    assert KEY not in str(headers)
    assert headers["Authorization"] == (key_env and "Bearer own")


def test_openais_key_goes_where_its_base_url_points(endpoint, monkeypatch):
    endpoint.key = KEY
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    assert served(endpoint).encode(["a"]).any()


def test_no_error_shows_a_key(endpoint, monkeypatch):
    endpoint.key = "another"
    monkeypatch.setenv("OWN_KEY", KEY)
    for key_env, reason in {None: "No key was sent", "OWN_KEY": "Check", KEY: "none of"}.items():
        with pytest.raises(UntrainedError, match=reason) as caught:
            served(endpoint, key_env=key_env)
        assert KEY not in str(caught.value)


def test_a_redirect_is_not_followed(endpoint):
    endpoint.before = lambda body: (307, {})
    with pytest.raises(UntrainedError, match="307"):
        served(endpoint)
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/embeddings"])
def test_the_usual_spellings_of_an_address_are_one(endpoint, end):
    assert Endpoint(endpoint.url.removesuffix("/v1") + end, "m").identity["url"] == endpoint.url


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:1", "http://[", f"http://u:{KEY}@127.0.0.1", f"http://127.0.0.1?k={KEY}"]
)
def test_a_bad_address_is_refused_and_not_quoted(url):
    with pytest.raises(UntrainedError, match=r"encoder\.url") as caught:
        Endpoint(url, "m")
    assert KEY not in str(caught.value)


@pytest.mark.usefixtures("endpoint")
def test_an_address_where_nothing_listens_is_not_retried():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        encoder = Endpoint(f"http://127.0.0.1:{unused.getsockname()[1]}", "m", retries=10**6)
        with pytest.raises(UntrainedError, match=r"No answer from.*refused"):
            encoder.encode(["a"])
