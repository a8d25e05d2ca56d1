"""The training loop."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import Timeout
from torch import Tensor, nn

from untrained.devices import float32_products
from untrained.encoders.trained.infersent import InferSent
from untrained.encoders.trained.infersent_files import write_checkpoint
from untrained.encoders.words import WordNumbers
from untrained.errors import InputError, UntrainedError
from untrained.initialisers import generator_for
from untrained.io.locks import file_lock
from untrained.io.outputs import check_replaceable
from untrained.progress import progress, say
from untrained.tasks.task import Task
from untrained.training.model import PairClassifier
from untrained.training.recipe import Recipe
from untrained.training.state import State, Weights, read_state, write_state

SECONDS_BETWEEN_SAVES = 300.0  # within an epoch, which takes hours on a CPU
_PAIRS_AT_ONCE = 256  # without gradients


class _Pairs(NamedTuple):
    first: list[WordNumbers]
    second: list[WordNumbers]
    labels: Tensor


class Trainer:
    """Trains the encoder `start` on the task's `train` split, and keeps the best epoch on `dev`.

    `folder` gets the state, from which a later trainer goes on, and the encoder's `checkpoint`.
    """

    def __init__(self, start: InferSent, task: Task, recipe: Recipe, folder: Path) -> None:
        if (start.version, start.pooling, start.pool_padding) != (3, "max", None):
            raise InputError("Only InferSent 3 is trained, with max pooling and masked padding.")
        self.checkpoint = folder / "infersent.safetensors"
        self._state_file = folder / "state.safetensors"
        self._recipe, self._seed = recipe, start.seed
        words, numbered = start.word_numbers(list(task.sentences()))
        rest = iter(numbered)
        self._splits = {
            name: _Pairs(
                list(islice(rest, len(split))),
                list(islice(rest, len(split))),
                torch.tensor(split.targets),
            )
            for name, split in task.splits.items()
        }
        self.model = PairClassifier(start, words, recipe.hidden, len(task.classes))
        self.model.lstm.requires_grad_(not recipe.freeze_encoder)
        self._best: Weights = {}
        settings = {**start.identity, **asdict(recipe), "seed": start.seed}
        del settings["epochs"]  # so that a finished training can be extended
        self.state = State(
            {**settings, "vectors": start.vectors.identity, "data": task.fingerprint}
        )

    def run(self, after_epoch: Callable[[State], None] = lambda state: None) -> None:
        """Leaves the best epoch's weights in `model`."""
        with _alone_in(self._state_file.parent):
            if self._state_file.exists():
                self._resume()
            else:  # the state is written first, so this is not the checkpoint of this training
                check_replaceable([self.checkpoint], lambda path: False, "train")
            while rate := self._recipe.next_rate(self.state.dev_accuracies):
                self._train_epoch(rate)
                self._finish_epoch(rate)
                after_epoch(self.state)
            self.model.load_state_dict(self._best)

    def correct(self, split: str) -> Tensor:
        """For each pair of the split, whether `model` finds its label."""
        pairs = self._splits[split]
        found = []
        with torch.no_grad(), float32_products():
            for rows in torch.arange(len(pairs.labels)).split(_PAIRS_AT_ONCE):
                found.append(self._logits(pairs, rows).argmax(1).cpu())
        return torch.cat(found) == pairs.labels

    def accuracy(self, split: str) -> float:
        return 100 * self.correct(split).double().mean().item()

    def _logits(self, pairs: _Pairs, rows: Tensor) -> Tensor:
        chosen = rows.tolist()
        return self.model([pairs.first[r] for r in chosen], [pairs.second[r] for r in chosen])

    def _resume(self) -> None:
        self.state, current, self._best = read_state(self._state_file, self.state.settings)
        self.model.load_state_dict(current)
        say(f"Going on after {len(self.state.epochs)} epochs and {self.state.steps:,} steps.")
        if self._best:  # a kill may have come between the two files
            self._write_checkpoint()

    def _train_epoch(self, rate: float) -> None:
        state, epoch = self.state, len(self.state.epochs) + 1
        generator = generator_for(self._seed, f"training/order/{epoch}")
        order = torch.randperm(len(self._splits["train"].labels), generator=generator)
        # Equal batches: a small last one would shake the weights just before dev judges them.
        batches = order.tensor_split(math.ceil(len(order) / self._recipe.batch_size))
        saved = time.monotonic()
        with progress(f"Epoch {epoch}", len(batches)) as advance, float32_products():
            advance(state.steps)
            for rows in batches[state.steps :]:
                state.loss_sum += len(rows) * self._step(rows, rate)
                state.steps += 1
                advance(1)
                if time.monotonic() - saved >= SECONDS_BETWEEN_SAVES:
                    self._save()
                    saved = time.monotonic()

    def _step(self, rows: Tensor, rate: float) -> float:
        pairs = self._splits["train"]
        logits = self._logits(pairs, rows)
        loss = nn.functional.cross_entropy(logits, pairs.labels[rows].to(logits.device))
        if not math.isfinite(value := loss.item()):
            raise UntrainedError(f"The loss became {value}. Start again at a lower learning rate.")
        trained = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(trained, self._recipe.max_norm)
        with torch.no_grad():  # not torch.optim, whose first use takes seconds to import
            for weight in trained:
                weight.sub_(weight.grad, alpha=rate)  # type: ignore[arg-type]
        return value

    def _finish_epoch(self, rate: float) -> None:
        state = self.state
        loss, accuracy = state.loss_sum / len(self._splits["train"].labels), self.accuracy("dev")
        state.epochs.append(
            {"learning_rate": rate, "loss": loss, "dev_accuracy": accuracy, "time": time.time()}
        )
        state.steps, state.loss_sum = 0, 0.0
        if is_best := state.best_epoch == len(state.epochs):
            self._best = deepcopy(self.model.state_dict())
        self._save()
        if is_best:
            self._write_checkpoint()
        say(f"Epoch {len(state.epochs)}: rate {rate:.3g}, loss {loss:.4f}, dev {accuracy:.2f}")

    def _save(self) -> None:
        write_state(self._state_file, self.state, self.model.state_dict(), self._best)

    def _write_checkpoint(self) -> None:
        lstm = {name: self._best[f"lstm.{name}"] for name in self.model.lstm.state_dict()}
        about = {**self.state.settings, "epoch": self.state.best_epoch}
        write_checkpoint(self.checkpoint, lstm, about)


def _alone_in(folder: Path) -> AbstractContextManager[object]:
    try:
        return file_lock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another training is running in {folder}.") from None
