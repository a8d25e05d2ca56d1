from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.preprocessing import normalize

import untrained
from untrained.errors import InputError
from untrained.text import as_sentences

FILE = Path(__file__).parent / "saved" / "vectors.txt"
KINDS = {"BOE": {}, "SIF": {}, "TFIDF": {}} | {
    name: {"dim": 8} for name in ("BOREP", "DAN", "ESN", "RandLSTM", "RandTransformer")
}


@pytest.fixture(scope="module")
def vectors():
    return untrained.load_vectors(FILE)


@pytest.fixture(scope="module")
def texts():
    words = [line.split()[0] for line in FILE.read_text().splitlines()]
    generator = np.random.default_rng(0)
    return [generator.choice(words, 1 + row % 5).tolist() for row in range(40)]


@pytest.mark.parametrize("name", KINDS)
def test_the_mean_is_that_of_the_corpus_alone_and_is_saved(name, vectors, texts, tmp_path):
    corpus, others = texts[:25] + texts[:3], texts[20:]
    plain = getattr(untrained, name)(vectors, **KINDS[name]).fit(corpus)
    expected = plain.encode(others) - plain.encode(corpus).mean(0)
    centred = replace(plain, centre=True).fit(others)
    centred.encode(others)  # a mean that the next fit must forget
    np.testing.assert_allclose(centred.fit(corpus).encode(others), expected, atol=1e-5)

    untrained.save_encoder(replace(centred, unit_length=True).fit(corpus), tmp_path / "saved")
    loaded = untrained.load_encoder(tmp_path / "saved", vectors)
    np.testing.assert_allclose(loaded.encode(others), normalize(expected), atol=1e-4)


def test_variants_of_one_pass_each_have_their_own_mean(vectors, texts):
    lead = untrained.BOREP(vectors, dim=8, centre=True, unit_length=True)
    variants = [replace(lead, pooling=p, relu=r) for p in ("mean", "max") for r in (False, True)]
    lead.prepare(as_sentences(texts[:25]), as_sentences(texts))
    together = lead.embed_variants(variants, as_sentences(texts[10:] + texts[:3]), torch.empty)
    for variant, features in zip(variants, together, strict=True):
        alone = variant.fit(texts[:25]).encode(texts[10:] + texts[:3])
        np.testing.assert_allclose(features, alone, atol=1e-5)


def test_only_centring_needs_a_fit_and_neither_counts_in_an_id_unless_set(vectors, texts):
    unit = untrained.BOE(vectors, unit_length=True)
    np.testing.assert_allclose(np.linalg.norm(unit.encode([texts[0], []]), axis=1), [1, 0], 1e-6)
    assert unit.identity == untrained.BOE(vectors).identity | {"unit_length": True}
    assert "centre" not in unit.identity
    with pytest.raises(InputError, match="not fitted"):
        untrained.BOE(vectors, centre=True).encode(texts)
