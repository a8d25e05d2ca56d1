"""`untrained export`: a row for each cell and metric."""

import argparse
from pathlib import Path

from untrained.cli.options import add_mlflow, add_store, stored_results
from untrained.errors import InputError, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    add_mlflow(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default="results.csv",
        metavar="FILE",
        help="what to write (default: results.csv)",
    )
    parser.add_argument("--add", action="store_true", help="keep the cells that FILE has already")
    parser.add_argument(
        "--prefer",
        choices=["file", "store"],
        help="with --add: whose scores to keep where the two disagree (default: an error)",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.prefer and not arguments.add:
        raise InputError("--prefer goes with --add.")

    from untrained.results.table import merged, read_export, write_export

    def on_conflict(conflicts: str) -> None:
        if not arguments.prefer:  # one of the two scores would be lost
            raise InputError(
                f"{conflicts}\n{arguments.out} is unchanged. Choose with --prefer file or "
                "--prefer store, or export to another file."
            )
        warn(f"{conflicts}\nThose of the {arguments.prefer} are kept.")

    table, added = stored_results(arguments), ""
    if arguments.add and arguments.out.exists():
        earlier = read_export(arguments.out)
        sources = [(str(arguments.out), earlier), ("the store", table)]
        table = merged(dict(sources[::-1] if arguments.prefer == "store" else sources), on_conflict)
        added = f"; {table['cell_id'].nunique() - earlier['cell_id'].nunique():,} of them are new"
    write_export(table, arguments.out)
    print(f"Wrote {table['cell_id'].nunique():,} cells to {arguments.out}{added}")
    return 0
