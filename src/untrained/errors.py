"""Failures and warnings meant for users: the command line shows them without a traceback."""

import difflib
import warnings
from collections.abc import Iterable

from untrained.credentials import redacted


class UntrainedError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class InputError(UntrainedError, ValueError):
    """A file, setting or argument that cannot be used as it is."""


class NotFitted(InputError):
    """An encoder is asked for what only fitting gives it."""


class CellsFailed(UntrainedError):
    """A sweep ran to its end, but left cells without a result."""


class UntrainedWarning(UserWarning):
    """Something that may make a score misleading."""


def warn(message: str) -> None:
    warnings.warn(redacted(message), UntrainedWarning, stacklevel=3)


def unknown(what: str, value: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(by_lower_case.values()) or "none"
    return InputError(f"Unknown {what} {value!r}.{hint} Choices: {listed}.")


def check_format(source: object, found: int, newest: int) -> None:
    """Refuses what a later release wrote, which this one would misread."""
    if found > newest:
        raise InputError(f"{source} has format {found}, which needs a newer version of untrained.")


def describe(error: BaseException) -> str:
    """One message for any failure, with no traceback."""
    if isinstance(error, UntrainedError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else "."
        return redacted(error.strerror + place)
    return redacted(f"{type(error).__name__}: {error}")
