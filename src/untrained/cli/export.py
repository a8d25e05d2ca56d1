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
    elif arguments.out.is_file():
        _copy_if_cells_would_be_lost(arguments.out, set(table["cell_id"]))
    write_export(table, arguments.out)
    print(f"Wrote {table['cell_id'].nunique():,} cells to {arguments.out}{added}")
    return 0


def _copy_if_cells_would_be_lost(path: Path, cell_ids: set[str]) -> None:
    """After a sweep with `known=`, an export may be the only place that holds its cells."""
    from untrained.io.files import digest, write_bytes
    from untrained.results.table import read_export

    try:
        earlier = read_export(path)
    except InputError:  # no export, so it has no cells
        return
    if lost := set(earlier["cell_id"]) - cell_ids:
        copy = path.with_stem(f"{path.stem}-{digest(earlier.to_csv())[:8]}")
        write_bytes(copy, path.read_bytes())
        warn(
            f"The store lacks {len(lost):,} of the cells in {path}, so that file is kept as "
            f"{copy}. To have all cells in one file, use --add."
        )
