"""`untrained export`: a row for each cell and metric."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from untrained.cli.options import add_mlflow, add_store, stored_results
from untrained.errors import InputError, warn

if TYPE_CHECKING:
    import pandas as pd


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

    from untrained.results.table import merged, write_export
    from untrained.results.tuning import counted

    def on_conflict(conflicts: str) -> None:
        if not arguments.prefer:  # one of the two scores would be lost
            raise InputError(
                f"{conflicts}\n{arguments.out} is unchanged. Choose with --prefer file or "
                "--prefer store, or export to another file."
            )
        warn(f"{conflicts}\nThose of the {arguments.prefer} are kept.")

    extends = arguments.add and arguments.out.exists()
    table, added = stored_results(arguments, may_be_empty=extends), ""
    if extends:
        earlier = _read_whole(arguments.out)
        sources = [(str(arguments.out), earlier), ("the store", table)]
        table = merged(dict(sources[::-1] if arguments.prefer == "store" else sources), on_conflict)
        added = f"; {table['cell_id'].nunique() - earlier['cell_id'].nunique():,} of them are new"
    elif arguments.out.is_file():
        _copy_if_scores_would_be_lost(arguments.out, table)
    write_export(table, arguments.out)
    print(f"Wrote {counted(table['cell_id'].nunique(), 'cell')} to {arguments.out}{added}")
    return 0


def _read_whole(path: Path) -> "pd.DataFrame":
    """Exports joined by hand can have two scores for a cell, and rewriting would drop one."""
    from untrained.results.table import read_export

    def refuse(conflicts: str) -> None:
        raise InputError(
            f"{conflicts}\n{path} is unchanged. Delete the rows that should not count, "
            "or export to another file."
        )

    return read_export(path, refuse)


def _copy_if_scores_would_be_lost(path: Path, table: "pd.DataFrame") -> None:
    """After a sweep with `known=`, an export may be the only place that holds its cells."""
    from untrained.io.files import write_bytes
    from untrained.io.reading import file_hash

    try:
        scores = ["cell_id", "metric", "dev", "test"]
        both = _read_whole(path).merge(table, "left", scores, indicator=True)
        lost = both["cell_id"][both["_merge"] == "left_only"].nunique()
        reason = f"The store lacks the scores of {lost:,} of the cells in {path}" if lost else ""
        advice = (
            " To have all cells in one file, export to that copy with --add and rename it back."
        )
    except InputError:  # it may be a damaged or joined export, or one of a later release
        reason, advice = f"{path} cannot be read as one export", ""
    if reason and (content := path.read_bytes()):
        copy = path.with_stem(f"{path.stem}-{file_hash(path)[:8]}")
        write_bytes(copy, content)
        warn(f"{reason}, so that file is kept as {copy}.{advice}")
