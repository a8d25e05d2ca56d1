"""The settings of a training, and the schedule that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from untrained.settings import Count, Positive, Settings


@dataclass(eq=False, kw_only=True)
class Recipe(Settings):
    """Plain SGD. The defaults are InferSent's."""

    hidden: Count = 512
    batch_size: Count = 64
    learning_rate: Positive = 0.1
    decay: Annotated[float, Field(gt=0, le=1)] = 0.99
    shrink: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 5.0
    min_learning_rate: Positive = 1e-5
    max_norm: Positive = 5.0
    epochs: Count = 20
    freeze_encoder: bool = False

    def next_rate(self, dev_accuracies: Sequence[float]) -> float | None:
        """The learning rate after epochs with these accuracies, or None when training is over.

        rate = learning_rate × decay^epochs / shrink^(epochs that did not beat all before them)
        """
        rate = self.learning_rate
        for epoch, accuracy in enumerate(dev_accuracies):
            rate *= self.decay
            if epoch and accuracy <= max(dev_accuracies[:epoch]):
                rate /= self.shrink
            if rate < self.min_learning_rate:
                return None
        return rate if len(dev_accuracies) < self.epochs else None
