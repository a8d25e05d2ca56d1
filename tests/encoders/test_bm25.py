import bm25s
import numpy as np
import pytest
import Stemmer

import untrained
from untrained import UntrainedError

DOCUMENTS = [
    "Cats chase the mice.",
    "A dog chased a cat, and the cat ran.",
    "",
    "Dogs bark",
    "Dogs bark",
]
QUERIES = ["chasing cats", "dog dog", "the", "unheard of", "Dogs bark"]


@pytest.mark.parametrize("settings", [{}, {"k1": 0.9, "b": 0.4}])
def test_dot_products_are_the_scores_of_bm25s(settings):
    options = {"stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    peer = bm25s.BM25(**settings)
    peer.index(bm25s.tokenize(DOCUMENTS, **options), show_progress=False)
    expected = [
        peer.get_scores(q) if q else np.zeros(5) for q in bm25s.tokenize(QUERIES, **options)
    ]
    ours = untrained.BM25(**settings).fit(DOCUMENTS)
    scores = (ours.encode_query(QUERIES) @ ours.encode(DOCUMENTS).T).toarray()
    assert scores == pytest.approx(np.array(expected), abs=1e-6) and scores[0, 0] > 0


def test_stems_and_stop_words_can_be_left_out():
    assert untrained.BM25().fit(["the cats", "a cat"]).width == 1
    assert untrained.BM25(stemmer=None, stop_words=None).fit(["the cats", "a cat"]).width == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: untrained.BM25().encode(["a cat"]), "indexed no documents"),
        (lambda: untrained.BM25().fit(["the", ""]), "no word to index"),
        (lambda: untrained.BM25(stemmer="englsh"), "Did you mean 'english'"),
        (lambda: untrained.BM25(stop_words="klingon"), "no stop words for 'klingon'"),
        (lambda: untrained.evaluate(untrained.BM25(), "TREC", data="demo"), "use ngrams"),
    ],
)
def test_what_it_cannot_do_is_refused(call, message):
    with pytest.raises(UntrainedError, match=message):
        call()


def test_it_gets_its_published_score_on_scifact(real_data):
    scores = untrained.evaluate(untrained.BM25(), "SciFact", data=real_data / "embedding-tasks")
    assert scores["metric"][0] == "ndcg_at_10"
    assert scores["test"][0] == pytest.approx(68.63, abs=0.005)  # published: 68.74
