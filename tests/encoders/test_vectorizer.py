import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests.encoders.own import Counting
from untrained import BOREP, TFIDF, SentenceVectorizer
from untrained.errors import InputError


def test_a_grid_search_tunes_the_encoder(demo_vectors, sentences):
    labels = [sentences[0][0] in sentence for sentence in sentences]
    encoder = BOREP(demo_vectors, dim=2)
    pipeline = make_pipeline(SentenceVectorizer(encoder), LogisticRegression(C=100))
    grid = {"sentencevectorizer__encoder__dim": [1, 64]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(sentences, labels)
    assert search.best_score_ > 0.9
    assert len(search.best_estimator_[0].get_feature_names_out()) == 64
    assert encoder.dim == 2
    copied = pickle.loads(pickle.dumps(search))  # as n_jobs does
    np.testing.assert_array_equal(copied.predict(sentences), search.predict(sentences))


def test_a_copy_is_fitted_on_a_column(demo_vectors, sentences):
    texts = [" ".join(sentence) for sentence in sentences]
    vectorizer = SentenceVectorizer(TFIDF(demo_vectors))
    with pytest.raises(NotFittedError):
        vectorizer.transform(texts)
    features = vectorizer.fit(pd.DataFrame({"text": texts[:20]})).transform(pd.Series(texts))
    np.testing.assert_array_equal(features, TFIDF(demo_vectors).fit(texts[:20]).encode(texts))
    with pytest.raises(InputError, match="not fitted"):
        vectorizer.encoder.encode(texts)
    with pytest.raises(InputError, match="one column"):
        vectorizer.transform(pd.DataFrame({"text": texts, "label": 1}))
    with pytest.raises(InputError, match="Did you mean 'encoder__max_tokens'"):
        vectorizer.set_params(encoder__max_token=3)


def test_a_users_object_works_too():
    features = SentenceVectorizer(Counting()).fit_transform(["one two", "two"])
    assert features.tolist() == [[1, 1], [0, 1]]
