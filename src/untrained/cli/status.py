"""`untrained status`: where the cells of a sweep stand."""

import argparse

from untrained.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "untrained status [--store DIR] [KEY=VALUE ...]"
    parser.epilog = "It takes the keys of `untrained run`, as in: untrained status experiment=demo"
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--store", metavar="DIR", help="the same as store=DIR")


def run(arguments: argparse.Namespace) -> int:
    if all(key.startswith("store=") for key in arguments.overrides):
        raise InputError("Name the sweep with its keys, as in: untrained status experiment=demo")

    from untrained.sweeps.hydra.app import run_hydra

    store = [f"store={arguments.store}"] if arguments.store else []
    run_hydra([*arguments.overrides, *store, "hydra.sweeper.show_status=true"])
    return 0
