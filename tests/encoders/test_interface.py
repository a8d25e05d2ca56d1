"""What sweeps and audits ask of an encoder, a user's subclass included."""

import json
from dataclasses import make_dataclass

import numpy as np
import pytest
import torch

import untrained
from tests.encoders import own
from untrained import BOE, BOREP, SIF, HubEncoder, InferSent, Projected
from untrained.encoders import optional
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.vectors.random import RandomVectors

MEMBERS = {name for name in vars(Encoder) if name[0] != "_"} - {"device", "similarity_fn_name"}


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
    assert [folder.stat().st_mode & 0o077 for folder in tmp_path.iterdir()] == [0]
    assert as_encoder(encoder.model.half()).weight_types == {torch.float16}


def test_it_says_whether_the_seed_changes_the_features(demo_vectors, tiny_bert, sentences):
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
        assert make(1).depends_on_seed == (not np.allclose(first, second))


def test_fitting_a_copy_leaves_the_encoder_and_shares_its_vectors(demo_vectors, sentences):
    encoder = Projected(SIF(demo_vectors), dim=4)
    assert encoder.copy_to_fit().fit(sentences).word_vectors is demo_vectors
    with pytest.raises(InputError, match="not fitted"):
        encoder.encode(sentences)


def test_coverage_takes_raw_strings(demo_vectors, sentences):
    assert BOE(demo_vectors).coverage([f"{sentences[0][0]} qzxq"]) == 0.5


def with_setting(name):
    def readers(self, words):
        yield self._bag_reader(lambda numbers, _: getattr(self, name) * words[numbers])

    hooks = {"name": "scaled", "_readers": readers}
    return make_dataclass("Scaled", [(name, float, 2.0)], bases=(BOE,), namespace=hooks, eq=False)


def test_a_setting_with_a_members_name_is_refused(demo_vectors):
    for member in MEMBERS:
        with pytest.raises(InputError, match=f"Scaled has a setting .* called '{member}'"):
            with_setting(member)(demo_vectors)


@pytest.mark.parametrize("name", ["address", "layer_count", "is_costly", "uncached", "check_room"])
def test_a_setting_is_not_taken_for_an_optional_member(name, demo_vectors, sentences):
    users = with_setting(name)(demo_vectors)
    np.testing.assert_allclose(users.encode(sentences), 2 * BOE(demo_vectors).encode(sentences))
    assert (optional.layer_count(users), optional.is_costly(users)) == (0, False)
    optional.check_room(users, sentences, 0)


def test_a_subclass_may_write_an_optional_member(demo_vectors):
    class Layered(BOE):
        layer_count = 3

    assert [optional.layer_count(kind(demo_vectors)) for kind in (Layered, BOE)] == [3, 0]
    assert [optional.is_opaque(Projected(kind(demo_vectors))) for kind in (Layered, BOE)] == [1, 0]


def test_another_object_with_a_seed_is_not_encoded_once_for_all_seeds():
    assert as_encoder(own.Hashing(1)).depends_on_seed
