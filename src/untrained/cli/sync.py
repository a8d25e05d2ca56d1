"""`untrained sync`: brings MLflow up to date with the result files."""

import argparse
import itertools

from untrained.cli.options import add_store

_RESULTS_AT_ONCE = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.epilog = "It logs to MLFLOW_TRACKING_URI if that is set, else to the store's database."


def run(arguments: argparse.Namespace) -> int:
    from untrained.progress import progress
    from untrained.results.store import Store
    from untrained.results.tracking import Tracker
    from untrained.sweeps.activity import Activity

    store = Store.existing(arguments.store)
    tracker, results = Tracker(store), store.results()
    new = total = 0
    with progress("Logging to MLflow", None):
        while some := list(itertools.islice(results, _RESULTS_AT_ONCE)):
            new, total = new + tracker.sync(some), total + len(some)
        tracker.close_abandoned_runs(Activity.of(store).expects)
    print(f"Logged {new:,} results; MLflow already had {total - new:,}.")
    return 0
