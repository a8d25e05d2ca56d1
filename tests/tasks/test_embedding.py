import hashlib
import json
from dataclasses import replace

import pytest

from tests.loopback import server_fixture, zipped  # noqa: F401
from untrained import UntrainedError
from untrained.io.downloads import DownloadError
from untrained.tasks.catalogue import ALL_ENTRIES
from untrained.tasks.demo import demo_embedding_folder
from untrained.tasks.download import task_state
from untrained.tasks.download_catalogue import task_files
from untrained.tasks.sources import SentEvalData, find_tasks

REAL = {
    "SciFact": {"documents": 5183, "test": 300},
    "WikiQA": {"documents": 2351, "test": 243},
    "Banking77": {"train": 10003, "test": 3080},
    "CLINC150": {"train": 15000, "dev": 3000, "test": 4500},
    "GoEmotions": {"train": 43410, "dev": 5426, "test": 5427},
    "StackOverflow": {"test": 20000},
    "STSB-cosine": {"test": 1379},
    "SICK-cosine": {"test": 9927},
    "MRPC-cosine": {"test": 1725},
    "Tatoeba-cmn": {"test": 1000},
    "XQuAD-zh": {"documents": 240, "test": 1190},
}
CLASSES = {"Banking77": 77, "CLINC150": 150, "StackOverflow": 20, "MRPC-cosine": 2}
CLASSES["GoEmotions"] = 28


def files_of(name):
    entry = ALL_ENTRIES[name]
    return [task_files()[f"{entry.folder}/{file}"] for file in entry.layout.files]


@pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")
@pytest.mark.parametrize("name", [name for name in REAL if name != "SciFact"])
def test_the_published_files_pass_their_checks_and_give_the_task(real_data, server, name):
    folder = ALL_ENTRIES[name].folder
    roots = (real_data / "embedding-tasks", real_data, real_data / "senteval")
    root = next(root for root in roots if (root / folder).is_dir())
    for file in files_of(name):
        plain = next(origin for origin in file.origins if origin.member is None)
        server.files[plain.download.url] = (root / file.path).read_bytes()
    task = find_tasks(name, SentEvalData())[0].read()
    assert {split: len(rows) for split, rows in task.splits.items()} == REAL[name]
    assert len(task.classes) == CLASSES.get(name, 0)
    assert task.fingerprint == find_tasks(name, SentEvalData(str(root)))[0].read().fingerprint


@pytest.mark.parametrize("address", [0, 1])  # BEIR's own, and the copy that bm25s serves
def test_a_beir_archive_is_checked_and_its_rows_are_counted(
    real_data, server, monkeypatch, address
):
    files = files_of("SciFact")
    members = {str(f.path): (real_data / "embedding-tasks" / f.path).read_bytes() for f in files}
    origin = files[0].origins[address]
    archive = server.files[origin.download.url] = zipped(members)
    with pytest.raises(DownloadError, match="wrong content"):
        find_tasks("SciFact", SentEvalData())
    published, checksum = type(files[0]).origins.fget, f"md5:{hashlib.md5(archive).hexdigest()}"
    ours = property(
        lambda file: [
            replace(one, download=replace(one.download, checksum=checksum))
            for one in published(file)
        ]
    )
    monkeypatch.setattr(type(files[0]), "origins", ours)
    task = find_tasks("scifact", SentEvalData())[0].read()
    assert {split: len(rows) for split, rows in task.splits.items()} == REAL["SciFact"]


def test_a_question_of_xquad_is_judged_to_match_its_own_paragraph(tmp_path):
    asked = {"Cats purr.": ["Who purrs?", "What do cats do?"], "Dogs bark.": ["Who barks?"]}
    paragraphs = [
        {"context": text, "qas": [{"id": question, "question": question} for question in own]}
        for text, own in asked.items()
    ]
    (tmp_path / "xquad").mkdir()
    (tmp_path / "xquad/xquad.en.json").write_text(
        json.dumps({"data": [{"paragraphs": paragraphs}]})
    )
    splits = ALL_ENTRIES["XQuAD-en"].read(tmp_path).splits
    (documents,), (queries,) = splits["documents"].columns, splits["test"].columns
    found = {(queries[q].text, documents[d].text) for q, d, _ in splits["test"].judgements}
    assert found == {(question, text) for text, own in asked.items() for question in own}


def test_a_task_that_the_data_folder_lacks_is_downloaded(server, tmp_path):
    with pytest.raises(DownloadError, match="untrained data fetch Tatoeba-fra"):
        find_tasks("Tatoeba-fra", SentEvalData(str(tmp_path)))
    assert server.asked[0].endswith("/v1/tatoeba.fra-eng.fra")
    assert task_state(ALL_ENTRIES["Tatoeba-fra"]) == "absent"


def test_a_users_table_keeps_its_name_but_cannot_stand_beside_its_namesake(tmp_path):
    (table := tmp_path / "Banking77.csv").write_text("text,label\n")
    data = SentEvalData(str(demo_embedding_folder(60)))
    assert find_tasks(table, data)[0].location["name"] == "Banking77"
    with pytest.raises(UntrainedError, match="Two tasks are called 'Banking77'"):
        find_tasks([table, "Banking77"], data)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("Banking77", ["text,category\na,b,c\n", "text,category\na,b\n"], "record 1: expected"),
        ("CLINC150", ['{"train": []}'], "the lists train, val and test"),
        ("GoEmotions", ["a\t0\tx\nb\t0,2\ty\n"] * 3 + ["joy\nfear"], "line 2: expected a text"),
        ("Tatoeba-deu", ["a\nb\n", "a\n"], "equally many lines"),
        ("XQuAD-en", ['{"data": [{"paragraphs": [{"context": 1}]}]}'], "SQuAD's format"),
        ("WikiQA", ["1\n", "q\n", "a\n", "2\n"], "line 1: expected 0 or 1"),
    ],
)
def test_damaged_files_are_refused(tmp_path, name, contents, message):
    for file, content in zip(files_of(name), contents, strict=True):
        (tmp_path / file.path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file.path).write_text(content)
    with pytest.raises(UntrainedError, match=message):
        ALL_ENTRIES[name].read(tmp_path)
