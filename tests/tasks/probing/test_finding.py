"""Probing tasks as users ask for them."""

import argparse
import gc
import gzip
from dataclasses import replace

import pytest

from tests.loopback import server_fixture  # noqa: F401
from tests.tasks.probing.treebank import documents, written
from untrained import BOE, evaluate, load_vectors
from untrained.cli import data
from untrained.errors import InputError, UntrainedError
from untrained.evaluation.kinds import kind_of
from untrained.io.reading import text_checksum
from untrained.probes.protocol import Protocol
from untrained.tasks import download
from untrained.tasks.catalogue import SUITES
from untrained.tasks.probing import building, english
from untrained.tasks.probing.files import read_file
from untrained.tasks.sources import DemoData, SentEvalData, find_tasks, load_tasks
from untrained.text import as_text

TEN = SUITES["probing"]


def tasks(wanted, root=None):
    return load_tasks(wanted, SentEvalData(root and str(root)))


def names(wanted, root=None):
    return [task.name for task in tasks(wanted, root)]


def command(*words):
    parser = argparse.ArgumentParser()
    data.add_arguments(parser)
    data.run(parser.parse_args([*map(str, words)]))


def test_a_treebank_gives_all_ten_or_the_one_that_is_named(treebank):
    assert names(f"probing:{treebank}") == [f"tales/{task}" for task in TEN]
    assert names(f"probing:{treebank}/bigramshift") == ["tales/BShift"]
    (reference,) = find_tasks(f"probing:{treebank}/WC", DemoData())
    assert find_tasks(reference.as_item(), DemoData()) == [reference]


def test_only_wc_is_kept_from_a_hidden_layer(treebank):
    hidden = [kind_of(one, Protocol(nhid=50)).settings.nhid for one in tasks(f"probing:{treebank}")]
    assert hidden == [0 if task == "WC" else 50 for task in TEN]


def test_a_corpus_is_parsed_once_unless_the_cache_loses_a_file(tmp_path, monkeypatch):
    treebank = written(tmp_path / "few.conllu", "".join(documents(50)))
    (before,) = tasks(f"probing:{treebank}/Tense")
    with monkeypatch.context() as patch:
        patch.setattr(building, "read_file", None)
        assert tasks(f"probing:{treebank}/Tense")[0].fingerprint == before.fingerprint
    (before.origin.location["root"] / building.file_of("Tense")).unlink()
    assert tasks(f"probing:{treebank}/Tense")[0].fingerprint == before.fingerprint


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_building_leaves_the_collector_as_it_was_even_if_it_fails(tmp_path, switch):
    switch()
    try:
        with pytest.raises(InputError, match="line 1"):
            tasks(f"probing:{written(tmp_path / 'a.conllu', 'damaged')}")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_plain_text_gives_three_and_says_why_not_the_others(treebank, tmp_path, capsys):
    text = "\n".join(" ".join(one.tokens) for one in read_file(treebank))
    path = written(tmp_path / "probing-ud.txt", text)
    assert names(f"probing:{path}") == [f"own/probing-ud/{t}" for t in ("SentLen", "WC", "BShift")]
    assert "ObjNum, SOMO, CoordInv: it needs dependency trees" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"cannot give Tense.\n  Tense: it needs dependency trees"):
        tasks(f"probing:{path}/Tense")


def test_another_scheme_of_relations_gives_no_task_that_it_would_mislabel(tmp_path, capsys):
    text = "".join(documents(80)).replace("\troot\t", "\tROOT\t")
    slip = written(tmp_path / "slip.conllu", text.replace("\tobj\t", "\tdobj\t", 3))
    assert "slip/TopConst" in names(f"probing:{slip}")
    other = written(tmp_path / "other.conllu", text.replace("\tobj\t", "\tdobj\t"))
    assert "other/SubjNum" in names(f"probing:{other}")
    reason = capsys.readouterr().err.partition("TopConst, ObjNum, SOMO, CoordInv: ")[2]
    assert reason.startswith("it needs the relations of Universal Dependencies 2")
    assert "such as 'dobj'" in reason


def test_a_language_without_spaces_reaches_models_as_it_is_written(tmp_path):
    def in_han(line):
        number, form, rest = line.split("\t", 2)
        form = "".join(chr(0x4E00 + ord(letter)) for letter in form.lower().rstrip(".")) or "。"
        return "\t".join([number, form, rest])

    lines = "".join(documents(60)).split("\n")
    text = "\n".join(in_han(line) if "\t" in line else line for line in lines)
    (task,) = tasks(f"probing:{written(tmp_path / 'zh.conllu', text)}/BShift")
    for sentence in task.sentences():
        assert len(sentence) >= 5
        assert as_text(sentence) == "".join(sentence)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("probing:", "Write the corpus's path"),
        ("probing:{folder}/absent.conllu", "absent.conllu does not exist"),
        ("probing:{folder}/absent.conllu/WC", "does not exist"),
        ("probing:{folder}", r"has no .conllu.*for plain text probing:.*\*.txt"),
        ("probing:{folder}/fr_*/WC", "matches no file"),
        ("probing:{folder}/*/*.conllu", "matches no file"),
        ("probing:{folder}/few.txt/BShif", "Did you mean 'BShift'"),
        ("probing:{folder}/few.txt", "(?s)cannot give any probing task.*leave 0 training rows"),
        ("probing-ud/Tens", "Did you mean 'Tense'"),
    ],
)
def test_a_mistake_is_named(tmp_path, item, message):
    written(tmp_path / "few.txt", "It rained all day long.\n")
    with pytest.raises(InputError, match=message):
        tasks(item.format(folder=tmp_path))


def test_written_tasks_are_read_back_whole_but_not_as_sentevals(treebank, tmp_path):
    command("write", f"probing:{treebank}", "--out", tmp_path)
    copies, built = tasks("probing", tmp_path), tasks(f"probing:{treebank}")
    assert [task.name for task in copies] == [f"own/{task}" for task in TEN]
    assert [task.fingerprint for task in copies] == [task.fingerprint for task in built]


def test_a_file_with_sentevals_checksum_keeps_its_name(tmp_path, monkeypatch):
    content = b"tr\tPAST\tIt was .\nva\tPAST\tSo it was .\nte\tPAST\tWas it ?\n"
    files, path = download.task_files(), "probing/past_present.txt"
    monkeypatch.setitem(files, path, replace(files[path], checksum=text_checksum(content)))
    (tmp_path / "probing").mkdir()
    (tmp_path / path).write_bytes(content.replace(b"\n", b"\r\n"))
    assert names("Tense", tmp_path) == ["Tense"]


def test_writing_replaces_no_other_file(treebank, tmp_path):
    (tmp_path / "probing").mkdir()
    theirs = written(tmp_path / "probing/tree_depth.txt", "mine")
    with pytest.raises(InputError, match="exists and has other content"):
        command("write", f"probing:{treebank}", "--out", tmp_path)
    assert (list(theirs.parent.iterdir()), theirs.read_text()) == ([theirs], "mine")


def test_a_built_task_is_scored(treebank, tmp_path):
    words = {token for one in read_file(treebank) for token in one.tokens}
    vectors = "".join(f"{word} {int(word.endswith('ed'))} 1\n" for word in words)
    encoder = BOE(load_vectors(written(tmp_path / "vectors.txt", vectors)), pooling="max")
    table = evaluate(encoder, [f"probing:{treebank}/Tense"])
    assert table["test"].iloc[0] > 80  # a second clause may have the other tense


@pytest.fixture
def published(server, treebank, monkeypatch):
    """The generated treebank stands for the English ones."""
    one = replace(english.DOWNLOADS[0], checksum=text_checksum(treebank.read_bytes()))
    monkeypatch.setattr(english, "DOWNLOADS", [one])
    server.files[one.url] = treebank.read_bytes()
    return one


def test_the_english_set_is_downloaded_once_and_states_its_licences(
    server, published, capsys, monkeypatch
):
    command("fetch", "probing-ud")
    assert "CC BY-NC-SA 4.0" in capsys.readouterr().err
    published.path.unlink()
    assert names("probing-ud") == [f"probing-ud/{task}" for task in TEN]
    assert server.asked == [published.url]
    command("list")
    assert "probing-ud    whole" in capsys.readouterr().out


def test_a_data_folder_spares_the_download_if_it_has_the_right_version(
    server, published, treebank, tmp_path
):
    (tmp_path / "treebanks").mkdir()
    path = tmp_path / f"{published.name}.gz"
    path.write_bytes(gzip.compress(treebank.read_bytes() + b"\n"))
    with pytest.raises(InputError, match="is not the version that probing-ud is built from"):
        tasks("probing-ud", tmp_path)
    path.write_bytes(gzip.compress(treebank.read_bytes()))
    assert names("probing-ud/SOMO", tmp_path) == ["probing-ud/SOMO"]
    assert server.asked == []


def test_offline_the_english_set_names_both_remedies(published, monkeypatch):
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    with pytest.raises(UntrainedError, match=r"(?s)data fetch probing-ud.*data.root=DIR"):
        tasks("probing-ud")


def test_the_english_rows_are_those_of_the_committed_results(real_data):
    """If this fails on purpose, raise `building.VERSION`, and run Table 3 again."""
    assert [task.fingerprint[:8] for task in tasks("probing-ud", real_data)] == [
        *("86dffb3d", "2ce5ad76", "9af23a42", "ad9a8b8d", "556f03bb"),
        *("def7ea88", "d98b4ea8", "83603a5c", "82116d3c", "8fc64181"),
    ]


def test_french_gives_at_least_seven(real_data):
    assert len(tasks(f"probing:{real_data}/treebanks/fr_*")) >= 7
