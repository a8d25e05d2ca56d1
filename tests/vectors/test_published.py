import pytest

from tests.loopback import server_fixture, zipped  # noqa: F401
from untrained.errors import InputError
from untrained.io.downloads import DownloadError
from untrained.vectors.published import PUBLICATIONS, Publication
from untrained.vectors.sources import PublishedVectors, load_vectors

WHOLE, SHORT = zipped({"g.txt": "cat 1 2\ndog 3 4\n"}), zipped({"g.txt": "cat 1 2\n"})


@pytest.fixture
def glove(server, monkeypatch):
    addresses = {"https://first.test": None, "https://second.test": None}
    publication = Publication("glove", "GloVe", "g.zip", addresses, words=2, dim=2)
    monkeypatch.setitem(PUBLICATIONS, "glove", publication)
    return publication


def test_the_first_whole_copy_is_kept(server, glove):
    server.files = {"https://first.test/g.zip": SHORT, "https://second.test/g.zip": WHOLE}
    assert PublishedVectors("glove").open()["dog"].tolist() == [3, 4]
    assert load_vectors("glove")["dog"].tolist() == [3, 4]
    assert server.asked == list(server.files)


def test_a_file_put_by_hand_is_checked(glove, monkeypatch):
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    path = glove.downloads[0].path
    path.parent.mkdir(parents=True)
    path.write_bytes(SHORT)
    assert glove.state() == "downloaded, not yet checked"
    with pytest.raises(DownloadError, match="1 words of width 2, not 2"):
        load_vectors("glove")
    assert glove.state() == "incomplete"
    path.write_bytes(WHOLE)
    assert len(load_vectors("glove")) == 2
    assert glove.state() == "whole"


def test_a_file_named_glove_comes_before_the_download(glove, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glove").write_text("mine 5\n")
    assert "mine" in load_vectors("glove")


@pytest.mark.parametrize("name", list(PUBLICATIONS))
def test_with_no_copy_to_be_had_the_message_says_where_to_put_one(server, name):
    with pytest.raises(DownloadError, match=f"save it as .*{PUBLICATIONS[name].file}"):
        PublishedVectors(name).open()


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="'glove', 'fasttext' or 'word2vec'"):
        PublishedVectors("glov")
