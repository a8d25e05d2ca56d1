"""Several training runs as one model, a base model, and whose word vectors a baseline has."""

import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

import untrained
from tests.auditing import flawed
from untrained.auditing.brief import Scope, briefed
from untrained.auditing.inquiry import Inquiry
from untrained.cli import main
from untrained.errors import InputError
from untrained.evaluation.kinds import kind_of


@pytest.fixture(scope="module")
def runs(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for seed in (1, 2, 3):
        path = shutil.copytree(tiny_bert, folder / f"seed{seed}/final") / "model.safetensors"
        weights = {name: value * (1 + seed / 4) for name, value in load_file(path).items()}
        path.unlink()
        save_file(weights, path, {"format": "pt"})
    return folder


@pytest.fixture
def brief_of(tmp_path):
    def brief(encoder, *keys, vectors=None, base=None):
        off = dict.fromkeys(["curve", "layers", "smaller", "fuse"], False)
        scope = Scope(baselines=["boe"], quick=True, within=None, metric=None, **off)
        keys = [*keys, "data.rows=100"]
        return briefed(encoder, base, "CR", "demo", vectors, "converged", tmp_path, keys, scope)

    return brief


@pytest.mark.slow
def test_runs_against_their_base_from_the_command(runs, tiny_bert, tmp_path, capfd):
    keys = [f"{runs}/seed*/final", "name=Ours", "data.rows=100", f"--base={tiny_bert}"]
    options = ["--data=demo", "--tasks=CR", "--baselines=boe", "--quick", "--layers"]
    folders = [f"--store={tmp_path}/store", f"--out={tmp_path}"]
    assert main(["audit", *keys, *options, *folders, "--fail-under=50"]) == 3
    output, errors = (" ".join(text.split()) for text in capfd.readouterr())
    assert "the gain over the base model on demo/CR may be as low as" in errors
    assert "cover its 3 training runs" in output
    saved = json.loads((tmp_path / "audit.json").read_text())
    scores = {(row["model"], row["run"]): row["test"] for row in saved["scores"]}
    own = [scores["encoder", f"{runs}/seed{seed}/final"] for seed in (1, 2, 3)]
    (row,) = saved["gains"]
    assert row["base_gain"] == pytest.approx(sum(own) / 3 - scores["the base model", ""])
    assert {row["model"] for row in saved["layers"]} == {"encoder", "random weights"}


def test_a_list_or_a_pattern_under_one_name_is_one_model(brief_of, runs):
    folders = sorted(runs.glob("*/final"))
    for given in folders, f"{runs}/seed[123]/final", [flawed.Clean() for _ in folders]:
        (subject,) = brief_of({"Ours": given}).subjects
        assert [seeds for _, seeds in subject.draws([7, 8], False)] == [[7], [8], [7]]


def test_a_run_that_is_given_twice_or_not_at_all_is_refused(brief_of, runs, tmp_path):
    copy, one = shutil.copytree(runs / "seed1/final", tmp_path / "best"), flawed.Clean()
    for twice in [runs / "seed1/final", copy], [one, one]:
        with pytest.raises(InputError, match="have the same weights"):
            brief_of({"Ours": twice})
    with pytest.raises(InputError, match="matches 0 folders"):
        brief_of(f"{runs}/sed*")


def test_a_base_is_no_training_run_and_has_a_name_of_its_own(brief_of, runs):
    first, second = runs / "seed1/final", runs / "seed2/final"
    with pytest.raises(InputError, match="seed2/final has the weights of the base"):
        brief_of(f"{runs}/seed*/final", base=second)
    assert brief_of(first, base=second).base.title == str(second)
    assert brief_of(first, base=first).base  # a gate may be given an unchanged model


def test_a_pattern_that_stops_short_of_the_models_names_them(brief_of, runs):
    with pytest.raises(InputError, match=r"no saved model. Did you mean .*seed1/final"):
        brief_of(f"{runs}/seed*")


def test_what_follows_the_seed_gets_every_seed(brief_of):
    (projected,) = brief_of(None, "encoder=boe", "project_to=8").subjects
    assert [seeds for _, seeds in projected.draws([1, 2], False)] == [[1, 2]]
    keys = "encoder=custom", "encoder._target_=tests.auditing.flawed.Clean", "seed=1,2"
    (versioned,) = brief_of(None, *keys, "encoder.version='run${seed}'").subjects
    draws = versioned.draws([1, 2], False)
    found = [(one.source.encoder.settings["version"], seeds) for one, seeds in draws]
    assert found == [("run1", [1]), ("run2", [2])]


def test_a_baseline_is_matched_only_with_the_encoders_own_vectors(
    brief_of, tiny_bert, demo_vectors
):
    def matched(encoder, vectors=None):
        brief = brief_of(encoder, vectors=vectors)
        kind = kind_of(brief.tasks[0], brief.main)
        baselines = Inquiry.opened(brief, brief.subjects[0]).baselines.on(kind, 8, ["boe"])
        return {model.matched for model in baselines}

    own = [(tiny_bert,), (tiny_bert, f"hub:{tiny_bert}"), (untrained.SIF(demo_vectors), "demo")]
    assert [matched(*case) for case in own] == [{True}] * 3
    assert matched(tiny_bert, "demo") == matched(flawed.Clean()) == {False}
