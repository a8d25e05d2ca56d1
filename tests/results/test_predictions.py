import bz2
import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from untrained.errors import InputError
from untrained.results import predictions
from untrained.results.caveats import caveat_of
from untrained.results.cell import Cell, Setup
from untrained.results.predictions import compact, read_predictions, write_predictions
from untrained.results.store import Result, pack, unpack

VALUES = np.random.default_rng(0).normal(3, 0.7, 2000)


def result(seed=1, metric="accuracy", values=(0, 1, 1), standardise=False):
    protocol = {"name": f"converged{standardise}", "standardise": standardise}
    cell = Cell(Setup("boe", {"dim": 3}, {}, protocol, "builtin", seed, False), "CR", "file", "ab")
    metrics = [{"name": name, "dev": None, "test": 50.0} for name in (metric, "f1:a secret")]
    details = {"bits": "0.5 1e-05 2", "cut": 0.25, "note": "a secret"}
    rest = {"warnings": ["a secret"], "config": {"path": "a secret"}, "seconds": {"fit": seed}}
    packed = pack(np.array(values))
    return Result(cell, metrics, 0.9, predictions=packed, targets="0 1 0", details=details, **rest)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "a.jsonl.bz2"
    write_predictions(path, [compact(result(seed), True) for seed in (1, 2)])
    return path


def test_results_come_back_without_text_and_give_the_same_bytes(file, tmp_path):
    assert b"secret" not in bz2.decompress(file.read_bytes())
    read = read_predictions(file)
    own = read[result(2).cell.id]
    assert (own.predictions, own.targets, own.details["bits"]) == ("0 1 1", "0 1 0", "0.5 1e-05 2")
    assert (own.metrics[0]["test"], own.seconds, caveat_of(own)) == (50, {}, "25% of texts cut")
    write_predictions(tmp_path / "b", [compact(one, True) for one in reversed(read.values())])
    assert (tmp_path / "b").read_bytes() == file.read_bytes()


def test_digits_are_spared_only_where_no_rank_depends_on_them():
    assert compact(result(metric="spearman", values=VALUES), True).predictions == pack(VALUES)
    rounded = compact(result(metric="pearson", values=VALUES), True).predictions
    assert len(rounded) < 0.7 * len(pack(VALUES))
    assert np.corrcoef(unpack(rounded), VALUES)[0, 1] > 0.9999


def test_a_store_keeps_losses_for_the_first_seed_of_the_main_protocol():
    stored = [result(1, standardise=True), result(2), result(1)]
    kept = [one.cell.id for one in predictions.with_likely_losses(stored) if one.details["bits"]]
    assert kept == [result(1).cell.id]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_cut_or_a_changed_byte_is_refused_or_changes_nothing(file, where, flip):
    content, other = bytearray(file.read_bytes()), file.with_name("other")
    place = int(where * len(content))
    content[place] ^= flip
    other.write_bytes(content if flip else content[:place])
    try:
        read = read_predictions(other)
    except InputError as error:
        assert str(other) in str(error)
    else:  # bzip2 pads its last byte
        write_predictions(other, read.values())
        assert other.read_bytes() == file.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "signed", "message"),
    [
        (b'"test":50.0', b'"test":90.0', False, "checksum is wrong"),
        (b'"format": 1', b'"format": 2', False, "needs a newer version"),
        (b'"test":50.0', b'"test":"50"', True, "metrics.0.test"),
        (b'"0 1 1"', b'"0 one 1"', True, "is damaged"),
        (b'"seed":2', b'"seed":1', True, "twice"),
        (b'"task":"CR"', b'"tusk":"CR"', True, "is damaged"),
    ],
)
def test_an_edited_file_is_refused(file, tmp_path, old, new, signed, message):
    heading, body = bz2.decompress(file.read_bytes()).replace(old, new).split(b"\n", 1)
    if signed:
        checksum = {"sha256": hashlib.sha256(body).hexdigest()}
        heading = json.dumps(json.loads(heading) | checksum).encode()
    (tmp_path / "b").write_bytes(bz2.compress(heading + b"\n" + body))
    with pytest.raises(InputError, match=message):
        read_predictions(tmp_path / "b")


def test_a_file_that_unpacks_to_too_much_is_refused(file, monkeypatch):
    monkeypatch.setattr(predictions, "_MOST_BYTES", 500)
    with pytest.raises(InputError, match="unpacks to over"):
        read_predictions(file)


def test_an_encoder_with_no_version_is_not_exported():
    stored = replace(result(), sweep="audit")
    assert predictions.is_exported(stored) and not predictions.is_exported(result())
    assert not predictions.is_exported(replace(stored, details={"witness": ["1 2"]}))
