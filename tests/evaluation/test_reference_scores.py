"""SentEval's own scores, on features that anyone can recompute."""

import json
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from untrained import senteval

ENTRIES = json.loads(Path(__file__).with_name("senteval-scores.json").read_text())["entries"]


def hashed_batcher(dim):
    @cache
    def vector(word):
        return np.random.RandomState(zlib.crc32(word.encode())).standard_normal(dim).astype("f4")

    def batcher(params, batch):
        zeros = np.zeros(dim, "f4")
        return [np.mean([vector(word) for word in s], axis=0) if s else zeros for s in batch]

    return batcher


@pytest.fixture(scope="module")
def task_path(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("senteval")
    (folder / "downstream").symlink_to(real_data / "senteval" / "downstream")
    (folder / "probing").symlink_to(real_data / "probing-turkish")
    return folder


def entry_name(entry):
    return "-".join(map(str, [entry["task"], entry["dim"], *entry["classifier"].values()]))


@pytest.mark.parametrize("entry", ENTRIES, ids=entry_name)
def test_scores_are_sentevals(entry, task_path):
    params = {"task_path": task_path, "probe_device": "cpu"}
    params |= {key: entry[key] for key in ("seed", "kfold", "classifier")}
    found = senteval.engine.SE(params, hashed_batcher(entry["dim"])).eval(entry["task"])
    expected = entry["expected"]
    if "all" in found:
        for measure, averages in expected.items():
            del found["all"][measure]["all"]  # only SimCSE's fork has it
            assert found["all"][measure] == pytest.approx(averages, abs=0.001)
        return
    assert found.keys() - {"yhat"} == expected.keys()
    dev, test = (max(0.1, 100 / expected[size]) for size in ("ndev", "ntest"))
    tolerances = {"devacc": dev, "acc": test, "f1": test, "mse": 0.005, "ndev": 0, "ntest": 0}
    for key, value in expected.items():
        assert found[key] == pytest.approx(value, abs=tolerances.get(key, 0.001)), key
