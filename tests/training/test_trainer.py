from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from untrained.encoders.trained.infersent import InferSent
from untrained.errors import InputError, UntrainedError
from untrained.tasks.task import Split
from untrained.training import trainer as trainer_module
from untrained.training.inputs import read_pairs
from untrained.training.recipe import Recipe
from untrained.training.trainer import Trainer


@pytest.fixture(scope="module")
def task():
    whole = read_pairs("demo")
    splits = {
        name: Split(tuple(column[:80] for column in split.columns), split.targets[:80])
        for name, split in whole.splits.items()
    }
    return replace(whole, splits=splits)


@pytest.fixture
def start(demo_vectors):
    return InferSent(demo_vectors, weights="random", dim=16, device="cpu")


@pytest.fixture
def make(start, task, tmp_path):
    def make(folder="out", start=start, task=task, **recipe):
        recipe = {"hidden": 16, "batch_size": 32, "epochs": 3, "learning_rate": 0.5, **recipe}
        return Trainer(start, task, Recipe(**recipe), tmp_path / folder)

    return make


def figures(trainer):
    return [{**epoch, "time": None} for epoch in trainer.state.epochs]


@pytest.mark.parametrize(
    ("accuracies", "rate"),
    [
        ([], 0.1),
        ([50, 60], 0.1 * 0.99**2),
        ([50, 40], 0.1 * 0.99**2 / 5),
        ([50, 40, 45, 50, 51], 0.1 * 0.99**5 / 125),
        ([50] * 6, 0.1 * 0.99**6 / 5**5),
        ([50] * 7, None),
        (range(20), None),
    ],
)
def test_the_schedule_is_infersents(accuracies, rate):
    assert Recipe().next_rate(accuracies) == pytest.approx(rate)


@pytest.mark.parametrize("max_norm", [5, 0.01])
def test_a_step_is_clipped_sgd_on_the_plain_model(make, start, task, max_norm):
    trainer = make(batch_size=80, epochs=1, max_norm=max_norm)
    plain, split = deepcopy(trainer.model), task.splits["train"]

    def encode(sentence):
        matrix, known = start.vectors.lookup(["<s>", *sentence, "</s>"])
        return plain.lstm(torch.from_numpy(matrix[known]))[0].amax(0)

    u, v = (torch.stack([encode(sentence) for sentence in column]) for column in split.columns)
    np.testing.assert_allclose(u.detach(), start.encode(split.columns[0]), atol=1e-6)
    logits = plain.output(plain.hidden(torch.cat([u, v, abs(u - v), u * v], 1)).tanh())
    loss = -logits.log_softmax(1)[range(80), split.targets].mean()
    gradients = torch.autograd.grad(loss, list(plain.parameters()))
    scale = min(1, max_norm / torch.cat([gradient.ravel() for gradient in gradients]).norm())
    expected = [w - 0.5 * scale * g for w, g in zip(plain.parameters(), gradients, strict=True)]
    trainer.run()
    torch.testing.assert_close(list(trainer.model.parameters()), expected, atol=1e-6, rtol=0)
    assert trainer.state.epochs[0]["loss"] == pytest.approx(loss.item())


def test_the_checkpoint_and_the_model_are_the_best_epochs(make, start, task, monkeypatch):
    trainer, seen = make(), []
    accuracies = iter([40, 60, 50])
    monkeypatch.setattr(trainer, "accuracy", lambda split: next(accuracies))
    sentences = task.splits["test"].columns[0]
    everything = list(task.sentences())
    numbers_of = dict(zip(everything, start.word_numbers(everything)[1], strict=True))
    numbered = [numbers_of[sentence] for sentence in sentences]

    def features():
        return trainer.model.encode(numbered).detach().numpy()

    trainer.run(lambda state: seen.append(features()))
    loaded = InferSent(start.vectors, checkpoint=trainer.checkpoint).encode(sentences)
    np.testing.assert_allclose(loaded, seen[1], atol=1e-6)
    np.testing.assert_array_equal(features(), seen[1])
    assert not np.allclose(seen[1], seen[2], atol=1e-4)


def test_a_frozen_encoder_stays_at_its_start(make, start):
    trainer = make(freeze_encoder=True, epochs=1)
    before = trainer.model.hidden.weight.clone()
    trainer.run()
    torch.testing.assert_close(trainer.model.lstm.state_dict(), start.lstm_weights, atol=0, rtol=0)
    assert not torch.equal(trainer.model.hidden.weight, before)


def test_goes_on_exactly_after_a_stop_at_any_save(make, monkeypatch):
    whole = make("whole")
    whole.run()
    write_state, stops = trainer_module.write_state, 0

    def write_and_stop(*arguments):
        write_state(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer_module, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(trainer_module, "write_state", write_and_stop)
    for _ in range(20):
        resumed = make()
        try:
            resumed.run()
        except KeyboardInterrupt:
            stops += 1
    assert stops == 3 * (3 + 1)  # after each step, and at each epoch's end
    assert figures(resumed) == figures(whole)
    assert resumed.checkpoint.read_bytes() == whole.checkpoint.read_bytes()


def test_more_epochs_extend_a_finished_training(make):
    whole, extended = make("whole"), make()
    for trainer in (whole, make(epochs=2), extended):
        trainer.run()
    assert figures(extended) == figures(whole)


def test_refuses_the_folder_of_another_training(make, start, task, tmp_path):
    def start_a_second(state):
        with pytest.raises(InputError, match="Another training is running"):
            make().run()

    make(epochs=1).run(start_a_second)
    other_data = replace(task, splits={**task.splits, "train": task.splits["test"]})
    for change, message in [
        ({"decay": 0.5}, "decay=0.99, not 0.5"),
        ({"start": replace(start, seed=1)}, "seed=10, not 1"),
        ({"task": other_data}, "data="),
    ]:
        with pytest.raises(InputError, match=message):
            make(**change).run()
    (tmp_path / "out/state.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="is damaged"):
        make().run()


def test_stops_when_the_loss_is_not_finite(make):
    trainer = make()
    trainer.model.output.bias.data[0] = torch.nan
    with pytest.raises(UntrainedError, match="The loss became nan"):
        trainer.run()
    assert not trainer.checkpoint.exists()


def test_leaves_the_global_generator_alone(make):
    before = torch.get_rng_state()
    make(epochs=1).run()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.gpu
def test_a_gpu_trains_like_the_cpu(make, start):
    cpu, gpu = make("cpu", epochs=1), make(start=replace(start, device="cuda"), epochs=1)
    for trainer in (cpu, gpu):
        trainer.run()
    weights = [trainer.model.state_dict() for trainer in (gpu, cpu)]
    torch.testing.assert_close(*weights, atol=1e-5, rtol=0, check_device=False)
