"""A cell: all that decides one result, and nothing else. No path, device or thread count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from untrained.credentials import without_secrets
from untrained.io.files import digest

# Raise this when a change to the code moves scores, so that stores compute their cells again.
COMPUTATION = 1
DATA = ("demo", "senteval", "mteb", "file", "probing")  # where a task's rows come from
SHARED_SETTINGS = ("dim", "init", "pooling")  # set at the top of the config, not under `encoder`
SAMPLING = ["train_size", "shots"]  # among a protocol's settings, where they limit the training set
GUESS = "test_by_guessing"  # a column of the export
WITH_TF32 = " with TF32"  # ends the `name` of a protocol, where a GPU may round products so
# Among the settings of a batch-dependent encoder, on a task whose batches are not SentEval's.
BATCHES = "batches"
SPLIT_AS = "+"  # in a cell's `content`, before the way in which its encoder splits the text
# A migration. `auto` is English wherever `content` does not say otherwise, so those ids stay.
_IN_IDS = {"bm25": {("stemmer", "auto"): "english", ("stop_words", "auto"): "english"}}


@dataclass(frozen=True, eq=False)
class Setup:
    """Settings and a seed: what the cells of one MLflow run have in common."""

    encoder: str
    settings: dict[str, Any]  # those that this encoder uses, and always `dim`, the features' width
    vectors: dict[str, Any]  # `name`, and their content's hash or their settings; empty for none
    protocol: dict[str, Any]  # `name` and every setting
    evaluator: str
    seed: int
    synthetic: bool
    computation: int = COMPUTATION

    def __post_init__(self) -> None:
        """Here, so that no id, file or run has a secret, even one from an earlier release."""
        settings, vectors = without_secrets([self.settings, self.vectors])
        object.__setattr__(self, "settings", settings)
        object.__setattr__(self, "vectors", vectors)

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def id(self) -> str:
        renamed = _IN_IDS.get(self.encoder, {}).items()
        earlier = {key: old for (key, new), old in renamed if self.settings.get(key) == new}
        return digest(self.as_json() | {"settings": self.settings | earlier})

    @property
    def vectors_label(self) -> str:
        """Differs wherever the vectors do, as in `glove`, `file 3fa2c1d0` or `random 300 he`."""
        name = self.vectors.get("name", "none")
        if name == "file":
            declared = self.vectors.get("stands_for")
            return f"file {self.vectors['content'][:8]}" + (f" as {declared}" if declared else "")
        if "model" in self.vectors:
            return f"{self.vectors['model']} {digest(self.vectors)[:8]}"
        if "content" in self.vectors:
            return name
        return " ".join([name, *(str(v) for k, v in sorted(self.vectors.items()) if k != "name")])

    def describe(self) -> str:
        shared = [str(self.settings[name]) for name in SHARED_SETTINGS if name in self.settings]
        drawn = [f"on {self.vectors_label}"] if "init" in self.vectors else []  # often swept
        return " ".join([self.encoder, *shared, *drawn])

    def describe_own_settings(self) -> str:
        """Those of the encoder's own settings that are switched on, each after a space."""
        return "".join(
            f" {name}={value!s:.40}"
            for name, value in sorted(self.settings.items())
            if name not in (*SHARED_SETTINGS, "unknown_words", "max_tokens")  # seldom swept
            and value not in (None, False, "none")
        )


@dataclass(frozen=True, eq=False)
class Cell:
    setup: Setup
    task: str
    data: str  # one of `DATA`
    content: str  # a hash of the task's rows; see `SPLIT_AS`

    @cached_property
    def id(self) -> str:
        return digest([self.setup.id, self.task, self.data, self.content])

    def as_json(self) -> dict[str, Any]:
        return {
            **self.setup.as_json(),
            "task": self.task,
            "data": self.data,
            "content": self.content,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Cell":
        setup = dict(values)
        own = [setup.pop(name) for name in ("task", "data", "content")]
        return cls(Setup(**setup), *own)

    def describe(self) -> str:
        setup = self.setup
        return f"{setup.describe()}{setup.describe_own_settings()}, seed {setup.seed}, {self.task}"
