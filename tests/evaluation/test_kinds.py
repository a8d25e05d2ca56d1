"""The kinds that train nothing, and MTEB's classification, against plain versions of them."""

import itertools
import pickle
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score, v_measure_score

import untrained
from untrained import UntrainedError, raw_text
from untrained.encoders.adapters.foreign import as_encoder
from untrained.evaluation import search
from untrained.evaluation.encoding import encode_tasks
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.correlations import spearman
from untrained.evaluation.kinds.duplicates import average_precision
from untrained.evaluation.rows import Rows
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.raw_text import RawText
from untrained.tasks.catalogue import SUITES
from untrained.tasks.sources import DemoData, load_tasks, on_disk
from untrained.text import as_text, tokenise

MAIN = {
    "SciFact": "ndcg_at_10",
    "WikiQA": "map",
    "Banking77": "accuracy",
    "StackOverflow": "v_measure",
    "STSB-cosine": "spearman",
    "MRPC-cosine": "ap",
    "Tatoeba-deu": "f1",
}
MTEB = Protocol.named("mteb")


class Noise:
    """A vector for each text that says nothing about it."""

    def __init__(self, seed=0):
        self.seed = seed

    def encode(self, texts):
        seeds = ([self.seed, zlib.crc32(text.encode())] for text in texts)
        return [np.random.default_rng(seed).normal(size=16) for seed in seeds]


class Constant:
    def encode(self, texts):
        return np.ones((len(texts), 2))


def demo(name, rows=60):
    return load_tasks(name, DemoData(rows))[0]


def table(kind, **columns):
    return load_tasks({"frame": pd.DataFrame(columns), "kind": kind}, DemoData())[0]


def with_metric(task, metric):
    return replace(task, rules=replace(task.rules, metric=metric))


def scored(encoder, task):
    rows = Rows(task)
    ((features,),) = encode_tasks([as_encoder(encoder)], [rows], 0)
    return kind_of(task, MTEB).score(rows, features, 0)


@pytest.mark.parametrize("name", MAIN)
def test_each_kind_beats_guessing_and_its_predictions_give_its_score(name, demo_vectors):
    task = demo(name)
    kind = kind_of(task, MTEB)
    way, guess = kind.resampling(), kind.guess()
    for scores in (scored(untrained.BOE(demo_vectors), task), scored(untrained.NGrams(), task)):
        assert next(iter(scores.metrics)) == kind.main_metric == MAIN[name]
        assert guess.main[1] + 5 < scores.main[1] <= 100
        for own in (scores, guess) if guess.predictions is not None else (scores,):
            again = [
                way.metric(np.ones((1, len(rows))), own.predictions[None, rows], way.targets[rows])
                for rows in way.strata
            ]
            assert np.mean(again) == pytest.approx(own.main[1], abs=1e-4)


def test_the_laptop_suite_has_a_task_of_each_kind():
    assert SUITES["embedding"] == list(MAIN)


@pytest.mark.parametrize("name", MAIN)
def test_a_task_survives_being_stored_for_jobs(name, tmp_path):
    task = demo(name)
    again = on_disk(type(task)(**{**vars(task), "origin": None}), tmp_path).origin.read()
    assert again.fingerprint == task.fingerprint
    assert list(again.sentences()) == list(task.sentences())
    assert scored(Noise(), again).metrics == scored(Noise(), task).metrics


@pytest.mark.parametrize("name", ["SciFact", "WikiQA", "Tatoeba-deu"])
def test_guessing_is_what_meaningless_vectors_get(name):
    task = demo(name)
    scores = [scored(Noise(seed), task).main[1] for seed in range(40)]
    error = np.std(scores) / np.sqrt(len(scores))
    assert abs(np.mean(scores) - kind_of(task, MTEB).guess().main[1]) < 3 * error


def test_guessing_a_ranking_is_the_mean_over_all_orders():
    labels = [1, 0, 2, 0, 1]
    task = table("reranking", query=["q"] * 5, candidate=list("abcde"), label=labels)
    orders = [np.array(order) for order in itertools.permutations(labels)]
    expected = np.mean([average_precision_score(order > 0, -np.arange(5)) for order in orders])
    assert kind_of(task, MTEB).guess().main[1] == pytest.approx(100 * expected)
    task = table("retrieval", query=["q"] * 5, document=list("abcde"), label=labels)
    discounts = 1 / np.log2(np.arange(2, 7))
    expected = np.mean(orders @ discounts) / (np.array([2, 1, 1, 0, 0]) @ discounts)
    assert kind_of(task, MTEB).guess().main[1] == pytest.approx(100 * expected)


@pytest.mark.parametrize("family", ["ndcg", "map", "recall", "precision", "mrr", "hit_rate"])
@pytest.mark.parametrize("cut", [1, 2, 10])
def test_guessing_at_any_rank_is_the_mean_over_all_orders(family, cut):
    task = table("reranking", query=["q"] * 5, candidate=list("abcde"), label=[1, 0, 2, 0, 0])
    kind = kind_of(with_metric(task, f"{family}_at_{cut}"), MTEB)
    orders = map(np.array, itertools.permutations(range(5)))
    each = [kind.scores_of([(np.arange(5), 1.0 * order)]).main[1] for order in orders]
    assert kind.guess().main[1] == pytest.approx(np.mean(each))


@pytest.mark.parametrize(
    ("name", "metric"),
    [("Banking77", "macro_f1"), ("MRPC-cosine", "max_ap"), ("MRPC-cosine", "max_accuracy")],
)
def test_another_main_metric_is_computed_again_from_the_predictions(name, metric):
    task = with_metric(demo(name), metric)
    kind = kind_of(task, MTEB)
    way, scores = kind.resampling(), scored(untrained.NGrams(), task)
    assert next(iter(scores.metrics)) == metric
    assert len(way.targets) - way.added == len(task.tested_targets)
    predictions = np.array([scores.predictions, kind.guess().predictions], float)
    again = way.metric(np.ones((3, len(way.targets))), predictions, way.targets)
    np.testing.assert_allclose(again, [[scores.main[1], kind.guess().main[1]]] * 3)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("count", [1, 5, 80])
def test_search_in_blocks_equals_one_stable_sort(monkeypatch, sparse, count):
    monkeypatch.setattr(search, "_DOCUMENTS_AT_ONCE", 16)
    monkeypatch.setattr(search, "_QUERIES_AT_ONCE", 4)
    generator = np.random.default_rng(0)
    queries, documents = np.arange(9), generator.integers(9, 60, 70)
    whole = generator.integers(-1, 2, (60, 4)).astype(np.float32)  # many ties, all exact
    real = generator.normal(size=(60, 4)).astype(np.float32)
    whole[0] = real[0] = 0
    for vectors, dot, chosen in ((whole, True, documents), (real, False, np.arange(9, 60))):
        lengths = 1 if dot else np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        plain = (vectors / lengths)[queries] @ (vectors / lengths)[chosen].T
        order = np.argsort(-plain, kind="stable")[:, :count]
        held = csr_matrix(vectors) if sparse else torch.tensor(vectors)
        features = Features(held, queries, queries, similarity="dot" if dot else "cosine")
        values, places = search.nearest(features, queries, chosen, count)
        assert places.tolist() == order.tolist()
        assert values == pytest.approx(np.take_along_axis(plain, order, 1), abs=1e-6)


@pytest.mark.gpu
def test_every_kind_scores_alike_on_a_gpu(demo_vectors):
    for name in MAIN:
        task = demo(name)
        cpu, gpu = (scored(untrained.BOE(demo_vectors, device=d), task) for d in ("cpu", "cuda"))
        assert gpu.main[1] == pytest.approx(cpu.main[1], abs=0.5)


def test_a_draws_metric_is_that_of_its_rows_repeated():
    generator = np.random.default_rng(0)
    counts = generator.multinomial(40, np.full(40, 1 / 40), 5)
    predictions, targets = generator.integers(0, 9, (3, 40)), generator.integers(0, 4, 40)
    plain = {
        spearman: (targets, lambda x, y: spearmanr(x, y)[0]),
        average_precision: (targets % 2, lambda x, y: average_precision_score(y, x)),
    }
    for metric, (y, one) in plain.items():
        expected = [[100 * one(x.repeat(c), y.repeat(c)) for x in predictions] for c in counts]
        assert metric(counts.astype(float), predictions, y) == pytest.approx(np.array(expected))


def test_a_clusterings_interval_allows_for_the_sample_of_texts():
    """k-means always finds these two blobs, so only the texts make the score uncertain."""
    generator = np.random.default_rng(0)
    blobs = np.arange(200) % 2
    labels = blobs ^ (generator.random(200) < 0.2)

    class Blobs:
        def encode(self, texts):
            return [[float(text.startswith("1")), 0] for text in texts]

    task = table("clustering", text=[f"{b} {n}" for n, b in enumerate(blobs)], label=labels)
    way, predictions = kind_of(task, MTEB).resampling(), scored(Blobs(), task).predictions
    assert len(way.targets) - way.added == 200
    texts = way.strata[1]
    draws = generator.integers(200, size=(200, 200))
    counts = np.array([np.bincount(drawn, minlength=200) for drawn in draws], float)
    ours = way.metric(counts, predictions[None, texts], way.targets[texts]).std() / len(way.strata)
    plain = np.std([100 * v_measure_score(labels[drawn], blobs[drawn]) for drawn in draws])
    assert ours == pytest.approx(plain, rel=0.1)
    assert predictions[way.strata[0]].std() < plain / 4


@pytest.mark.parametrize("kind", ["retrieval", "reranking"])
def test_the_order_of_rows_decides_no_tie(kind):
    rows = [(f"q{q}", f"d{q} {d}", int(d == 0)) for q in range(100) for d in range(4)]
    forward, backward = (
        table(kind, **dict(zip(("query", "document", "label"), zip(*own))))  # noqa: B905
        for own in (rows, rows[::-1])
    )
    assert forward.fingerprint == backward.fingerprint
    guess = kind_of(forward, MTEB).guess().main[1]
    assert scored(Constant(), forward).main[1] == pytest.approx(guess, abs=6)


def test_raw_text_is_tokenised_only_for_an_encoder_that_reads_tokens(monkeypatch, demo_vectors):
    seen = []
    monkeypatch.setattr(raw_text, "tokenise", lambda text: seen.append(text) or tokenise(text))
    for encoder in (Noise(), untrained.NGrams()):
        untrained.evaluate(encoder, ["SciFact", "STSB-cosine"], data="demo")
    assert not seen
    untrained.evaluate(untrained.BOE(demo_vectors), "STSB-cosine", data="demo")
    assert len(seen) > 400


def test_raw_text_acts_as_its_tokens_but_is_compared_as_text():
    text, tokens = RawText("It's fine.", "query"), ("It", "'s", "fine", ".")
    assert (tuple(text), len(text), text[:2], text[::-1][0]) == (tokens, 4, tokens[:2], ".")
    assert "fine" in text and "query" not in text and " ".join(text) == "It 's fine ."
    assert ("<s>",) + text + ("</s>",) == ("<s>", *tokens, "</s>")  # noqa: RUF005
    assert as_text(text) == "It's fine." and pickle.loads(pickle.dumps(text)) == text
    assert len({text, RawText("It's fine.", "query"), RawText("It's fine.", "document")}) == 2


def test_few_shot_classification_takes_shots_folds_and_pairs(demo_vectors):
    encoder = untrained.BOE(demo_vectors)

    def accuracy(task, encoder=encoder, protocol="mteb", **options):
        scores = untrained.evaluate(encoder, task, data="demo", protocol=protocol, **options)
        assert list(scores["metric"]) == ["accuracy", "macro_f1"] and scores["dev"].isna().all()
        return scores["test"][0]

    assert accuracy("Banking77", shots=1) < accuracy("Banking77") == accuracy("Banking77", shots=8)
    assert accuracy("CR", shots=64) > 65

    class Dense:
        def fit(self, corpus):
            self.ngrams = untrained.NGrams(char_range=None).fit(corpus)

        def encode(self, texts):
            return self.ngrams.encode(texts).toarray()

    sparse = accuracy("MRPC", untrained.NGrams(char_range=None))
    assert sparse == pytest.approx(accuracy("MRPC", Dense()), abs=0.1)

    class Tiny:
        def encode(self, texts):
            return encoder.encode(texts) / 1024

    scaled = {"classifier": "mteb", "kfold": 5, "standardise": True}
    assert accuracy("Banking77", Tiny(), scaled) == accuracy("Banking77", protocol=scaled)
    with pytest.raises(UntrainedError, match="use shots, not train_size"):
        accuracy("Banking77", train_size=50)
    with pytest.raises(UntrainedError, match="protocol=mteb is for classes"):
        accuracy("STSB")


def test_a_search_uses_an_objects_own_methods_and_similarity():
    class Asymmetric:
        def encode(self, texts):
            raise AssertionError("a search has only queries and documents")

        def encode_query(self, texts):
            return [[1.0, 0.0]] * len(texts)

        def encode_document(self, texts):
            return [{"long": [9.0, 9.0], "aligned": [1.0, 0.0]}[text] for text in texts]

    frame = pd.DataFrame({"query": "q", "document": ["long", "aligned"], "label": [1, 0]})
    tasks = [{"frame": frame, "kind": kind} for kind in ("retrieval", "reranking")]
    for name, reciprocal_rank in (("cosine", 50), ("dot", 100)):
        Asymmetric.similarity_fn_name = name
        scores = untrained.evaluate(Asymmetric(), tasks).set_index("metric")["test"]
        assert list(scores["mrr_at_10"]) == [reciprocal_rank] * 2
