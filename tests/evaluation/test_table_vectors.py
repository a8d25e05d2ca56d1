"""Vectors that come in a table."""

import numpy as np
import pandas as pd
import pytest

from tests.endpoint import hashed_words
from untrained import UntrainedError, audit
from untrained.cli import main
from untrained.evaluation.table_vectors import TableVectors, TasksVectors
from untrained.raw_text import RawText
from untrained.results.store import Store
from untrained.tasks.sources import DemoData, load_tasks
from untrained.text import as_text


class Hashed:
    def encode(self, texts):
        return np.array([*map(hashed_words, texts)])


@pytest.fixture(scope="module")
def frame():
    rows = load_tasks("CR", DemoData(120))[0].splits["train"]
    texts = [*map(as_text, rows.columns[0])]
    texts[:2] = f"\n{texts[0]}\n\n", texts[1].replace(" ", "\n\u200b", 1)
    vectors = Hashed().encode(text.replace("\u200b", "") for text in texts)
    return pd.DataFrame({"text": texts, "label": rows.targets, "embedding": list(vectors)})


def with_lists(frame):
    return frame.assign(embedding=[vector.tolist() for vector in frame["embedding"]])


WRITERS = {
    "arrays.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=50),
    "doubles.parquet": lambda frame, path: with_lists(frame).to_parquet(path),
    "text.parquet": lambda frame, path: with_lists(frame).astype(str).to_parquet(path),
    "unlabelled.parquet": lambda frame, path: frame.drop(columns="label").to_parquet(path),
    "lists.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "lists.csv": lambda frame, path: with_lists(frame).to_csv(path),
    "arrays.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_text_gets_its_vector_however_they_were_saved(frame, tmp_path, name):
    WRITERS[name](frame, tmp_path / name)
    table = frame if name.startswith("unlabelled") else tmp_path / name
    sentences = list(load_tasks(table, DemoData())[0].sentences())
    expected = Hashed().encode(map(as_text, sentences))
    for encoder in (TableVectors(table=tmp_path / name), TasksVectors(tasks=frame)):
        np.testing.assert_allclose(encoder.embed(sentences).cpu(), expected, atol=1e-6)


def test_a_sweep_scores_them_as_the_model_that_made_them(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_parquet("my vectors.parquet")
    keys = ["encoder=precomputed,custom", f"encoder._target_={__name__}.Hashed"]
    keys += ["encoder.table=my vectors.parquet", "tasks=[my vectors.parquet]"]
    assert main(["run", *keys]) == 0
    by_model = {one.cell.setup.settings["model"]: one for one in Store("store").results()}
    assert by_model.pop("my vectors").predictions == by_model.popitem()[1].predictions


def test_an_audit_needs_no_encoder(frame, tmp_path):
    frame.to_parquet(tmp_path / "table.parquet")
    options = {"quick": True, "store": tmp_path / "store"}
    made, read = (
        audit(Hashed(), frame, **options),
        audit(tasks=tmp_path / "table.parquet", **options),
    )
    assert read.titles == ["your vectors"]
    assert not read.about["baseline_vectors"] and "boe" in read.about["left_out"]
    pd.testing.assert_frame_equal(*(one.gains.drop(columns="encoder") for one in (made, read)))
    with pytest.raises(UntrainedError, match=r"Name the encoder.*no column 'embedding'"):
        audit(tasks=frame.drop(columns="embedding"), **options)


def test_an_audit_describes_a_table_once(frame, tmp_path, capsys):
    frame.to_parquet(path := tmp_path / "vectors.parquet")
    audit(tasks=path, quick=True, store=tmp_path / "store")
    assert capsys.readouterr().err.count("sentences from") == 1


@pytest.mark.parametrize("key", ["dim=8", "pooling=max"])
def test_a_key_that_would_be_lost_is_refused(key, tmp_path, capsys):
    keys = ["encoder=precomputed", "encoder.table=vectors.parquet", f"store={tmp_path}"]
    assert main(["run", *keys, key]) == 1
    assert f"{key.partition('=')[0]} does not apply" in capsys.readouterr().err


def test_they_are_identified_by_texts_and_vectors_alone(frame, tmp_path):
    def identity(table):
        table.to_parquet(tmp_path / "v.parquet")
        return TableVectors(table=tmp_path / "v.parquet").identity

    assert identity(frame) == identity(frame.assign(label=1, note="x"))
    assert identity(frame) != identity(frame.assign(embedding=2 * frame["embedding"]))


def test_pairs_and_searches_have_a_column_for_each_side():
    sides = [[1.0, 0.0], [2.0, 0.0]], [[0.0, 3.0], [0.0, 4.0]]
    pairs = {"sentence1": ["a", "b"], "sentence2": ["c", "d"], "score": [1, 2]}
    pairs |= dict(zip(("embedding1", "Embedding 2"), sides, strict=True))
    assert TasksVectors(tasks=pd.DataFrame(pairs)).encode(["d", "a"]).tolist() == [[0, 4], [1, 0]]
    search = {"query": ["a", "b"], "document": ["a", "d"]}
    search |= dict(zip(("query_embedding", "document_embedding"), sides, strict=True))
    asked = [RawText("a", "query"), RawText("a", "document")]
    assert TasksVectors(tasks=pd.DataFrame(search)).embed(asked).tolist() == [[1, 0], [0, 3]]


def test_a_text_of_joined_columns_gets_its_vector():
    table = pd.DataFrame({"title": ["a", "a"], "body": ["b", "c"], "embedding": [[1.0], [2.0]]})
    encoder = TasksVectors(tasks={"frame": table, "text": ["title", "body"]})
    assert encoder.encode(["a c", "a b"]).tolist() == [[2], [1]]


def test_a_dataset_and_named_columns_are_read(frame):
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_pandas(frame.rename(columns={"text": "body"}))
    splits = datasets.DatasetDict(train=data.select(range(60)), test=data.select(range(60, 70)))
    encoder = TasksVectors(tasks={"frame": splits, "text": "body"})
    np.testing.assert_array_equal(encoder.encode([frame["text"][65]])[0], frame["embedding"][65])


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (None, "3: the vector is missing"),
        ([], "3: the vector is missing"),
        ([1.0], "3: the vector has 1 numbers, but the first has 2"),
        ([1.0, None], "3: the vector is not finite"),
        ([1.0, 1e300], "3: the vector is not finite"),
        ([9.0, 9.0], "numbered 1 and 3 are the same"),
    ],
)
def test_a_bad_vector_is_refused_with_its_row(tmp_path, suffix, vector, message):
    table = pd.DataFrame({"text": list("aba"), "embedding": [[1.0, 2.0], [3.0, 4.0], vector]})
    WRITERS["arrays.parquet" if suffix == "parquet" else "lists.jsonl"](
        table, path := tmp_path / f"v.{suffix}"
    )
    with pytest.raises(UntrainedError, match=message):
        TableVectors(table=path)


def test_what_cannot_be_one_models_vectors_is_refused(frame, tmp_path):
    wide = frame[:2].assign(embedding=[np.ones(1536)] * 2)
    wide.to_csv(tmp_path / "wide.csv")  # NumPy writes only the ends of a long array
    (tmp_path / "unquoted.csv").write_text("text,embedding\na,[1,2]\nb,[3,4]\n")
    for tasks, message in [
        (tmp_path / "unquoted.csv", "line 2"),
        (tmp_path / "wide.csv", "cut short"),
        ([frame, wide], "of one model"),
        (frame.drop(columns="embedding"), "no column 'embedding' or 'text_embedding'"),
        ([frame, "CR"], "Only your own tables"),
    ]:
        with pytest.raises(UntrainedError, match=message):
            TasksVectors(tasks=tasks)
