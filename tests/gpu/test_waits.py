"""No inner loop waits for the host: more steps must not mean more waits."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import untrained
from tests.encoders.test_elmo import OPTIONS as SMALL_ELMO
from tests.probes.problems import DEV, QUICK, TEST, TRAIN, generated, on_gpu
from untrained.probes import batched
from untrained.probes.features import PAIR, Features
from untrained.probes.fitting import Fit
from untrained.vectors.random import RandomVectors


def assert_no_more_waits(card, few_steps, many_steps):
    counts = []
    for work in (few_steps, many_steps):
        card.waits.clear()
        work()
        counts.append(card.waits.copy())
    assert counts[0], "it did not use the GPU"
    assert counts[1] == counts[0], "an inner loop waits for the host"


def check_classifier(card, train, classes=3, **changes):
    def with_batches_of(size):
        protocol = replace(QUICK, batch_size=size, epoch_size=1, max_epoch=1, **changes)
        problem = on_gpu(generated(classes, 4, PAIR, protocol)[0])
        train(problem, [Fit(TRAIN[:48], DEV[:48], TEST[:48], (0.0, 0.1))], lambda amount: None)

    assert_no_more_waits(card, partial(with_batches_of, 48), partial(with_batches_of, 16))


@pytest.mark.parametrize(
    "changes",
    [{}, {"classes": None}, {"nhid": 5, "dropout": 0.5}, {"optim": "rmsprop", "standardise": True}],
    ids=str,
)
def test_the_batched_trainer_does_not_wait_at_each_step(pretend_gpu, changes):
    check_classifier(pretend_gpu(), batched.train, **changes)


def test_the_triton_trainer_does_not_wait_at_each_step(pretend_gpu, gpus_hidden):
    trainer = pytest.importorskip("untrained.probes.cuda.trainer")
    if gpus_hidden:
        pytest.skip("needs Triton's interpreter, which is off where there is a GPU")
    check_classifier(pretend_gpu(), trainer.train)


def test_a_planted_wait_is_found(pretend_gpu, monkeypatch):
    combine = Features.combine

    def checking(self, first, second):
        assert first.min() >= 0
        return combine(self, first, second)

    monkeypatch.setattr(Features, "combine", checking)
    with pytest.raises(AssertionError, match="an inner loop waits"):
        check_classifier(pretend_gpu(), batched.train)


VECTORS = RandomVectors(8)
ENCODERS = {
    **{name: partial(getattr(untrained, name), VECTORS) for name in ("BOE", "TFIDF", "SIF")},
    **{
        name: partial(getattr(untrained, name), VECTORS, dim=16)
        for name in ("BOREP", "DAN", "ESN", "RandLSTM", "RandTransformer")
    },
    "InferSent": partial(untrained.InferSent, VECTORS, dim=16, weights="random"),
    "ELMo": partial(untrained.ELMo, weights="random", options=SMALL_ELMO),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoder_does_not_wait_at_each_token(pretend_gpu, name):
    card, draw = pretend_gpu(), np.random.default_rng(0)
    short, long = (draw.choice(list("abc"), (9, length)).tolist() for length in (4, 12))
    encoder = ENCODERS[name]().fit(long)
    assert encoder.torch_device == torch.device("cuda")
    encoder.encode(short)  # which builds the weights
    assert_no_more_waits(card, partial(encoder.encode, short), partial(encoder.encode, long))
