"""`untrained export`: a row for each cell and metric."""

import argparse
from pathlib import Path

from untrained.cli.options import add_mlflow, add_store, stored_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    add_mlflow(parser)
    parser.add_argument(
        "--out", type=Path, default="results.csv", metavar="FILE", help="(results.csv)"
    )


def run(arguments: argparse.Namespace) -> int:
    from untrained.results.table import write_export

    table = stored_results(arguments)
    write_export(table, arguments.out)
    print(f"Wrote {table['cell_id'].nunique():,} cells to {arguments.out}")
    return 0
