"""What sweeps and audits ask of an encoder, a user's subclass included."""

import json
import pickle
from dataclasses import dataclass, field, make_dataclass, replace

import numpy as np
import pytest
import torch

import untrained
from tests.encoders import own
from untrained import BOE, BOREP, SIF, HubEncoder, InferSent, Projected, load_encoder, save_encoder
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.encoders.words import WordEncoder
from untrained.errors import InputError
from untrained.vectors.random import RandomVectors

MEMBERS = {name for name in vars(Encoder) if name[0] != "_"} - {"device", "fit", "encode"}


def test_titles_and_wrapping(demo_vectors, tiny_bert):
    projected = Projected(Projected(own.Dropping(), dim=3), dim=2)
    assert projected.title == "Dropping projected to 3 projected to 2"
    assert projected.innermost is projected.wrapped.wrapped
    assert Projected(BOE(demo_vectors)).word_vectors is demo_vectors
    assert HubEncoder(tiny_bert, weights="random").title.endswith(" with random weights")


def test_settings_rebuild_a_model_and_its_twin(tiny_bert):
    model = HubEncoder(tiny_bert, layer=1)
    settings = json.loads(json.dumps(model.settings))
    assert HubEncoder(**settings).identity == model.identity
    assert HubEncoder(**settings | model.random_twin).identity["weights"] == "random"
    assert (model.layer_count, model.embedding_table["model"]) == (3, str(tiny_bert))


def test_a_random_transformer_tells_the_share_that_it_cuts(demo_vectors):
    encoder = Projected(untrained.RandTransformer(demo_vectors))
    assert encoder.share_cut([("a",) * length for length in (1, 511, 512, 513)]) == 0.25


def test_a_model_in_memory_is_saved_for_jobs(tiny_bert, tmp_path):
    from sentence_transformers import SentenceTransformer

    encoder = as_encoder(SentenceTransformer(str(tiny_bert), device="cpu"))
    saved = encoder.for_jobs(tmp_path)
    assert saved.random_twin and saved.embedding_table["model"].startswith(str(tmp_path))
    np.testing.assert_allclose(saved.encode(["a b"]), encoder.encode(["a b"]), atol=1e-6)
    assert as_encoder(encoder.model.half()).weight_types == {torch.float16}


def test_redrawn_says_whether_the_seed_changes_the_features(demo_vectors, tiny_bert, sentences):
    for make in [
        lambda seed: BOE(demo_vectors),
        lambda seed: SIF(demo_vectors),
        lambda seed: BOE(RandomVectors(dim=4, seed=seed)),
        lambda seed: BOREP(demo_vectors, dim=4, seed=seed),
        lambda seed: Projected(BOE(demo_vectors), dim=4, seed=seed),
        lambda seed: InferSent(demo_vectors, dim=4, weights="random", seed=seed),
        lambda seed: HubEncoder(tiny_bert, seed=seed),
    ]:
        first, second = (make(seed).fit(sentences).encode(sentences[:2]) for seed in (1, 2))
        assert make(1).redrawn == (not np.allclose(first, second))


def test_fitting_a_copy_leaves_the_encoder_and_shares_its_vectors(demo_vectors, sentences):
    encoder = Projected(SIF(demo_vectors), dim=4)
    assert encoder.copy_to_fit().fit(sentences).word_vectors is demo_vectors
    with pytest.raises(InputError, match="not fitted"):
        encoder.encode(sentences)


def test_coverage_takes_raw_strings(demo_vectors, sentences):
    assert BOE(demo_vectors).coverage([f"{sentences[0][0]} qzxq"]) == 0.5


@dataclass(eq=False, kw_only=True)
class Repeated(WordEncoder):
    name = "repeated"

    width: int
    identity: bool = True
    state: list[float] = field(default_factory=lambda: [2.0])

    def __post_init__(self):
        super().__post_init__()
        self.title = self.state[0]

    @property
    def _width(self):
        return self.width * self.vectors.dim

    def _readers(self, words):
        yield self._bag_reader(lambda n, _: self.title * words[n].repeat(1, self.width))


def test_a_users_settings_may_have_the_names_of_the_interface(demo_vectors, sentences, tmp_path):
    with pytest.raises(TypeError, match="'width'"):
        Repeated(demo_vectors)
    users = replace(Repeated(demo_vectors, width=1), width=3)
    expected = np.tile(2 * BOE(demo_vectors).encode(sentences), 3)
    ours = as_encoder(users)
    assert (users.width, users.state, users.identity) == (3, [2.0], True)
    assert (ours.width, ours.title) == (3 * demo_vectors.dim, "Repeated")
    assert ours.shared_identity.items() >= {"width": 3, "identity": True}.items()
    save_encoder(users, tmp_path / "saved")
    loaded = load_encoder(tmp_path / "saved", demo_vectors)
    assert loaded.width == 3
    for encoder in users, ours, ours.copy_to_fit(), pickle.loads(pickle.dumps(ours)), loaded:
        np.testing.assert_allclose(encoder.fit(sentences).encode(sentences), expected, atol=1e-6)


@pytest.mark.parametrize("member", sorted(MEMBERS - {"batch_dependent"}))
def test_a_setting_of_any_such_name_reaches_the_users_code(member, demo_vectors, sentences):
    def readers(self, words):
        yield self._bag_reader(lambda numbers, _: getattr(self, member) * words[numbers])

    hooks = {"name": "scaled", "_readers": readers}
    kind = make_dataclass("Scaled", [(member, float, 2.0)], bases=(BOE,), namespace=hooks, eq=False)
    users, expected = kind(demo_vectors), 2 * BOE(demo_vectors).encode(sentences)
    for encoder in users, as_encoder(users).copy_to_fit():
        np.testing.assert_allclose(encoder.fit(sentences).encode(sentences), expected, atol=1e-6)
    assert as_encoder(users).identity[member] == 2.0


def test_such_an_encoder_is_scored_like_any_other(demo_vectors):
    scores = [
        untrained.evaluate(encoder, "TREC", data="demo", protocol="prototyping")["test"]
        for encoder in (Repeated(demo_vectors, width=1, state=[1.0]), BOE(demo_vectors))
    ]
    np.testing.assert_array_equal(*scores)
