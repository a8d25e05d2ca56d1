"""The top-level keys. The values under a group are checked by the class that the group names."""

from dataclasses import dataclass, field, fields
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING


@dataclass
class Schema:
    dim: int = MISSING
    init: str = MISSING
    pooling: str | None = MISSING
    project_to: int | None = MISSING
    seed: int = MISSING
    tasks: Any = MISSING
    device: str = MISSING
    tf32: bool = MISSING
    memory_gb: float | None = MISSING
    store: str = MISSING
    dry_run: bool = MISSING
    encoder: dict[str, Any] = field(default_factory=dict)
    vectors: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    protocol: dict[str, Any] = field(default_factory=dict)
    evaluator: dict[str, Any] = field(default_factory=dict)
    launcher: dict[str, Any] = field(default_factory=dict)
    experiment: dict[str, Any] = field(default_factory=dict)


KEYS = [key.name for key in fields(Schema)]
GROUPS = ("encoder", "vectors", "data", "protocol", "evaluator")  # those that a sweep may vary
SWEEP_KEYS = ("store", "dry_run", "launcher", "experiment")  # no part of a point's config

ConfigStore.instance().store("schema", Schema)
