import pickle

import numpy as np
import pytest
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from untrained import NGrams, Projected, SentenceVectorizer, load_encoder, save_encoder
from untrained.errors import InputError

NEW = ["It isn't BAD, it's bad.", "", "собака 🐕 \ud800"]


@pytest.fixture
def texts(sentences):
    return [" ".join(sentence) for sentence in sentences] + NEW * 2


def test_it_is_scikit_learns_tfidf_on_each_kind(texts):
    kinds = [
        {"ngram_range": (1, 3), "token_pattern": r"\w+|[^\w\s]"},
        {"ngram_range": (2, 3), "analyzer": "char_wb"},
    ]
    plain = [TfidfVectorizer(min_df=2, sublinear_tf=True, **kind).fit(texts) for kind in kinds]
    expected = hstack([vectorizer.transform(texts[::-1]) for vectorizer in plain])
    encoder = NGrams(word_range=(1, 3), char_range=(2, 3), min_count=2, max_features=None)
    assert encoder.width == 0
    features = encoder.fit(texts).encode(texts[::-1])
    assert (features.format, features.dtype) == ("csr", np.float32)
    assert encoder.width == expected.shape[1]
    np.testing.assert_allclose(features.toarray(), expected.toarray(), atol=1e-6)


def test_the_commonest_are_kept_and_ties_go_by_the_alphabet():
    encoder = NGrams(word_range=[1, 1], char_range=None, min_count=1, max_features=2)
    assert encoder.fit(["z d d d", "z c", "z b"]).state()["ngrams"] == {"word": ["b", "z"]}


def test_only_training_sentences_decide_the_vocabulary():
    encoder = NGrams(min_count=1)
    encoder.prepare([("a",)], [("a",), ("x",)])
    assert encoder.encode(["x", "a"]).getnnz(axis=1).tolist() == [0, encoder.width]


@pytest.mark.parametrize("projected", [False, True])
def test_it_is_saved_without_word_vectors(texts, tmp_path, projected):
    encoder = (Projected(NGrams(), dim=5) if projected else NGrams()).fit(texts)
    save_encoder(encoder, tmp_path / "saved")
    assert (load_encoder(tmp_path / "saved").encode(NEW) != encoder.encode(NEW)).sum() == 0


def test_its_projection_is_that_of_its_dense_features(texts):
    encoder = Projected(NGrams(), dim=5).fit(texts)
    expected = encoder.wrapped.encode(NEW).toarray() @ encoder.state()["projection"].numpy().T
    np.testing.assert_allclose(encoder.encode(NEW), expected, atol=1e-6)


def test_it_is_a_step_of_a_pipeline():
    pipeline = make_pipeline(SentenceVectorizer(NGrams()), LogisticRegression())
    pipeline.set_params(sentencevectorizer__encoder__char_range=None)
    pipeline.fit(["It is good.", "It is bad."] * 3, [1, 0] * 3)
    assert pickle.loads(pickle.dumps(pipeline)).predict(["bad", "good"]).tolist() == [0, 1]
    assert get_tags(pipeline[0]).input_tags.string


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: NGrams().encode(["a"]), "not fitted"),
        (lambda: Projected(NGrams()).encode(["a"]), "not fitted"),
        (lambda: NGrams(min_count=2).fit(["a"]), "lower min_count"),
        (lambda: NGrams(word_range=None, char_range=None), "needs a word_range"),
        (lambda: NGrams(word_range=[2, 1]), "smaller n"),
        (lambda: NGrams(char_range=[3]), "char_range=.3. is not valid"),
    ],
)
def test_bad_use_gets_its_message(use, message):
    with pytest.raises(InputError, match=message):
        use()
