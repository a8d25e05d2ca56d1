"""The Triton kernel: on the GPU if there is one, else in Triton's interpreter, which is slow."""

import importlib.util
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

pytest.importorskip("triton")

from tests.probes import plain
from tests.probes.problems import DEV, TEST, assert_same, generated, on_gpu
from untrained import UntrainedError
from untrained.errors import UntrainedWarning
from untrained.probes import batched
from untrained.probes.backends import backend_for, side_by_side
from untrained.probes.cuda import admission, kernel, layout, trainer
from untrained.probes.features import INFERENCE, PAIR, SINGLE
from untrained.probes.fitting import Fit
from untrained.probes.protocol import Protocol
from untrained.probes.schemes import Validation

pytestmark = pytest.mark.gpu(capability=(9, 0))
BRIEF = Protocol(kfold=2, optim="adam,lr=0.05", batch_size=16, epoch_size=2, max_epoch=2)
TRAIN = np.arange(27)  # the last batch is short


@pytest.fixture
def launches(monkeypatch):
    """The plans of each launch."""
    seen, real = [], kernel.train_round

    class Watched:
        def __getitem__(self, grid):
            def launch(plans, **arguments):
                seen.append([layout.Plan(*plan) for plan in plans.tolist()])
                assert grid == (len(plans),)
                real[grid](plans=plans, **arguments)

            return launch

    monkeypatch.setattr(kernel, "train_round", Watched())
    return seen


def assert_replays_the_plain_loop(classes, width, parts, penalties, **changes):
    """Compares each model's dev score, and its logits on the test rows."""
    protocol = replace(BRIEF, **changes)
    problem, (x, y), dev, test = generated(classes, width, parts, protocol)
    problem, logits = on_gpu(problem), []
    problem.check_converged = logits.append
    (models,) = trainer.train(problem, [Fit(TRAIN, DEV[:20], TEST[:20], penalties)], lambda _: None)
    found = np.hstack(logits)
    for index, (model, l2) in enumerate(zip(models, penalties, strict=True)):
        sets = x[TRAIN], y[TRAIN], (dev[0][:20], dev[1][:20])
        best, predict = plain.fit(*sets, l2, protocol, 7, classes)
        np.testing.assert_allclose(found[:, index], predict(test[0][:20], True), atol=1e-4)
        np.testing.assert_allclose(model.predictions, predict(test[0][:20]), atol=1e-4)
        np.testing.assert_allclose(model.dev, best, atol=1e-5)


CLASSES = partial(assert_replays_the_plain_loop, 3, 9, PAIR, (0.01, 1.0))
SCORES = partial(assert_replays_the_plain_loop, None, 9, PAIR, (0.01,), standardise=True)


@pytest.mark.parametrize(
    "check",
    [
        CLASSES,
        SCORES,
        partial(assert_replays_the_plain_loop, 2, 64, SINGLE, plain.L2_VALUES, optim="adam"),
        partial(assert_replays_the_plain_loop, 4, 3, INFERENCE, (0, 0.1, 1), batch_size=128),
        partial(assert_replays_the_plain_loop, 6, 33, SINGLE, (0.1,), batch_size=11, max_epoch=0),
        partial(assert_replays_the_plain_loop, 20, 5, SINGLE, (0.1,), optim="rmsprop,eps=1e-4"),
    ],
    ids=["pairs", "scores", "two classes", "inference", "odd sizes", "many classes"],
)
def test_it_replays_the_plain_loop(check):
    check()


@pytest.mark.slow
def test_nested_validation_takes_one_launch_a_round_and_drops_what_has_stopped(launches):
    protocol = replace(BRIEF, tenacity=0, epoch_size=1, max_epoch=9, optim="adam,lr=0.2")
    problem, (x, y), _, _ = generated(2, 4, SINGLE, protocol)
    outcome = Validation(on_gpu(problem), trainer.train, "").run(np.arange(60), None, None)
    assert_same(outcome, plain.nested((x[:60], y[:60]), protocol, 7, 2))

    searches = [plans for plans in launches if plans[0].scored_size == 15]
    assert [plan.models for plan in searches[0]] == 4 * [0b1111]
    assert len(searches[-1]) < 4 and len(searches) <= problem.rounds
    assert all(plan.models for plans in launches for plan in plans)


def test_a_stopped_model_is_left_as_it_was():
    problem = on_gpu(generated(2, 4, SINGLE, replace(BRIEF, epoch_size=1))[0])
    program = layout.Program(problem, Fit(TRAIN, DEV[:9], TEST[:9], (0, 0)), (0, 0))
    stack = layout.Stack([program])
    (before,) = stack.test([program])
    program.models[0].misses = BRIEF.tenacity + 1
    stack.train_round([program], 0)
    stack.keep({program: [True, True]})
    (after,) = stack.test([program])
    assert (before == after).all(axis=(0, 2)).tolist() == [True, False, True, True]


@pytest.mark.slow
def test_variants_share_launches_but_not_results_or_failures(launches):
    protocol = replace(BRIEF, epoch_size=1, max_epoch=1, standardise=True)
    first = on_gpu(generated(None, 4, SINGLE, protocol)[0])

    def variant(vectors, **changes):
        problem = replace(first, features=replace(first.features, vectors=vectors), **changes)
        return lambda: Validation(problem, backend_for(problem), "").run(TRAIN, DEV[:9], TEST[:9])

    vectors = first.features.vectors
    misaligned = torch.cat([vectors[0, :1], vectors.sin().flatten()])[1:].view(vectors.shape)
    calls = [variant(vectors), variant(misaligned), variant(vectors, seed=8)]
    alone = [call() for call in calls]
    assert len({outcome.dev for outcome in alone}) == 3
    launches.clear()
    for future, outcome in zip(side_by_side(calls), alone, strict=True):
        assert_same(future.result(), (outcome.dev, outcome.test, outcome.predictions))
    assert [len(plans) for plans in launches] == [3, 3, 3]  # two rounds, and the test

    with np.errstate(all="ignore"):
        failed, spared = side_by_side([variant(vectors * torch.nan), calls[0]])
    assert isinstance(failed.exception(), UntrainedError)
    assert spared.result().dev == alone[0].dev


def test_it_serves_what_it_can_and_leaves_the_rest():
    assert backend_for(on_gpu(generated(2, 4, SINGLE, BRIEF)[0])) is trainer.train
    assert backend_for(on_gpu(generated(33, 4, SINGLE, BRIEF)[0])) is batched.train
    for changes in ({"nhid": 5}, {"optim": "adagrad"}, {"batch_size": 129}):
        problem = generated(2, 4, SINGLE, replace(BRIEF, **changes))[0]
        assert backend_for(on_gpu(problem)) is batched.train


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Puts a copy of the kernel with one change in its place."""

    def plant(right, wrong):
        source = Path(kernel.__file__).read_text("utf-8")
        assert right in source
        (tmp_path / "faulty.py").write_text(source.replace(right, wrong), "utf-8")
        spec = importlib.util.spec_from_file_location("faulty", tmp_path / "faulty.py")
        spec.loader.exec_module(faulty := importlib.util.module_from_spec(spec))
        monkeypatch.setattr(kernel, "train_round", faulty.train_round)

    return plant


FAULTS = {
    "no penalty": (CLASSES, " + l2 * w", ""),
    "no bias": (CLASSES, "[None, :], 1.0, x)", "[None, :], 0.0, x)"),
    "a signed difference": (CLASSES, "tl.abs(u - v)", "u - v"),
    "a short batch counted as full": (CLASSES, "errors / count", "errors / 16"),
    "padding in the softmax": (CLASSES, '-float("inf")', "0.0"),
    "one shuffle for all epochs": (CLASSES, "step // batches * train_size + position", "position"),
    "the last step left out": (CLASSES, "step <= steps", "step < steps"),
    "Adam's clock starts again": (SCORES, "rounds_done.to(tl.int64) * steps + step", "step"),
    "the wrong loss": (SCORES, "if SCORES", "if False"),
    "not centred": (SCORES, "x - tl.load(mean)[None, :]", "x"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault, plant):
    check, right, wrong = FAULTS[fault]
    plant(right, wrong)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        check()


@pytest.mark.parametrize(
    ("width", "wrong", "message"),
    [
        (5, " + 0.9 * l2 * w", "differs from the batched"),
        (6, " + tl.missing", "cannot run"),
    ],
)
def test_a_kernel_that_fails_on_first_use_gives_way(plant, width, wrong, message):
    plant(" + l2 * w", wrong)
    problem = on_gpu(generated(2, width, SINGLE, BRIEF)[0])  # a verdict lasts, so widths differ
    assert admission.supports(problem)
    with pytest.warns(UntrainedWarning, match=message) as warned:
        assert backend_for(problem) is backend_for(problem) is batched.train
    assert len(warned) == 1
