import shutil

import pytest

from tests.loopback import server_fixture  # noqa: F401
from untrained.cli import main
from untrained.cli.train import _RECIPE
from untrained.results.store import Store
from untrained.results.tracking import Tracker
from untrained.tasks.demo import demo_data_folder
from untrained.training.recipe import Recipe


@pytest.fixture
def train(tmp_path):
    small = ["--dim", "16", "--hidden", "16", "--epochs", "2", "--vectors", "demo"]
    places = ["--out", str(tmp_path / "out"), "--store", str(tmp_path / "store")]
    return lambda *more: main(["train", *small, *places, *map(str, more)])


def test_trains_while_mlflow_is_down_and_logs_later(train, server, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        assert train("--data", "demo") == 0
    first = capsys.readouterr()
    assert server.asked and "MLflow cannot be used" in first.err and "Epoch 2" in first.err
    assert "demo/SNLI" in first.out and "infersent.safetensors" in first.out
    assert first.out.endswith(" vectors=demo data=demo\n")

    assert train("--data", "demo") == 0
    again = capsys.readouterr()
    assert again.out == first.out and "Epoch" not in again.err and "Warning" not in again.err

    assert train("--data", "demo", "--epochs", 3) == 0
    tracker = Tracker(Store(tmp_path / "store"))
    (run,) = tracker.runs()
    assert run.info.status == "FINISHED" and run.info.run_name.startswith("[synthetic]")
    assert run.data.params["learning_rate"] == "0.1"
    test = run.data.metrics["training/best_epoch_test_accuracy"]
    assert f"test {test:.2f}" in capsys.readouterr().out
    losses = tracker.client.get_metric_history(run.info.run_id, "training/loss")
    assert sorted(loss.step for loss in losses) == [1, 2, 3]
    assert tracker.results() == []


def test_a_folder_needs_train_and_dev(train, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("untrained.results.training_log.TrainingLog.update", lambda *_: None)
    folder = shutil.copytree(demo_data_folder(400) / "downstream/SNLI", tmp_path / "mine")
    (folder / "s1.test").unlink()
    assert train("--data", folder) == 1
    assert "has no s1.test" in capsys.readouterr().err
    for path in folder.glob("*.test"):
        path.unlink()
    assert train("--data", folder) == 0
    summary, *_, hint = capsys.readouterr().out.splitlines()
    assert hint.endswith(" vectors=demo data=senteval")
    assert summary.startswith("mine: epoch") and "test" not in summary


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--data", "nowhere"], "has no s1.train"),
        (["--data", "demo", "--dim", 15], "is odd"),
        (["--data", "demo", "--decay", 2], "decay=2.0 is not valid"),
    ],
)
def test_refuses_bad_input_before_it_writes(train, tmp_path, capsys, flags, message):
    assert train(*flags) == 1
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_the_help_shows_the_true_defaults():
    for name, (_, purpose) in _RECIPE.items():
        assert purpose.endswith(f"(default: {getattr(Recipe(), name):g})")
