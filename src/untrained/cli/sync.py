"""`untrained sync`: brings MLflow up to date with the result files."""

import argparse

from untrained.cli.options import add_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.epilog = "It logs to MLFLOW_TRACKING_URI if that is set, else to the store's database."


def run(arguments: argparse.Namespace) -> int:
    from untrained.progress import progress
    from untrained.results.records import without_rows
    from untrained.results.store import Store
    from untrained.results.tracking import Tracker
    from untrained.sweeps.activity import Activity

    store = Store.existing(arguments.store)
    is_expected = Activity.of(store).expects
    with progress("Logging to MLflow", None):
        results = [without_rows(result) for result in store.results() if result.metrics]
        tracker = Tracker(store, (result.cell for result in results))
        new = tracker.sync(results, is_expected=is_expected)
        tracker.close_abandoned_runs(is_expected)
        tracker.label_runs()
    print(f"Logged {new:,} results; MLflow already had {len(results) - new:,}.")
    return 0
