"""Starts Hydra on a command line."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from untrained.configs import config_folder
from untrained.credentials import is_secret, remember, without_secrets
from untrained.errors import InputError, unknown
from untrained.io.files import split_at_commas
from untrained.sweeps.hydra.schema import GROUPS, KEYS, unknown_option

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError)
_OVERRIDE = re.compile(r"(\+{0,2})([\w.]+)=(.*)", re.DOTALL)
_PATHS = {"store", "data.root", "vectors.path", "vectors.model", "evaluator.path"} | {
    f"encoder.{name}"
    for name in ("model", "sentences", "features", "table", "options", "checkpoint")
}
_PLAIN = re.compile(r"[\w\-+./:$%*@?|]+", re.ASCII)
_AS_KEYS = {"--data": "data=senteval data.root=DIR", "--tasks": "'tasks=[CR,TREC]'"}  # audit's


def run_hydra(arguments: Sequence[str]) -> None:
    """A single run is a sweep of one point, so `-m` makes no difference."""
    typed = (argument.split("=", 1) for argument in arguments if _is_override(argument))
    remember({key: value.strip("'\"") for key, value in typed if "${" not in value})
    flags = [a for a in arguments if not _is_override(a) and a not in ("-m", "--multirun")]
    overrides = [prepared(argument) for argument in arguments if _is_override(argument)]
    for flag, keys in _AS_KEYS.items():
        if flag in {one.split("=")[0] for one in flags}:
            raise InputError(f"A sweep takes keys in place of {flag}: {keys}")
    if flags in (["--cfg", "job"], ["-c", "job"]):  # the sweeper adds each class's defaults
        flags, overrides = [], [*overrides, "hydra.sweeper.show_config=true"]
    if not {"-c", "--cfg", "-i", "--info", "-sc"} & {flag.split("=")[0] for flag in flags}:
        flags.append("--multirun")

    @hydra.main(str(config_folder()), "config", version_base="1.3")
    def application(config: DictConfig) -> None:
        raise InputError("Jobs are planned by hydra/sweeper=untrained, which cannot be replaced.")

    # Hydra takes its arguments from sys.argv alone. The variable makes it raise our errors,
    # where it would print a traceback.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    argv, sys.argv = sys.argv, [sys.argv[0], *overrides, *flags]
    try:
        application()
    except CONFIG_ERRORS as error:
        raise explained(error) from None
    finally:
        sys.argv = argv


def _is_override(argument: str) -> bool:
    return "=" in argument and not argument.startswith("-")


def prepared(argument: str) -> str:
    """An override as Hydra's grammar needs it."""
    match = _OVERRIDE.fullmatch(argument)
    if not match or match[2].startswith("hydra."):
        return argument
    _, key, value = match.groups()
    group, _, setting = key.partition(".")
    if group not in KEYS or (setting and group not in (*GROUPS, "launcher")):
        raise unknown("key", key, KEYS)
    if key in _PATHS:
        value = _quoted(value) if key == "store" or Path(value).exists() else _quoted_items(value)
    elif key == "name":  # any text, commas too
        value = _quoted(value)
    elif key == "known" and value not in ("", "null"):  # commas make a list here, not a sweep
        listed = _quoted(value) if Path(value).exists() else _quoted_items(value.strip("[]"))
        value = f"[{listed}]"
    elif key == "tasks" and value.startswith("[") and value.endswith("]"):
        value = f"[{_quoted_items(value[1:-1])}]"
    elif key == "tasks":
        value = _quoted_items(value)
    # A group's setting may belong to only some points of a sweep, so the sweeper checks it.
    return f"++{key}={value}" if setting else f"{key}={value}"


def _quoted_items(value: str) -> str:
    """Leaves alone what uses more of Hydra's grammar than commas."""
    if re.search(r"[\[\]{}\"']|^\w+\(.*\)$", value):
        return value
    return ",".join(map(_quoted, split_at_commas(value)))


def _quoted(value: str) -> str:
    """Hydra's grammar refuses unquoted accents, brackets, `~` and `=`."""
    if not value or value[0] in "\"'" or (_PLAIN.fullmatch(value) and not value[0].isdigit()):
        return value
    escaped = re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + (m[2] and "\\'"), value)
    return f"'{escaped}'"


def explained(error: BaseException) -> InputError:
    if isinstance(error, MissingConfigException) and error.options:
        file = str(error.missing_cfg_file)
        group, _, name = file.rpartition("/") if file.startswith("hydra/") else file.partition("/")
        return unknown_option(group, name, error.options)
    if isinstance(error, OverrideParseException):
        key, _, value = error.override.partition("=")
        if is_secret(key, value) or without_secrets(value) != value:  # Hydra would quote a part
            return InputError(
                f"Cannot read the value of {key.lstrip('+')}. Quote it twice: \"KEY='VALUE'\"."
            )
        return InputError(
            f"Cannot read {error.override!r} as KEY=VALUE: {str(error).splitlines()[0]}"
        )
    if isinstance(error, YAMLError):
        return InputError(f"A config file is not valid YAML: {' '.join(str(error).split())}")
    if str(error).startswith("Ambiguous value"):
        return InputError("To print a config, give each key one value.")
    causes = [cause for cause in (error, error.__cause__) if cause]
    return InputError(": ".join(str(cause).strip().splitlines()[0] for cause in causes))
