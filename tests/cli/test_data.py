import argparse
import io

import pytest
import torch

from tests.loopback import server_fixture, zipped  # noqa: F401
from untrained.cli import data
from untrained.encoders.trained.infersent_files import lstm_shapes
from untrained.errors import UntrainedError
from untrained.tasks import download
from untrained.tasks.catalogue import SUITES
from untrained.vectors.published import PUBLICATIONS, Publication


@pytest.fixture
def command(server, capsys, monkeypatch):
    glove = Publication("glove", "GloVe", "glove.txt", {"https://glove.test": None}, words=1, dim=2)
    monkeypatch.setitem(PUBLICATIONS, "glove", glove)
    server.files["https://glove.test/glove.txt"] = b"cat 1 2\n"

    def run(*words):
        parser = argparse.ArgumentParser()
        data.add_arguments(parser)
        assert data.run(parser.parse_args(words)) == 0
        return capsys.readouterr().out

    return run


def test_what_was_fetched_is_listed_as_whole_and_needs_no_network(server, command, monkeypatch):
    server.files["https://dl.fbaipublicfiles.com/senteval/senteval_data/datasmall_NB_ACL12.zip"] = (
        zipped({"data/mpqa/mpqa.pos": b"yes\n" * 3312, "data/mpqa/mpqa.neg": b"no\n" * 7294})
    )
    command("fetch", "mpqa", "GloVe")
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    assert "MPQA is ready.\nglove is ready." in command("fetch", "MPQA", "glove")
    states = dict(line.split(maxsplit=1) for line in command("list").splitlines())
    assert [name for name, state in states.items() if state == "whole"] == ["MPQA", "glove"]
    assert states["SNLI"] == states["fasttext"] == "absent"


def test_by_default_the_papers_tasks_and_glove_are_fetched(command, monkeypatch):
    fetched = []
    monkeypatch.setattr(download, "fetch_task", lambda entry: fetched.append(entry.name))
    assert "glove is ready" in command("fetch")
    assert fetched == SUITES["downstream"]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["CR", "glov"], "Did you mean 'glove'"), (["--revision", "v1"], "needs --model")],
)
def test_a_mistake_is_named_before_any_download(server, command, words, message):
    with pytest.raises(UntrainedError, match=message):
        command("fetch", *words)
    assert server.asked == []


@pytest.mark.parametrize("name", ["SNLI", "fasttext", "elmo", "infersent2"])
def test_the_offline_remedy_names_what_is_lacking(command, monkeypatch, name):
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    with pytest.raises(UntrainedError, match=f"`untrained data fetch {name}`"):
        command("fetch", name)


def test_checkpoints_are_fetched_and_listed(server, command):
    file = io.BytesIO()
    torch.save({f"enc_lstm.{k}": torch.ones(shape) for k, shape in lstm_shapes(2, 3).items()}, file)
    for name in ("infersent1", "infersent2"):
        server.files[f"https://dl.fbaipublicfiles.com/infersent/{name}.pkl"] = file.getvalue()
    assert "infersent1 is ready.\ninfersent2 is ready." in command("fetch", "InferSent")
    states = dict(line.split(maxsplit=1) for line in command("list").splitlines())
    assert (states["elmo"], states["infersent2"]) == ("absent", "downloaded, checked on use")
