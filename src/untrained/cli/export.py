"""`untrained export`: a row for each cell and metric."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from untrained.cli.options import add_mlflow, add_store, stored_results, with_stored_names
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
        help="what to write (default: results.csv); a name that ends in .jsonl.bz2 gets the "
        "predictions too, for an audit's known=, and is always added to",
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
    if arguments.out.name.endswith(".jsonl.bz2"):
        return _with_predictions(arguments)

    from untrained.io.files import write_text
    from untrained.io.outputs import check_replaceable
    from untrained.results.table import as_csv, has_header, merged
    from untrained.results.tuning import counted

    def on_conflict(conflicts: str) -> None:
        if not arguments.prefer:  # one of the two scores would be lost
            raise InputError(
                f"{conflicts}\n{arguments.out} is unchanged. Choose with --prefer file or "
                "--prefer store, or export to another file."
            )
        warn(f"{conflicts}\nThose of the {arguments.prefer} are kept.")

    check_replaceable([arguments.out], has_header, "export")
    exists = arguments.out.exists() and arguments.out.stat().st_size > 0
    extends = arguments.add and exists
    table, added = stored_results(arguments, may_be_empty=extends), ""
    if extends:
        earlier = _in_line_with(table, _read_whole(arguments.out))
        sources = [(str(arguments.out), earlier), ("the store", table)]
        table = merged(dict(sources[::-1] if arguments.prefer == "store" else sources), on_conflict)
        added = f"; {table['cell_id'].nunique() - earlier['cell_id'].nunique():,} of them are new"
    table = with_stored_names(arguments, table)
    write_text(arguments.out, _replacement(arguments, table) if exists else as_csv(table))
    print(f"Wrote {counted(table['cell_id'].nunique(), 'cell')} to {arguments.out}{added}")
    return 0


def _with_predictions(arguments: argparse.Namespace) -> int:
    from untrained.results import predictions
    from untrained.results.store import Store
    from untrained.results.tuning import counted

    if arguments.mlflow:
        raise InputError("MLflow holds no predictions. Export them from a store.")
    earlier = predictions.earlier_in(arguments.out)
    stored = Store.existing(arguments.store).results()
    own = predictions.with_likely_losses(filter(predictions.is_exported, stored))
    found = {result.cell.id: result for result in own}
    results = earlier | found if arguments.prefer == "store" else found | earlier
    predictions.write_predictions(arguments.out, results.values())
    new = len(results) - len(earlier)
    print(f"Wrote {counted(len(results), 'cell')} to {arguments.out}; {new:,} of them are new")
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


def _in_line_with(table: "pd.DataFrame", earlier: "pd.DataFrame") -> "pd.DataFrame":
    """Without the scores of single classes, `f1:LABEL`, that have other labels in `table`."""
    from untrained.results.old_secrets import with_true_ids

    earlier = with_true_ids(earlier, table)
    old, new = (own[own["metric"].str.contains(":")] for own in (earlier, table))
    labels = [own.groupby("cell_id")["metric"].agg(set).to_dict() for own in (old, new)]
    renamed = [cell for cell, own in labels[0].items() if labels[1].get(cell, own) != own]
    return earlier.drop(old.index[old["cell_id"].isin(renamed)])


def _replacement(arguments: argparse.Namespace, table: "pd.DataFrame") -> str:
    """The new export, with the user's notes. A file that has more than that is copied first."""
    from untrained.results.additions import Additions
    from untrained.results.table import as_csv

    path = arguments.out
    try:
        earlier, additions = _in_line_with(table, _read_whole(path)), Additions.of(path)
    except InputError:  # it may be a damaged or joined export, or one of a later release
        warn(f"{path} cannot be read as one export, so that file is kept as {_copy(path)}.")
        return as_csv(table)
    # After a sweep with `known=`, an export may be the only place that holds its cells.
    scores = ["cell_id", "metric", "dev", "test"]
    both = earlier.merge(table, "left", scores, indicator=True)
    if not arguments.add and (lost := both["cell_id"][both["_merge"] == "left_only"].nunique()):
        warn(
            f"The store lacks the scores of {lost:,} of the cells in {path}, so that file is kept "
            f"as {_copy(path)}. To have all cells in one file, export to that copy with --add and "
            "rename it back."
        )
    elif lost := additions.left_out_of(table):
        warn(f"{lost:,} of the notes in {path} fit no row, so that file is kept as {_copy(path)}.")
    return additions.export_of(table)


def _copy(path: Path) -> Path:
    from untrained.io.files import write_bytes
    from untrained.io.reading import file_hash

    copy = path.with_stem(f"{path.stem}-{file_hash(path)[:8]}")
    if not copy.exists():  # else it is an earlier copy, which may have been added to since
        write_bytes(copy, path.read_bytes())
    return copy
