"""Options that several subcommands share."""

import argparse
from typing import TYPE_CHECKING

from untrained import defaults
from untrained.io.files import split_at_commas

if TYPE_CHECKING:
    import pandas as pd


def add_store(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--store",
        default=defaults.STORE,
        metavar="DIR",
        help=f"the folder of results (default: {defaults.STORE})",
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="DIR",
        help="a folder of task data, or demo for generated tasks (default: download them)",
    )


def listed(text: str) -> list[str]:
    """The items of `a,b` or `[a,b]`."""
    items = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    return list(filter(None, split_at_commas(items)))


def add_mlflow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mlflow",
        action="store_true",
        help="read from MLflow (the store's, or MLFLOW_TRACKING_URI) instead of the result files",
    )


def stored_results(arguments: argparse.Namespace, may_be_empty: bool) -> "pd.DataFrame":
    from untrained.errors import InputError
    from untrained.results.store import Store
    from untrained.results.table import results_table
    from untrained.results.tracking import Tracker, server_address

    remote = arguments.mlflow and server_address()
    store = Store(arguments.store) if remote else Store.existing(arguments.store)
    table = Tracker(store).table() if arguments.mlflow else results_table(store.results())
    if table.empty and not may_be_empty:
        raise InputError(f"{'MLflow' if arguments.mlflow else store.folder} holds no results.")
    return with_stored_names(arguments, table)


def with_stored_names(arguments: argparse.Namespace, table: "pd.DataFrame") -> "pd.DataFrame":
    """The store's names are the latest, also for results that only an export holds."""
    from untrained.results.names import stored_names, with_names
    from untrained.results.store import Store

    is_read = arguments.store is not None and not arguments.mlflow
    return with_names(table, stored_names(Store(arguments.store))) if is_read else table
