"""What trained models have in common."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from untrained import defaults
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.settings import Natural


@dataclass(eq=False, kw_only=True)
class TrainedEncoder(Encoder):
    """`weights="random"` gives the same architecture, with weights drawn from `seed`."""

    weights: Literal["trained", "random"] = "trained"
    seed: Natural = defaults.SEED

    @property
    def depends_on_seed(self) -> bool:
        return self.weights == "random" or hasattr(self.word_vectors, "seed")

    def files_have_changed(self) -> bool:
        return replace(self).identity != self.identity

    def state(self) -> dict[str, Any]:
        raise InputError(f"{self.title} cannot be saved: such models have files of their own.")
