"""What an audit says of a hub model's limit, and of files that change under it."""

import json
import shutil

import pandas as pd
import pytest

import untrained
from tests.encoders.test_hub import save_other_weights
from untrained.auditing import bench
from untrained.cli import main
from untrained.errors import InputError
from untrained.results.store import Store


@pytest.fixture
def search(sentences):
    """A quarter of its 40 texts are longer than the model's 32 tokens."""
    word = sentences[0][0]
    documents = [f"{word} " * (40 if row % 2 else 3) + str(row) for row in range(20)]
    return pd.DataFrame({"query": [f"{word} {row}" for row in range(20)], "document": documents})


@pytest.mark.slow
@pytest.mark.parametrize("is_stored", [True, False])
def test_the_share_cut_stands_beside_the_score(tiny_bert, search, tmp_path, is_stored, monkeypatch):
    if not is_stored:  # as in the results of an earlier release
        monkeypatch.setattr("untrained.evaluation.loop.share_cut", lambda *_: None)
    options = {"baselines": "bm25", "quick": True, "store": tmp_path / "store"}
    result = untrained.audit(tiny_bert, search, **options)
    assert result.gains["cut"].tolist() == [0.25]
    shown = " ".join(repr(result).split())
    assert "Encoder Cut Gain" in shown and "were cut: 25% of table." in shown
    stored = [one.details.get("cut") for one in Store(options["store"]).results()]
    assert (0.25 in stored) == is_stored
    if is_stored:
        result.save(tmp_path / "out")
        assert json.loads((tmp_path / "out/audit.json").read_text())["gains"][0]["cut"] == 0.25


@pytest.mark.slow
@pytest.mark.parametrize("given", [str, untrained.HubEncoder])
def test_new_weights_during_an_audit_stop_it(tiny_bert, search, tmp_path, monkeypatch, given):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")

    def say(message, style=None):
        if message.startswith("Trying every baseline"):
            save_other_weights(folder)

    monkeypatch.setattr(bench, "say", say)
    with pytest.raises(InputError, match="changed during its audit"):
        untrained.audit(given(folder), search, baselines="boe", quick=True, store=tmp_path / "s")


def test_dim_on_a_hub_model_alone_names_truncate(tiny_bert, tmp_path, capsys):
    keys = [f"encoder.model={tiny_bert}", "dim=4", f"store={tmp_path}"]
    plan = ["run", "--dry-run", "tasks=[CR]", "data.rows=100"]
    for command in [*plan, "encoder=hub"], ["audit", "--data=demo", "--tasks=CR", "encoder=hub"]:
        assert main([*command, *keys]) != 0
        assert "encoder.truncate=N" in capsys.readouterr().err
    assert main([*plan, "encoder=hub,borep", *keys]) == 0


@pytest.mark.parametrize("own", [{"encoder": untrained.NGrams()}, {"overrides": ["encoder=boe"]}])
def test_english_vectors_are_no_default_for_another_script(own, tmp_path):
    texts = [f"Книга номер {row} стоит на полке" for row in range(40)]
    frame = pd.DataFrame({"text": texts, "label": [0, 1] * 20})
    with pytest.raises(InputError, match=r"table is not in Latin script.*vectors=file"):
        untrained.audit(tasks=frame, store=tmp_path, **own)
