"""`untrained ui`: MLflow's pages for a store, on this machine only."""

import argparse

from untrained.cli.options import add_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("--port", type=int, default=5000, help="on 127.0.0.1 (default: 5000)")


def run(arguments: argparse.Namespace) -> int:
    from untrained.results.store import Store
    from untrained.results.ui import serve

    return serve(Store.existing(arguments.store), arguments.port)
