import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import untrained
from untrained.errors import InputError


@pytest.fixture(scope="module")
def texts():
    """Of made-up words that no stemmer changes, in four topics."""
    generator = np.random.default_rng(0)
    topics = [generator.integers(30, size=(50, 6)) + 25 * topic for topic in range(4)]
    return [" ".join(f"w{number}" for number in row) for row in np.vstack(topics)]


def test_it_is_the_svd_of_scikit_learns_tfidf(texts):
    seen, unseen = texts[::2], texts[1::2]
    tfidf = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(seen)
    directions = np.linalg.svd(tfidf.transform(seen).toarray())[2][:4]
    expected = normalize(tfidf.transform(unseen) @ directions.T)
    features = untrained.LSA(dim=4).fit(seen).encode(unseen)
    np.testing.assert_allclose(features @ features.T, expected @ expected.T, atol=1e-3)
    backward = untrained.LSA(dim=4).fit(seen[::-1]).encode(unseen)
    np.testing.assert_allclose(backward @ backward.T, features @ features.T, atol=1e-4)


@pytest.mark.parametrize(
    "corpus",
    [
        ["How do you train these dogs?", "The dog was training.", "How do you paint?", "Paints."],
        [
            "Die Hunde spielen heute draußen.",
            "Der Hund will draußen spielen und das heute.",
            "Die Häuser werden gestrichen.",
            "Das Haus ist nicht schön gestrichen.",
        ],
    ],
)
def test_it_reads_stems_without_stop_words_and_is_saved_with_its_language(corpus, tmp_path):
    encoder = untrained.LSA(dim=8).fit(corpus)
    features = encoder.encode(corpus)
    np.testing.assert_allclose(
        features @ features.T, np.kron(np.eye(2), np.ones((2, 2))), atol=1e-5
    )
    assert not features[:, 2:].any()  # the corpus has two directions
    untrained.save_encoder(encoder, tmp_path / "lsa")
    for copy in (untrained.load_encoder(tmp_path / "lsa"), pickle.loads(pickle.dumps(encoder))):
        np.testing.assert_array_equal(copy.encode(corpus), features)


def test_without_a_fit_or_a_shared_term():
    with pytest.raises(InputError, match="not fitted"):
        untrained.LSA().encode(["A text."])
    with pytest.warns(UserWarning, match="no term occurs"):
        assert not untrained.LSA(dim=2).fit(["Dogs.", "Cats."]).encode(["Dogs."]).any()
