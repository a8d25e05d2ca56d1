"""Secrets travel to jobs in the environment, which every launcher passes on and no file holds."""

import json
import os
import uuid
from typing import Any

from untrained.credentials import remember, without_secrets
from untrained.errors import UntrainedError

_variables: dict[str, str] = {}  # by their value, so that a sweep needs one and not one for a cell


def carry(text: str) -> str:
    """The name of a variable that holds `text` in every job that is started from now on."""
    name = _variables.setdefault(text, f"UNTRAINED_CARRIED_{uuid.uuid4().hex[:8].upper()}")
    os.environ[name] = text
    return name


def carried_variables() -> dict[str, str]:
    return {name: text for text, name in _variables.items()}


def split_off_secrets(settings: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """What may be written down, and the variable that carries the rest, if there is any."""
    public = without_secrets(settings)
    rest = _difference(settings, public)
    return public, carry(json.dumps(rest)) if rest else None


def with_secrets(public: dict[str, Any], variable: str | None) -> dict[str, Any]:
    """Undoes `split_off_secrets`, in a job."""
    if variable is None:
        return public
    if variable not in os.environ:
        raise UntrainedError(
            "This job needs a secret, which travels in the environment, and has not got it. "
            "Let jobs inherit the environment: for SLURM, that is sbatch's --export=ALL."
        )
    settings = _merged(public, json.loads(os.environ[variable]))
    remember(settings)
    return settings


def _difference(whole: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _difference(value, part.get(name, {})) if isinstance(value, dict) else value
        for name, value in whole.items()
        if name not in part or part[name] != value
    }


def _merged(part: dict[str, Any], rest: dict[str, Any]) -> dict[str, Any]:
    return part | {
        name: _merged(part.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in rest.items()
    }
