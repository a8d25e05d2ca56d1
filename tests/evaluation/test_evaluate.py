import os
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import untrained
from untrained import UntrainedError, senteval
from untrained.errors import UntrainedWarning
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.encoding import encode_tasks
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.memory import Workspace
from untrained.evaluation.rows import Rows
from untrained.evaluation.senteval.original import OriginalSentEval
from untrained.evaluation.trial import Trial
from untrained.paper.padding import PaddingShares
from untrained.probes.protocol import Protocol
from untrained.tasks.demo import demo_data_folder
from untrained.tasks.sources import DemoData, SentEvalData, find_tasks, load_tasks

QUICK = {"kfold": 2, "max_epoch": 12}


@pytest.fixture(scope="module")
def root():
    return demo_data_folder(100)


@pytest.fixture
def encoder(demo_vectors):
    return untrained.BOREP(demo_vectors, dim=48, seed=3)


def read(name):
    return find_tasks(name, DemoData(100))[0].read()


def score(rows, features, protocol, seed):
    return kind_of(rows.task, protocol).score(rows, features, seed)


class Lengths:
    def __init__(self, transform=lambda rows: rows):
        self.transform = transform

    def encode(self, texts):
        return self.transform(np.array([[len(text.split()) / 5, 1.0] for text in texts]))


def test_evaluate_and_se_agree(encoder, root):
    table = untrained.evaluate(
        encoder, ["CR", "SICKRelatedness", "mrpc"], data=root, protocol=QUICK
    )
    params = {"task_path": root, "seed": 3, "kfold": 2, "classifier": {"nhid": 0, "max_epoch": 12}}
    found = senteval.engine.SE(params, lambda _, batch: encoder.encode(batch)).eval(
        ["CR", "SICKRelatedness", "MRPC"]
    )
    scores = table.set_index(["task", "metric"])
    numbers = scores.loc[("CR", "accuracy"), ["dev", "test", "coverage"]]
    assert list(numbers) == [found["CR"]["devacc"], found["CR"]["acc"], 1]
    assert scores.test["MRPC", "f1"] == found["MRPC"]["f1"]
    pearson = 100 * found["SICKRelatedness"]["pearson"]
    assert scores.test["SICK-R", "pearson"] == pytest.approx(pearson, abs=1e-3)


def test_se_calls_prepare_and_batcher_as_senteval_does(root):
    calls = []

    def prepare(params, samples):
        assert (params.current_task, params.mine, params.missing) == ("SICKEntailment", 1, None)
        params.samples = samples

    def batcher(params, batch):
        calls.append([list(tokens) for tokens in batch])
        batch[0].append("changed")  # scripts do this
        return torch.ones(len(batch), 3, dtype=torch.float64)

    engine = senteval.SE({"task_path": root, "batch_size": 32, "mine": 1}, batcher, prepare)
    engine.eval("SICKEntailment")
    task, expected = read("SICK-E"), []
    for split in task.splits.values():
        rows = sorted(
            zip(*split.columns, split.targets, strict=True),
            key=lambda r: (len(r[0]), len(r[1]), r[2]),
        )
        for side in (0, 1):
            column = [list(row[side]) for row in rows]
            expected += [column[start : start + 32] for start in range(0, len(column), 32)]
    assert calls == expected
    assert engine.params.samples == [list(sentence) for sentence in task.sentences()]


def test_predictions_are_kept_in_file_order(encoder):
    for name, tested in (("CR", "train"), ("SICK-E", "test")):
        rows = Rows(read(name))
        ((features,),) = encode_tasks([encoder], [rows], 0)
        scores = score(rows, features, Protocol(kfold=2), 0)
        assert np.array_equal(scores.targets, rows.task.splits[tested].targets)
        accuracy = 100 * np.mean(scores.predictions == scores.targets)
        assert accuracy == pytest.approx(scores.metrics["accuracy"][1], abs=0.01)


def frame(targets, column="label"):
    return pd.DataFrame(
        {
            "text": ["word " * (1 + row % 9) + f"x{row}" * 3 for row in range(len(targets))],
            column: targets,
        }
    )


@pytest.mark.parametrize("splits", [None, ["train", "train", "test"], ["train", "dev", "test"]])
def test_users_scores_of_any_range_work_in_every_scheme(splits):
    table = frame([-1000 + 250 * (row % 9) for row in range(90)], "score")
    if splits:
        table["split"] = np.repeat(splits, 30)
    scores = untrained.evaluate(Lengths(), table, protocol=QUICK).set_index("metric").test
    assert scores["pearson"] > 95
    assert 100 < scores["mse"] < table["score"].var()


def test_an_undefined_correlation_is_zero_and_flagged(root):
    with pytest.warns(UntrainedWarning, match="SICK-R: a correlation is undefined"):
        table = untrained.evaluate(
            Lengths(np.zeros_like), "SICK-R", data=root, protocol="converged"
        )
    assert list(table.loc[0, ["dev", "test"]]) == [0, 0]


def test_low_coverage_is_a_warning(demo_vectors):
    with pytest.warns(UntrainedWarning, match="cover only 0%"):
        table = untrained.evaluate(
            untrained.BOE(demo_vectors), frame(["a", "b"] * 9), protocol=QUICK
        )
    assert table.coverage[0] == 0


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (Lengths(), ["a"] * 30 + ["rare"] * 11, "'rare' has 11 training rows, but nested 10-fold"),
        (Lengths(lambda x: np.where(x > 1.9, np.nan, x)), ["a", "b"] * 18, "4 sentences are NaN"),
        (Lengths(lambda x: x * 1e300), ["a", "b"] * 18, "NaN, infinite"),
        (Lengths(lambda x: x[:, 0]), ["a", "b"] * 18, r"returned the shape \(\d+,\)"),
        ("a name", ["a", "b"] * 18, "needs encode"),
    ],
)
def test_bad_input_is_named(model, labels, message):
    with pytest.raises(UntrainedError, match=message):
        untrained.evaluate(model, frame(labels), protocol="paper")


@pytest.mark.parametrize("order", ["sorted", "length", "shuffled"])
def test_a_batch_dependent_encoder_gets_batches_of_128(demo_vectors, order, monkeypatch):
    encoder = untrained.RandLSTM(demo_vectors, dim=8, pool_padding=order)
    rows, batches, encode = Rows(find_tasks("CR", DemoData(400))[0].read()), [], encoder._features
    monkeypatch.setattr(
        encoder, "_features", lambda batch, *rest: batches.append(batch) or encode(batch, *rest)
    )
    ((features,),) = encode_tasks([encoder], [rows], 0)
    seen = [sentence for batch in batches for sentence in batch]
    assert [len(batch) for batch in batches[:-1]] == [128] * 3
    assert sorted(seen) == sorted(rows.sentences)
    assert (seen == rows.sentences) == (order == "sorted")
    assert (seen == sorted(seen, key=len)) == (order != "shuffled")
    unpadded = untrained.RandLSTM(demo_vectors, dim=8).encode(rows.sentences)
    np.testing.assert_allclose(features.vectors.cpu().relu(), unpadded.clip(min=0), atol=1e-6)


def test_padding_shares_on_real_data(real_data):
    task = find_tasks("CR", SentEvalData(str(real_data / "senteval")))[0].read()
    lengths = sorted(
        (len(s), y) for s, y in zip(task.sentences(), task.splits["train"].targets, strict=True)
    )
    batches = [lengths[start : start + 128] for start in range(0, len(lengths), 128)]
    padded = [label for batch in batches for length, label in batch if length < batch[-1][0]]
    assert PaddingShares().score(None, Rows(task), None).metrics == {
        "padded": (None, pytest.approx(100 * len(padded) / len(lengths))),
        "padded_in_class_1": (None, pytest.approx(100 * np.mean(padded))),
    }


def test_features_past_the_limit_go_to_a_file_and_score_the_same(demo_vectors, monkeypatch):
    encoder, rows = untrained.BOREP(demo_vectors, dim=48, device="cpu"), Rows(read("SICK-E"))
    spilled, on_disk, outcomes = [], Workspace._on_disk, []
    monkeypatch.setattr(Workspace, "_on_disk", lambda *args: spilled.append(1) or on_disk(*args))
    for share in (0.9, 0):
        monkeypatch.setattr("untrained.evaluation.memory._SHARE_FOR_FEATURES", share)
        ((features,),) = encode_tasks([encoder], [rows], 0)
        outcomes.append((len(spilled), score(rows, features, Protocol(), 0).metrics))
    assert outcomes == [(0, outcomes[0][1]), (1, outcomes[0][1])]


def test_what_cannot_fit_is_refused_with_the_figure(demo_vectors):
    huge = untrained.RandLSTM(demo_vectors, dim=1_000_000, device="cpu")
    with pytest.raises(UntrainedError, match=r"needs about 8,00\d\.\d GB .* only 2\.0 GB"):
        next(encode_tasks([huge], [Rows(read("CR"))], 0, memory_gb=2))
    too_many = shutil.disk_usage(os.environ["UNTRAINED_CACHE"]).total
    with pytest.raises(UntrainedError, match="UNTRAINED_CACHE at a larger disk"):
        Workspace(torch.device("cpu"), 0, 2).allocate(too_many, 1)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["BOREP", "RandLSTM", "ESN"])
def test_cuda_scores_are_the_cpus(demo_vectors, sentences, root, kind):
    cpu, cuda = (getattr(untrained, kind)(demo_vectors, dim=128, device=d) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.encode(sentences), cpu.encode(sentences), atol=1e-5)
    tables = [untrained.evaluate(e, ["CR", "TREC", "SICK-R"], data=root) for e in (cpu, cuda)]
    pd.testing.assert_frame_equal(*tables, atol=0.1)


@pytest.mark.parametrize("name", ["CR", "MRPC", "SICK-R", "SNLI", "WC"])
def test_the_original_package_gives_our_scores(encoder, name):
    checkout = os.environ.get("SENTEVAL")
    if not checkout:
        pytest.skip("needs SENTEVAL, a checkout of facebookresearch/SentEval")
    (reference,) = find_tasks(name, DemoData(100))
    rows, protocol, state = Rows(reference.read()), Protocol(**QUICK), torch.get_rng_state()
    ((features,),) = encode_tasks([encoder], [rows], 3)
    ours, theirs = (
        evaluator.score(Trial(encoder, rows.task, protocol, 3), rows, features).metrics
        for evaluator in (Builtin(), OriginalSentEval(checkout))
    )
    assert theirs == {metric: pytest.approx(values, abs=0.01) for metric, values in ours.items()}
    assert torch.equal(state, torch.get_rng_state())


def test_texts_with_the_same_tokens_reach_a_foreign_encoder_apart():
    class Spaces:
        def encode(self, texts):
            return [[9.0 * text.count(" ") - 4] for text in texts]

    texts = [f"good{number}{space}!" for number in range(400) for space in ("", " ")]
    table = pd.DataFrame({"text": texts, "label": ["a", "b"] * 400})
    protocol = {"kfold": 2, "optim": "adam,lr=0.1"}
    assert untrained.evaluate(Spaces(), table, protocol=protocol).test[0] == 100


@pytest.mark.parametrize("wrap", [lambda e: e, lambda e: untrained.Projected(e, dim=8)])
def test_evaluate_leaves_the_callers_fit_alone(demo_vectors, sentences, root, wrap):
    encoder = wrap(untrained.SIF(demo_vectors)).fit(sentences)
    before = encoder.encode(sentences)
    untrained.evaluate(encoder, "SST2", data=root, protocol=QUICK)
    assert np.array_equal(encoder.encode(sentences), before)


def test_a_seed_may_be_numpys_but_not_a_fraction(encoder, root):
    scores = [untrained.evaluate(encoder, "SST2", data=root, seed=s) for s in (5, np.int64(5))]
    pd.testing.assert_frame_equal(*scores)
    with pytest.raises(UntrainedError, match=r"seed=1\.5 is not valid"):
        senteval.SE({"task_path": root, "seed": 1.5}, None).eval("SST2")


def test_several_frames_get_a_name_each():
    tables = [frame(["a", "b"] * 9), frame(["b", "a", "a"] * 9), frame(["a", "b"] * 9)]
    found = untrained.evaluate(Lengths(), tables, protocol=QUICK)
    assert list(found["task"].unique()) == ["table", "table 2", "table 3"]


def test_a_tables_own_tokens_are_part_of_its_identity(demo_vectors):
    def both(texts):
        table = pd.DataFrame(
            {"text": [f"{n} {texts}" for n in range(20)], "label": ["a", "b"] * 10}
        )
        return [{"frame": table, "tokenised": tokenised} for tokenised in (False, True)]

    def identities(texts):
        return {task.fingerprint for task in load_tasks(both(texts), DemoData())}

    assert (len(identities("good , really !")), len(identities("good, really!"))) == (1, 2)
    with pytest.warns(UntrainedWarning, match="cover only"):
        found = untrained.evaluate(untrained.BOE(demo_vectors), both("good!"), protocol=QUICK)
    assert found["task"].nunique() == 2
