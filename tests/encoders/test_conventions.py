"""An object's own similarity, and vectors of bytes."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist

import untrained
from untrained.encoders.adapters.foreign import as_encoder
from untrained.errors import InputError
from untrained.evaluation.search import nearest
from untrained.probes.features import Features

SEARCH = pd.DataFrame(
    {"query": [f"find {i}" for i in range(30)], "document": [f"item {i}" for i in range(30)]}
)


class Points:
    """All lie on one ray, so the cosine cannot tell them apart."""

    def __init__(self, **members):
        vars(self).update(members)

    def encode(self, texts):
        places = [int(last) if (last := text.split()[-1]).isdigit() else 0 for text in texts]
        return np.array([[1.0 + place] * 2 for place in places])


@pytest.mark.parametrize(
    "members",
    [
        {"similarity_fn_name": "euclidean"},
        {"similarity_fn_name": "manhattan"},
        {"similarity": lambda a, b: 1 / (1 + cdist(a, b))},
    ],
)
def test_a_search_goes_by_the_objects_distance(members):
    assert untrained.evaluate(Points(**members), SEARCH).test[0] == 100
    assert untrained.evaluate(Points(), SEARCH).test[0] < 50


@pytest.mark.parametrize(
    ("similarity", "name"),
    [
        (lambda a, b: a @ b.T, "dot"),
        (lambda a, b: -torch.cdist(a, b, 1), "manhattan"),
        (lambda a, b: float(a @ b) / np.linalg.norm(a) / np.linalg.norm(b), "cosine"),
        (lambda a, b: len(set(a.split()) & set(b.split())), None),  # it compares texts
    ],
)
def test_a_similarity_is_known_by_how_it_ranks(similarity, name):
    model = Points(similarity=similarity)
    model.encode = lambda texts: np.ones((len(texts), 64))
    assert as_encoder(model).similarity_fn_name == name


@pytest.mark.parametrize(
    "members",
    [{"similarity_fn_name": "maxsim"}, {"similarity": lambda a, b: -cdist(a, b, "canberra")}],
)
def test_an_unknown_similarity_stops_only_where_vectors_are_compared(members):
    with pytest.raises(InputError, match="Set its similarity_fn_name"):
        untrained.evaluate(Points(**members), SEARCH)
    rows = pd.DataFrame({"text": [f"a {i}" for i in range(40)], "label": np.arange(40) // 20})
    assert untrained.evaluate(Points(**members), rows).test[0] > 80


@pytest.mark.parametrize(("name", "metric"), [("euclidean",) * 2, ("manhattan", "cityblock")])
def test_a_search_by_distance_keeps_its_digits_far_from_the_origin(name, metric):
    vectors = np.random.default_rng(0).normal(1000, 0.1, (90, 16)).astype(np.float32)
    queries, documents = np.arange(30), np.arange(30, 90)
    features = Features(torch.from_numpy(vectors), queries, queries, similarity=name)
    expected = cdist(vectors[queries], vectors[documents], metric).argmin(1)
    assert nearest(features, queries, documents, 1)[1][:, 0].tolist() == expected.tolist()


class Bytes:
    def __init__(self, values, precision=None, convert=np.asarray):
        self.values, self.precision, self.convert = values, precision, convert

    def encode(self, texts):
        return self.convert(self.values[[*map(int, texts)]])


BITS = np.random.default_rng(0).random((20, 128)) < 0.5
PACKED = {"ubinary": np.packbits(BITS, axis=1)}
PACKED["binary"] = (PACKED["ubinary"].astype(int) - 128).astype(np.int8)
TEXTS = [*map(str, range(20))]


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, list])
@pytest.mark.parametrize("precision", PACKED)
def test_packed_bits_are_unpacked_or_refused(precision, convert):
    found = as_encoder(Bytes(PACKED[precision], precision, convert)).encode(TEXTS)
    np.testing.assert_array_equal(found, 2 * BITS - 1)
    with pytest.raises(InputError, match=r"packed bits.*`precision`"):
        as_encoder(Bytes(PACKED[precision], None, convert)).encode(TEXTS)


def test_counts_and_quantised_numbers_stay_numbers():
    quantised = np.random.default_rng(0).normal(0, 42, (20, 128)).clip(-128, 127).astype(np.int8)
    for values, precision, expected in [
        (BITS.astype(np.uint8), None, BITS),
        (quantised, None, quantised),
        (PACKED["binary"], "int8", PACKED["binary"]),
        ((quantised.astype(int) + 128).astype(np.uint8), "uint8", quantised),
    ]:
        np.testing.assert_array_equal(as_encoder(Bytes(values, precision)).encode(TEXTS), expected)
