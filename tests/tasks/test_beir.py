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
    documents, queries = ([*map(as_text, own.columns[0])] for own in task.splits.values())
    assert sorted(documents) == ["Cats purr.", "Dogs They bark.", "Fish swim."]
    assert [(queries[q], documents[d], n) for q, d, n in task.splits["test"].judgements if n] == [
        ("cats", "Cats purr.", 1),
        ("dogs", "Dogs They bark.", 2),
    ]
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
        ({"corpus.jsonl": '{"_id": "d4", "text": "\0"}'}, "line 4: this is not utf-8"),
        ({"qrels/test.tsv": "q1\tgone\t1\n"}, r"'gone'\) of 3 relevant.*`skip_incomplete: true`"),
        ({"qrels/test.tsv": '{"query-id": "q1", "score": 1}'}, "line 5: expected query-id"),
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
    monkeypatch.setattr(beir, "MOST_CHARACTERS", 100)
    with pytest.raises(UntrainedError, match="over the limit of 100 characters"):
        read(write())


@pytest.mark.parametrize(
    "added",
    [
        [{"_id": "q1", "title": "Cats", "text": "cats"}],
        [{"_id": "x", "text": "cats"}, {"_id": "y", "text": "Cats"}],
    ],
)
def test_a_query_is_barred_from_finding_itself(write, added):
    folder = write({"corpus.jsonl": lines(*added)})
    assert ndcg(folder) == 100 > ndcg({"path": folder, "ignore_identical_ids": False})
    assert (ndcg({"path": folder, "ignore_identical_ids": True}) == 100) == (len(added) == 1)


def test_queries_that_no_encoder_could_answer_are_left_out(write):
    expected = read(write()).fingerprint
    assert read(write({"qrels/test.tsv": "q3\td1\t0\n"})).fingerprint == expected
    folder = write({"qrels/test.tsv": "q1\tgone\t1\nq3\tgone\t1\n"})
    assert read({"path": folder, "skip_incomplete": True}).fingerprint == expected


def test_a_published_task_keeps_them_as_mteb_does(write):
    with pytest.warns(UntrainedWarning) as caught:
        splits, _ = beir.Beir().read(write({"qrels/test.tsv": "q1\tgone\t1\nq3\td1\t0\n"}))
    assert len(splits["test"]) == 3
    assert ["never found" in str(one.message) for one in caught] == [True, False]


def test_neither_ids_nor_documents_that_match_nothing_earn_a_score(write):
    def folder(relevant):
        ids = [f"m{n}" for n in range(200)] + [f"{relevant}{n}" for n in range(5)]
        files = {
            "corpus.jsonl": lines(*({"_id": i, "text": f"word{n}"} for n, i in enumerate(ids))),
            "queries.jsonl": lines(*({"_id": n, "text": f"unseen{n}"} for n in range(5))),
            "qrels/test.tsv": "".join(f"{n}\t{relevant}{n}\t1\n" for n in range(5)),
        }
        return write(files=files)

    scores = untrained.evaluate(untrained.BM25(), folder("z"))
    assert scores["test"].tolist() == [0] * 4
    assert read(folder("z")).fingerprint == read(folder("a")).fingerprint


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qrels/test.tsv", "q1\t0\td1\t1\nq2\t0\td2\t2\nq2\t0\td1\t0\n"),
        ("qrels/test.txt", "q1 Q0 d1 1\nq2 Q0  d2 2\nq2 Q0 d1 0\n"),
        ("qrels.csv", 'qid,iteration,doc_id,relevance\nq1,0,"d1",1\nq2,0,d2,2\nq2,0,d1,0\n'),
        (
            "qrels.jsonl",
            lines(
                {"query-id": "q1", "corpus-id": "d1", "score": 1},
                {"score": "2", "query-id": "q2", "corpus-id": "d2"},
                {"query-id": "q2", "corpus-id": "d1", "score": 0.0},
            ),
        ),
    ],
)
def test_judgements_are_read_in_their_usual_forms(write, name, text):
    expected = read(folder := write()).fingerprint
    (folder / "qrels/test.tsv").unlink()
    assert read(write(files={name: text})).fingerprint == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251"])
def test_a_corpus_may_have_another_encoding(write, encoding):
    corpus = FILES["corpus.jsonl"].replace("Fish swim.", "Рыбы плавают в холодной воде.")
    expected = read(folder := write(files={**FILES, "corpus.jsonl": corpus})).fingerprint
    (folder / "corpus.jsonl").write_text(corpus, encoding)
    assert read(folder).fingerprint == expected
    assert read({"path": folder, "encoding": "cp1251"}).fingerprint == expected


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
