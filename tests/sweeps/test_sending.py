"""Each front end says what it will send to an endpoint, before it sends any of it."""

import re

import pandas as pd
import pytest

import untrained
from tests.endpoint import endpoint_fixture, hashed_words  # noqa: F401
from untrained.cli import main
from untrained.errors import InputError
from untrained.tasks.sources import DemoData, load_tasks
from untrained.text import as_text

LINE = re.compile(r"To send to .*: ([\d,]+) texts?, roughly ([\d,]+) tokens")


@pytest.fixture(autouse=True)
def with_a_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("UNTRAINED_VECTOR_CACHE_GB", "1")
    monkeypatch.chdir(tmp_path)


def texts_of(*names):
    return {as_text(one) for task in load_tasks(names, DemoData()) for one in task.sentences()}


def announced(capsys):
    ((texts, tokens),) = LINE.findall("".join(capsys.readouterr()))
    return int(texts.replace(",", "")), int(tokens.replace(",", ""))


def test_a_sweep_counts_each_text_once_and_leaves_out_the_cached(endpoint, capsys):
    sweep = ["run", *endpoint.keys, "data=demo", "tasks=[STSB-cosine,SciFact]", "dry_run=true"]
    assert main([*sweep, "seed=1,2", "project_to=null,4"]) == 0
    every = texts_of("STSB-cosine", "SciFact")
    assert announced(capsys) == (len(every), pytest.approx(len("".join(every)) / 4, rel=0.05))
    assert endpoint.texts == ["width"]

    untrained.evaluate(untrained.Endpoint(endpoint.url, endpoint.model), "SciFact", data="demo")
    assert announced(capsys)[0] == len(endpoint.texts) - 1 == len(texts_of("SciFact"))
    assert main(sweep) == 0
    assert announced(capsys)[0] == len(every - texts_of("SciFact"))


def test_the_cached_vectors_of_a_changed_model_do_not_count(endpoint, capsys):
    encoder = untrained.Endpoint(endpoint.url, endpoint.model)
    encoder.encode(texts := texts_of("STSB-cosine"))
    endpoint.embed = lambda text: -hashed_words(text)
    untrained.evaluate(encoder, "STSB-cosine", data="demo")
    assert announced(capsys)[0] == len(texts)


def test_the_prompt_of_a_tasks_kind_is_counted(endpoint, capsys):
    encoder = untrained.Endpoint(endpoint.url, "nomic-embed-text")
    texts = [f"Text {number}" for number in range(40)]
    task = {"frame": pd.DataFrame({"text": texts, "label": [0, 1] * 20}), "kind": "clustering"}
    for expected in [(40, 190), (0, 0)]:  # 750 bytes with "clustering: "
        untrained.evaluate(encoder, task)
        assert announced(capsys) == expected


def test_a_pooling_that_would_be_lost_is_refused(endpoint, capsys):
    assert main(["run", *endpoint.keys, "data=demo", "tasks=CR", "pooling=mean,max"]) == 1
    assert "pooling does not apply" in capsys.readouterr().err and not endpoint.requests


def test_an_audit_says_it_before_its_checks(endpoint, capsys):
    endpoint.before = lambda body: None if body["input"] == ["width"] else (400, {})
    assert main(["audit", *endpoint.keys, "--data", "demo", "--tasks", "CR", "--quick"]) == 1
    assert announced(capsys)[0] == len(texts_of("CR"))


def test_an_endpoint_on_a_search_needs_no_glove(endpoint, tmp_path, monkeypatch):
    """The table that it needs instead is asked for before any text is sent."""

    def missing(model, *_):
        raise InputError(f"No table of {model}.")

    monkeypatch.setattr("untrained.vectors.hub.open_hub_vectors", missing)
    table = pd.DataFrame({"query": ["who barks", "who purrs"], "document": ["a dog", "a cat"]})
    with pytest.raises(InputError, match="No table of sentence-transformers/all-MiniLM-L6-v2"):
        untrained.audit(None, table, store=tmp_path, overrides=endpoint.keys)
    assert set(endpoint.texts) <= {"width"}
