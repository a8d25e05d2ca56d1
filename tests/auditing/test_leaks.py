import numpy as np
import pytest

import untrained
from tests.auditing import flawed
from untrained.tasks.sources import DemoData, load_tasks


@pytest.fixture(scope="module")
def texts():
    (task,) = load_tasks("CR", DemoData())
    return [" ".join(sentence) for sentence in task.sentences()]


def kinds(encoder, texts, **options):
    return {finding.kind for finding in untrained.check_leaks(encoder, texts, **options)}


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (flawed.Clean, set()),
        (flawed.HalfPrecision, set()),
        (flawed.PoolsOverPadding, {"batch mates", "batch size"}),
        (flawed.HidesBehindAConstant, {"batch mates", "batch size", "constant"}),
        (flawed.CentresTheBatch, {"batch mates", "batch size"}),
        (flawed.KeepsState, {"second call"}),
        (flawed.HasDropout, {"second call"}),
        (flawed.SortsItsOutput, {"order", "batch mates", "batch size"}),
        (flawed.HasDeadUnits, {"constant"}),
        (flawed.FailsOnLongTexts, {"not finite"}),
    ],
)
def test_each_flaw_is_named(encoder, expected, texts):
    assert kinds(encoder(), texts) == expected


@pytest.mark.parametrize("name", ["BOE", "BOREP", "RandLSTM", "ESN", "RandTransformer", "SIF"])
def test_our_encoders_are_clean(name, demo_vectors, texts):
    sized = {} if name in ("BOE", "SIF") else {"dim": 64}
    assert untrained.check_leaks(getattr(untrained, name)(demo_vectors, **sized), texts) == []


def test_our_own_pooling_over_padding_is_flagged(demo_vectors, texts):
    padded = untrained.RandLSTM(demo_vectors, dim=64, pool_padding="sorted")
    assert kinds(padded, texts) == {"batch mates", "batch size"}


def test_a_transformer_is_clean(tiny_bert, sentences):
    assert untrained.check_leaks(untrained.HubEncoder(tiny_bert), sentences) == []


def test_the_size_is_a_share_of_the_length_and_tolerance_hides_it(texts):
    class GrowsWhenAlone(flawed.Clean):
        def encode(self, texts):
            vectors = super().encode(texts)
            return (
                vectors / np.linalg.norm(vectors, axis=1)[:, None] * (1 + 0.02 * (len(texts) == 1))
            )

    (finding,) = untrained.check_leaks(GrowsWhenAlone(), texts)
    assert (finding.kind, finding.size) == ("batch size", pytest.approx(0.02, abs=1e-5))
    assert kinds(GrowsWhenAlone(), texts, tolerance=0.03) == set()


def test_a_leak_is_worth_points_where_sorting_puts_the_label_into_the_batch():
    class AddsTheBatchMean(flawed.Clean):
        def encode(self, texts):
            vectors = super().encode(texts)
            return np.hstack([vectors, 0 * vectors + 50 * (vectors.mean(axis=0) + 1.5)])

    # Random labels of one-word sentences: only the batches can tell them.
    words, labels = [f"w{index}" for index in range(512)], [0, 1] * 256
    with pytest.warns(UserWarning, match="all have one length"):
        *_, worth = untrained.check_leaks(AddsTheBatchMean(), words, labels)
    assert worth.kind == "worth"
    assert worth.size > 35


def test_one_batch_cannot_show_what_a_leak_is_worth(texts):
    with pytest.warns(UserWarning, match="worth cannot be measured"):
        found = kinds(flawed.PoolsOverPadding(), texts[:128], labels=[0, 1] * 64)
    assert found == {"batch mates", "batch size"}


def test_a_class_is_no_encoder(texts):
    with pytest.raises(untrained.UntrainedError, match="Give an instance"):
        untrained.check_leaks(flawed.Clean, texts)


def test_unknown_words_are_counted(demo_vectors, texts):
    findings = untrained.check_leaks(untrained.BOE(demo_vectors), [f"{t} Zz Zy Zx" for t in texts])
    tokens = sum(len(text.split()) for text in texts)
    assert [finding.kind for finding in findings] == ["coverage"]
    assert findings[0].size == pytest.approx(tokens / (tokens + 3 * len(texts)), abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "a", "b"],), "at least 3 different sentences, not 2"),
        (("a b c",), "one string"),
        ((["a", "b", "c"], [0, 1]), "2 labels for 3 sentences"),
        ((["a", "b", "c"], [0, 0, 0]), "two classes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(untrained.UntrainedError, match=message):
        untrained.check_leaks(flawed.Clean(), *arguments)
