"""Joined, fused and compressed encoders, against plain versions and other libraries."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

import untrained
from tests.evaluation.test_kinds import MAIN, Noise, demo
from untrained import BM25, BOE, Compressed, Fused, Joined, NGrams, UntrainedError
from untrained.encoders.adapters.foreign import as_encoder
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.fusion import fused
from untrained.evaluation.loop import Loop, Machine
from untrained.evaluation.trial import Trial
from untrained.probes.protocol import Protocol
from untrained.text import as_text

TASKS = [*MAIN, "TREC", "SICK-R"]


def scores(task, *encoders, protocol="converged"):
    """In one pass, as a job scores them."""
    settings = Protocol(kfold=2) if protocol == "paper" else Protocol.named(protocol)
    trials, found = [Trial(as_encoder(one), task, settings, 0) for one in encoders], {}
    Loop(Builtin(), Machine(), found.__setitem__).run(trials)
    return [found[trial] for trial in trials]


def vectors_of(encoder, task):
    """By text, as `encoder` gives them on the task."""
    encoder, sentences = as_encoder(encoder), [*dict.fromkeys(task.sentences())]
    encoder.prepare(task.fitted_on(), sentences)
    found = encoder.embed(sentences)
    rows = found.toarray() if encoder.sparse else found.numpy()
    return dict(zip(map(as_text, sentences), rows, strict=True))


class Table:
    def __init__(self, vectors, similarity=None):
        self.vectors, self.similarity_fn_name, self.asked = vectors, similarity, Counter()

    def encode(self, texts):
        self.asked.update(texts)
        return [self.vectors[text] for text in texts]


class BatchDependent(Table):
    batch_dependent = True


@pytest.mark.parametrize("name", TASKS)
def test_joined_parts_score_as_their_unit_vectors_side_by_side(name, demo_vectors):
    task = demo(name)
    protocol = "mteb" if name == "Banking77" else "paper"
    # With so few n-grams some texts have none, and then only the other parts count.
    few = NGrams(char_range=None, word_range=[2, 2], max_features=3)
    parts = [few, BOE(demo_vectors), Noise()]
    each = [vectors_of(part, task) for part in parts]
    assert not all(map(np.any, each[0].values()))
    plain = {text: np.hstack([normalize([own[text]])[0] for own in each]) for text in each[0]}
    (ours,), (expected,) = (
        scores(task, x, protocol=protocol) for x in (Joined(parts), Table(plain))
    )
    assert ours.main[1] == pytest.approx(expected.main[1], abs=0.01)


def test_the_converged_classifier_gives_each_part_an_equal_share(demo_vectors):
    task = demo("TREC")
    vectors = vectors_of(BOE(demo_vectors), task)
    tiny = {text: row / 1024 for text, row in vectors.items()}
    (noise,), (usual,), (other,) = (
        scores(task, one)
        for one in (
            Noise(),
            Joined([Noise(), Table(vectors)]),
            Joined([Noise(), BatchDependent(tiny)]),
        )
    )
    assert usual.metrics == other.metrics
    assert usual.main[1] > noise.main[1] + 10


def test_kin_share_one_pass_and_a_further_part_is_encoded_once():
    task = demo("SciFact")
    first, second = (Table(vectors_of(Noise(seed), task)) for seed in (0, 1))
    model, part = as_encoder(first), as_encoder(second)
    small = Compressed(model, truncate=4, precision="int8")
    scores(task, model, small, Joined([model, part]), Fused([small, part]))
    for table in (first, second):  # one text also shows the width
        assert sorted(table.asked.values())[-2:] == [1, 2]


def test_encode_gives_what_is_scored(demo_vectors):
    texts = [*map(as_text, demo("TREC").sentences())]
    words, counts = BOE(demo_vectors), NGrams()
    joined = Joined([counts, words]).fit(iter(texts))
    expected = np.hstack(
        [normalize(counts.encode(texts).toarray()), normalize(words.encode(texts))]
    )
    np.testing.assert_allclose(joined.encode(iter(texts)).toarray(), expected, atol=1e-6)
    assert joined.width == expected.shape[1]


@given(st.lists(st.lists(st.integers(0, 12), unique=True), min_size=2, max_size=3))
def test_fusion_orders_as_mteb_does(orders):
    fuse_rrf = pytest.importorskip("mteb.models.hybrid_wrappers").fuse_rrf
    theirs = fuse_rrf(
        [{str(n): -r for r, n in enumerate(own)} for own in orders], [1] * len(orders)
    )
    rankings = [(np.array(own, int), -np.arange(len(own))) for own in orders]
    numbers, values = fused(rankings, np.array([*map(int, theirs)], int))
    in_order = [theirs[str(number)] for number in numbers[np.argsort(values)]]
    assert len(set(values)) == len(theirs)
    assert (np.diff(in_order) > -1e-12).all()


def test_ids_decide_no_fused_rank():
    pair, values = np.array([3, 7]), np.array([2.0, 1.0])
    assert fused([(pair, values), (pair[::-1], values)], pair)[1].tolist() == [1, 0]
    assert fused([(pair[::-1], values), (pair, values)], pair)[1].tolist() == [0, 1]
    assert fused([(pair, np.ones(2))] * 2, pair)[1].tolist() == [0, 0]


@pytest.mark.parametrize("name", ["SciFact", "WikiQA"])
def test_fusion_adds_reciprocal_ranks_and_what_matches_nothing_has_none(name):
    task = demo(name)
    vectors = vectors_of(Noise(), task)
    (alone,), (lexical,), (both,) = (
        scores(task, x) for x in (Noise(), BM25(), Fused([Noise(), BM25()]))
    )
    assert alone.main[1] + 5 < both.main[1] < lexical.main[1]
    nothing = Table({text: np.zeros(2) for text in vectors})
    for parts in ([Noise(), nothing], [nothing, Noise()]):
        np.testing.assert_array_equal(scores(task, Fused(parts))[0].predictions, alone.predictions)


@pytest.mark.parametrize("precision", ["int8", "binary"])
@pytest.mark.parametrize("name", ["SciFact", "STSB-cosine", "TREC"])
def test_the_codes_are_those_of_sentence_transformers(name, precision, demo_vectors):
    quantise = pytest.importorskip("sentence_transformers.util").quantize_embeddings
    task, encoder = demo(name), BOE(demo_vectors)
    vectors = {text: row[:16] for text, row in vectors_of(encoder, task).items()}
    fitted_on = np.array([vectors[as_text(one)] for one in task.fitted_on()])
    codes = quantise(np.array([*vectors.values()]), precision, calibration_embeddings=fitted_on)
    if precision == "binary":
        read = 2.0 * np.unpackbits((codes.astype(int) + 128).astype(np.uint8), axis=1) - 1
    else:
        read = (
            fitted_on.min(0) + np.ptp(fitted_on, axis=0) * (codes.astype(np.float32) + 128.5) / 255
        )
    small = Compressed(encoder, truncate=16, precision=precision)
    np.testing.assert_allclose([*vectors_of(small, task).values()], read, atol=1e-6)
    (ours,), (expected,) = (
        scores(task, x) for x in (small, Table(dict(zip(vectors, read, strict=True))))
    )
    np.testing.assert_allclose(ours.predictions, expected.predictions, atol=1e-5)


def test_a_vector_in_int8_does_not_depend_on_its_batch():
    texts = [f"text {number}" for number in range(50)]
    small = Compressed(Noise(), precision="int8")
    with pytest.raises(UntrainedError, match="not fitted"):
        small.encode(texts)
    together = small.fit(texts[:30]).encode(texts)
    np.testing.assert_array_equal(small.encode(texts[40:41])[0], together[40])
    again = pickle.loads(pickle.dumps(Joined([small, Noise(1)])))
    np.testing.assert_array_equal(again.parts[0].encode(texts), together)


def test_a_document_with_half_of_its_bits_right_is_still_found():
    frame = pd.DataFrame({"query": ["q", "r"], "document": ["half", "other"]})
    vectors = {"q": [1, 1], "half": [1, -1], "r": [-1, -1], "other": [-1, -1]}
    found = untrained.evaluate(Compressed(Table(vectors), precision="binary"), frame)
    assert found.set_index("metric")["test"]["ndcg_at_10"] == 100


def test_a_hub_model_is_truncated_from_its_cached_vectors(tiny_bert, sentences, monkeypatch):
    monkeypatch.setenv("UNTRAINED_VECTOR_CACHE_GB", "1")
    texts = [tuple(one) for one in sentences]
    short, whole, pooled = (
        untrained.HubEncoder(tiny_bert, **own) for own in ({"truncate": 3}, {}, {"pooling": "max"})
    )
    variants = [short, pooled, whole]
    found = [*short.embed_variants(variants, texts, torch.empty)]
    for variant, features in zip(variants, found, strict=True):
        torch.testing.assert_close(features, variant.embed(texts))
    other = untrained.HubEncoder(tiny_bert, truncate=5)
    assert torch.equal(next(other.embed_variants([other], texts, torch.empty)), found[2][:, :5])
    assert "_model" not in vars(other)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Joined([Noise()]), "two or more"),
        (lambda: Joined(Noise()), "two or more"),
        (lambda: Compressed(BM25(), precision="int8"), "is sparse"),
        (lambda: Compressed(Noise(), precision="int4"), "'int8' or 'binary'"),
        (lambda: Compressed(Noise(), truncate=17).encode(["a"]), "has 16 features"),
        (lambda: Fused([Noise(), BM25()]).encode(["a"]), "no vectors"),
        (lambda: Joined([Fused([Noise(), BM25()]), Noise()]), "no vectors"),
        (lambda: scores(demo("TREC"), Fused([Noise(), Noise()])), "TREC ranks no documents"),
    ],
)
def test_what_has_no_meaning_is_refused(make, message):
    with pytest.raises(UntrainedError, match=message):
        make()
