"""The command `untrained`. A subcommand imports its heavy libraries only when it runs."""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from untrained import __version__
from untrained.credentials import redacted, redacting_output
from untrained.errors import UntrainedError, UntrainedWarning, describe

# Each is a module here, with `add_arguments(parser)` and `run(arguments)`.
_COMMANDS = {
    "run": "score every combination of settings, seeds and tasks that has no result yet",
    "status": "count a sweep's cells (one setting, seed and task): done, running, failed, missing",
    "audit": "measure how much of an encoder's score untrained baselines reach too",
    "report": "make tables and figures from results: a summary, your own, and the paper's",
    "export": "write a store's results as one CSV file",
    "ui": "browse a store's results in MLflow",
    "sync": "copy results that MLflow lacks into it",
    "data": "download tasks and word vectors ahead of a run",
    "encode": "turn a text file into a .npy file of sentence vectors",
    "train": "train InferSent on natural language inference data",
}
_TAKE_HYDRA_FLAGS = ("run", "status")
_TAKE_KEYS = ("audit", "encode")


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if arguments.command in _TAKE_KEYS:  # argparse takes only the first run of KEY=VALUE
        arguments.keys = [*arguments.keys, *(word for word in rest if not word.startswith("-"))]
        rest = [word for word in rest if word.startswith("-")]
    if rest and arguments.command not in _TAKE_HYDRA_FLAGS:
        parser.error(redacted(f"unrecognized arguments: {' '.join(rest)}"))
    arguments.overrides, arguments.argv = rest, argv
    with warnings.catch_warnings(), redacting_output():
        warnings.showwarning = _plain_warnings(warnings.showwarning)
        warnings.simplefilter("always", UntrainedWarning)
        try:
            return arguments.run(arguments)
        except (UntrainedError, OSError) as error:
            _say(f"Error: {describe(error)}", "red")
            return 1
        except KeyboardInterrupt:
            _say("Interrupted. Finished work is kept: run the same command to go on.", "yellow")
            return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="untrained",
        description="Random sentence encoders on SentEval: how much of a score needs no training?",
        epilog="To try it, with no network: untrained run -m experiment=demo",
    )
    parser.add_argument("--version", action="version", version=f"untrained {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        module = import_module(f"untrained.cli.{name}")
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _plain_warnings(fallback: Callable[..., None]) -> Callable[..., None]:
    """Shows each of our warnings once, without a source line."""
    shown = set()

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if not issubclass(category, UntrainedWarning):
            fallback(message, category, *where)
        elif str(message) not in shown:
            shown.add(str(message))
            _say(f"Warning: {message}", "yellow")

    return show


def _say(message: str, style: str) -> None:
    from untrained.progress import say

    say(message, style)
