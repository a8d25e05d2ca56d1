"""Tf-idf, SIF, the DAN, the Transformer and the projection against plain references."""

from collections import Counter

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

from untrained import BOE, BOREP, DAN, SIF, TFIDF, Projected, RandTransformer
from untrained.encoders.lexical import sif
from untrained.encoders.random import randtransformer
from untrained.encoders.random.positions import sinusoids
from untrained.errors import InputError
from untrained.text import as_sentences


def embedded(vectors, sentence):
    return vectors.lookup(sentence or ["unheard-of"])[0]


def test_tfidf_weights_words_as_scikit_learn_does(demo_vectors, sentences):
    reference = TfidfVectorizer(analyzer=list, norm="l1").fit(sentences[:30])
    table = demo_vectors.lookup(list(reference.get_feature_names_out()))[0]
    features = TFIDF(demo_vectors).fit(sentences[:30]).encode(sentences)
    np.testing.assert_allclose(features, reference.transform(sentences) @ table, atol=1e-5)


@pytest.mark.parametrize("components", [0, 1, 2])
def test_sif_follows_its_equation(demo_vectors, sentences, components, monkeypatch):
    monkeypatch.setattr(sif, "_SENTENCES_AT_ONCE", 7)
    training = sentences[:30] + sentences[:5]
    counts = Counter(word for sentence in training for word in sentence)

    def average(sentence):
        weights = [0.1 / (0.1 + counts[word] / counts.total()) for word in sentence] or [0]
        return weights @ embedded(demo_vectors, sentence) / len(weights)

    common = np.linalg.svd([average(sentence) for sentence in training])[2][:components]
    averages = np.array([average(sentence) for sentence in sentences])
    encoder = SIF(demo_vectors, smoothing=0.1, components=components).fit(training)
    expected = averages - averages @ common.T @ common
    np.testing.assert_allclose(encoder.encode(sentences), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [TFIDF, SIF])
def test_statistics_come_from_the_latest_training_sentences_alone(kind, demo_vectors, sentences):
    encoder = kind(demo_vectors)
    with pytest.raises(InputError, match="not fitted"):
        encoder.encode(sentences)
    with pytest.raises(InputError, match="without words"):
        encoder.fit([[]])
    encoder.fit(sentences[40:]).prepare(as_sentences(sentences[:9]), as_sentences(sentences))
    expected = kind(demo_vectors).fit(sentences[:9]).encode(sentences)
    np.testing.assert_array_equal(encoder.encode(sentences), expected)


@pytest.mark.parametrize(("name", "activate"), [("tanh", np.tanh), ("relu", lambda x: x.clip(0))])
def test_dan_follows_its_equation(demo_vectors, sentences, name, activate):
    encoder = DAN(demo_vectors, dim=12, layers=3, activation=name, init="he")
    hidden = np.array([embedded(demo_vectors, sentence).mean(0) for sentence in sentences])
    assert len(encoder.state()) == 3
    for weight in encoder.state().values():
        hidden = activate(hidden @ weight.numpy().T)
    np.testing.assert_allclose(encoder.encode(sentences), hidden, atol=1e-5)


@pytest.mark.parametrize("positions", [True, False])
def test_the_transformer_matches_pytorchs_layer(demo_vectors, sentences, positions, monkeypatch):
    monkeypatch.setattr(randtransformer, "working_bytes", lambda device: 4000)  # ten tokens
    encoder = RandTransformer(demo_vectors, dim=12, heads=3, layers=2, positions=positions)
    weights, stack = encoder.state(), torch.nn.Sequential()
    for number in range(2):
        own = {name[2:]: value for name, value in weights.items() if name[0] == str(number)}
        layer = torch.nn.TransformerEncoderLayer(12, 3, 12, dropout=0, bias=False)
        layer.self_attn.in_proj_weight.data = torch.cat([own["query"], own["key"], own["value"]])
        layer.self_attn.out_proj.weight.data = own["output"]
        layer.linear1.weight.data, layer.linear2.weight.data = own["inner"], own["outer"]
        stack.append(layer)
    for sentence, features in zip(sentences, encoder.encode(sentences), strict=True):
        words = torch.from_numpy(embedded(demo_vectors, sentence))
        words += positions * sinusoids(torch.arange(1, len(words) + 1), words.shape[1])
        expected = stack(words @ weights["input"].T).amax(0).detach()
        np.testing.assert_allclose(features, expected, atol=1e-5)


def test_projecting_the_mean_word_vector_is_linear(demo_vectors, sentences):
    encoder = Projected(BOE(demo_vectors), dim=200, seed=3)
    matrix = encoder.state()["projection"].numpy()
    assert np.abs(matrix).max() == pytest.approx(demo_vectors.dim**-0.5, rel=0.01)
    expected = BOE(demo_vectors).encode(sentences) @ matrix.T
    np.testing.assert_allclose(encoder.encode(sentences), expected, atol=1e-5)
    assert encoder.identity.items() >= {"dim": 200, "projected_from": demo_vectors.dim}.items()


def test_projected_job_mates_get_the_features_they_would_alone(demo_vectors, sentences):
    lead, *variants = (
        Projected(BOREP(demo_vectors, dim=9, pooling=pooling, relu=relu), dim=5)
        for pooling, relu in [("min", True), ("max", True), ("max", False), ("mean", False)]
    )
    assert all(
        variant.shared_identity == lead.shared_identity != variant.encoder.shared_identity
        for variant in variants
    )
    shared = lead.embed_variants(variants, as_sentences(sentences), torch.empty)
    for variant, features in zip(variants, shared, strict=True):
        np.testing.assert_allclose(features, variant.encode(sentences), atol=1e-6)
