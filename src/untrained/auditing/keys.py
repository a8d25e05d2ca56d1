"""An audit's arguments, as the keys of a sweep."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from untrained.errors import InputError
from untrained.probes.protocol import protocol_from
from untrained.sweeps.hydra.embedded import ENCODER_KEYS, group_of

_SHARED = ("data", "vectors", "protocol", "device", "memory_gb", "launcher", "store")
_USABLE = (*ENCODER_KEYS, *_SHARED)


def split_keys(overrides: Sequence[str]) -> tuple[list[str], list[str]]:
    """The keys that the encoder shares with its baselines, and those that are its own."""
    if isinstance(overrides, str):
        raise InputError("overrides should be a list of KEY=VALUE strings, not one string.")
    for key in overrides:
        if not isinstance(key, str) or "=" not in key or group_of(key) not in _USABLE:
            usable = ", ".join(_USABLE)
            raise InputError(f"Cannot use {key!r}: in an audit, KEY=VALUE may set {usable}.")
    shared = [key for key in overrides if group_of(key) in _SHARED]
    return shared, [key for key in overrides if key not in shared]


def data_keys(data: str | os.PathLike[str] | None) -> list[str]:
    if data in (None, "senteval", "demo"):
        return [f"data={data or 'senteval'}"]
    return ["data=senteval", f"data.root={data}"]


def protocol_keys(protocol: str | Mapping[str, Any]) -> list[str]:
    checked = protocol_from(protocol)
    if isinstance(protocol, str):
        return [f"protocol={protocol}"]
    return [f"protocol.{name}={json.dumps(getattr(checked, name))}" for name in protocol]
