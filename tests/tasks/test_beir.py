import json
import warnings

import numpy as np
import pytest

import untrained
from tests.loopback import zipped
from untrained import UntrainedError
from untrained.errors import UntrainedWarning
from untrained.tasks import beir
from untrained.tasks.sources import DemoData, load_tasks
from untrained.text import as_text

pytestmark = pytest.mark.filterwarnings("error::untrained.errors.UntrainedWarning")


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


FILES = {
    "corpus.jsonl": lines(
        {"_id": "d2", "title": "Dogs", "text": "They bark. "},
        {"_id": "d1", "title": "", "text": "Cats purr."},
        {"_id": 3, "text": "Fish swim."},
    ),
    "queries.jsonl": lines(
        {"_id": "q1", "text": "cats"}, {"_id": "q2", "text": "dogs"}, {"_id": "q3", "text": "fish"}
    ),
    "qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t1\nq2\td2\t2\nq2\td1\t0\n",
    "qrels/dev.tsv": "q3\t3\t1\n",
}


@pytest.fixture
def write(tmp_path):
    def write(added=None, files=FILES):
        (tmp_path / "pets/qrels").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            content = text + (added or {}).get(name, "")
            (tmp_path / "pets" / name).write_bytes(content.encode(errors="surrogateescape"))
        return tmp_path / "pets"

    return write


def read(item):
    return load_tasks(item, DemoData())[0]


def ndcg(item):
    return untrained.evaluate(untrained.BM25(), item)["test"][0]


def test_a_folder_and_a_zip_are_the_same_task(write, tmp_path, monkeypatch):
    task = read(write())
    assert (task.name, task.kind) == ("pets", "retrieval")
    texts = ["Fish swim.", "Cats purr.", "Dogs They bark.", "cats", "dogs"]
    assert list(map(as_text, task.sentences())) == texts
    assert task.splits["test"].judgements.tolist() == [[0, 1, 1], [1, 1, 0], [1, 2, 2]]
    for folder in ("", "a/pets/"):
        members = {folder + name: "\ufeff" + t.replace("\n", "\r\n") for name, t in FILES.items()}
        (tmp_path / "pets.zip").write_bytes(zipped(members))
        assert read(tmp_path / "pets.zip").fingerprint == task.fingerprint
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("path: pets\nsplit: dev\n")
    assert read("pets").fingerprint == task.fingerprint != read("mine.yaml").fingerprint
    assert ndcg("pets") == ndcg("mine.yaml") == 100


@pytest.mark.parametrize(
    ("added", "warning", "score"),
    [
        ({"qrels/test.tsv": "q1\tgone\t1\n"}, r"1 \(such as 'gone'\) of 3 relevant", 80.66),
        ({"qrels/test.tsv": "q3\td1\t0\n"}, "of 3 queries have no relevant document", 66.67),
        ({"qrels/test.tsv": "q1\td1\t1\n"}, "1 judgements repeat", 100),
        ({"queries.jsonl": lines({"_id": "q4", "text": "x"})}, "of 4 queries have no judge", 100),
        ({"corpus.jsonl": lines({"_id": "d4", "text": None})}, "of 4 documents are empty", 100),
        ({"corpus.jsonl": lines({"_id": "3", "text": "Fish swim."})}, "come again", 100),
    ],
)
def test_what_could_change_a_score_is_counted(write, added, warning, score):
    with pytest.warns(UntrainedWarning, match=warning):
        assert ndcg(write(added)) == pytest.approx(score, abs=0.01)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ({"corpus.jsonl": lines({"_id": "d1", "text": "x"})}, "line 4: the id 'd1' already has"),
        ({"corpus.jsonl": '{"_id": "d4", "te'}, "line 4: this is not JSON"),
        ({"corpus.jsonl": lines({"_id": "d4", "body": "x"})}, 'with "_id" and "text"'),
        ({"corpus.jsonl": lines({"_id": "d4", "text": ["x"]})}, "must be text"),
        ({"corpus.jsonl": '{"_id": "d4", "text": "caf\udce9"}'}, "line 4: this is not UTF-8"),
        ({"qrels/test.tsv": "q9\td1\t1\n"}, r"\(such as 'q9'\) of 3 judged queries have no text"),
        ({"qrels/test.tsv": "q1\td1\t2\n"}, "line 5: .* another relevance"),
        ({"qrels/test.tsv": "q1\td2\t0.5\n"}, "'0.5' is not a whole number"),
        ({"qrels/test.tsv": "q1 0 d2 1\n"}, "line 5: expected query-id, corpus-id, score"),
        ({"qrels/test.tsv": "q1\td2\t999999\n"}, "over the limit"),
    ],
)
def test_damage_is_refused(write, added, message):
    with pytest.raises(UntrainedError, match=message):
        read(write(added))


def test_the_header_of_the_judgements_says_where_the_columns_are(write):
    expected = read(write()).fingerprint
    rows = "\tcorpus_id\tquery_id\tscore\n0\td1\tq1\t1.0\n1\td2\tq2\t2\n2\td1\tq2\t-1\n"
    assert read(write(files={"qrels/test.tsv": rows})).fingerprint == expected


def test_what_is_no_such_task_is_refused(write, tmp_path, monkeypatch):
    folder = write()
    for item, message in [
        (tmp_path, "has no corpus.jsonl"),
        ({"path": folder, "split": "train"}, "Its qrels are dev.tsv, test.tsv"),
        ({"path": folder, "label": "x"}, "`label` does not apply"),
        ({"path": folder, "kind": "clustering"}, "is for `kind: retrieval`"),
        (write(files={"qrels/test.tsv": "q1\tD1\t1\nq2\tD2\t1"}), "are the ids written alike"),
    ]:
        with pytest.raises(UntrainedError, match=message):
            read(item)
    monkeypatch.setattr(beir, "MOST_BYTES", 100)
    with pytest.raises(UntrainedError, match="over the limit of 100 bytes"):
        read(write())


def test_a_query_can_be_barred_from_finding_itself(write):
    folder = write({"corpus.jsonl": lines({"_id": "q1", "text": "cats"})})
    with pytest.warns(UntrainedWarning, match="will find themselves"):
        assert ndcg(folder) == pytest.approx(50 + 50 / np.log2(3))
    assert ndcg({"path": folder, "ignore_identical_ids": False}) < 100
    assert ndcg({"path": folder, "ignore_identical_ids": True}) == 100


def test_a_damaged_zip_is_refused_or_read_whole(write, tmp_path):
    whole, path = zipped(FILES), tmp_path / "pets.zip"
    expected, generator = read(write()).fingerprint, np.random.default_rng(0)
    for place in generator.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                assert read(path).fingerprint == expected
            except UntrainedError as error:
                assert "pets.zip" in str(error)
