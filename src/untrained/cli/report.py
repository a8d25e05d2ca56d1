"""`untrained report`: tables, figure and page."""

import argparse
from pathlib import Path

from untrained import defaults
from untrained.cli.options import add_mlflow, add_store, stored_results, with_stored_names
from untrained.errors import InputError, UntrainedError

_CONDITION = {
    "data": "senteval or demo",
    "vectors": "their label, as in: glove",
    "protocol": "its label, as in: prototyping",
    "evaluator": "builtin or senteval",
    "computation": "the version of the scoring code, as listed in provenance.md",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.set_defaults(store=None)  # so that a named store can be told from none
    parser.add_argument(
        "--results",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="files from `untrained export`; a store is then read only if you name it",
    )
    parser.add_argument(
        "--audit",
        type=Path,
        metavar="FILE",
        help="in place of a report: an audit's page, plots and LaTeX, from its audit.json alone",
    )
    add_mlflow(parser)
    parser.add_argument(
        "--out", type=Path, default="report", metavar="DIR", help="for the report (default: report)"
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="fail on missing scores, fewer seeds or a smaller grid",
    )
    parser.add_argument(
        "--table",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="YAML files that each define a table or a curve of your own",
    )
    parser.add_argument("--title", default="", metavar="TEXT", help="the page's title")
    parser.add_argument("--note", default="", metavar="TEXT", help="shown above the tables")
    condition = parser.add_argument_group(
        "which results fill the paper's tables",
        "By default, those most like the paper's. The start of a value is enough.",
    )
    for name, meaning in _CONDITION.items():
        condition.add_argument(f"--{name}", metavar="NAME", help=meaning)
    condition.add_argument(
        "--data-version",
        nargs="+",
        action="extend",
        default=[],
        metavar="ID",
        help="a value of an export's column data_id",
    )
    condition.add_argument(
        "--dim",
        type=int,
        metavar="N",
        help="the width of Table 1 (default: the one with most results)",
    )


def _of_an_audit(arguments: argparse.Namespace) -> int:
    others = "store", "results", "mlflow", "strict", "table", "title", "note", "data_version", "dim"
    if given := [name for name in [*others, *_CONDITION] if getattr(arguments, name)]:
        raise InputError(f"--audit takes only --out, not --{given[0].replace('_', '-')}.")

    from untrained.auditing.result import regenerate

    path = arguments.audit / "audit.json" if arguments.audit.is_dir() else arguments.audit
    print(f"{regenerate(path, arguments.out)}\n\nReport: {arguments.out / 'index.html'}")
    return 0


def run(arguments: argparse.Namespace) -> int:
    if arguments.dim is not None and arguments.dim < 1:
        raise InputError(f"--dim {arguments.dim} is no width: it must be at least 1.")
    if arguments.out.is_file():
        raise InputError(f"--out {arguments.out} is a file. Name a folder.")
    if arguments.audit:
        return _of_an_audit(arguments)

    from untrained.paper.conditions import choose_scope
    from untrained.paper.report import PaperReport
    from untrained.reporting.defined import defined_section
    from untrained.reporting.overview import what_was_run
    from untrained.reporting.report import write_report
    from untrained.results.summary import SYNTHETIC
    from untrained.results.table import read_exports

    stored = None
    if arguments.store is not None or arguments.mlflow or not arguments.results:
        arguments.store = defaults.STORE if arguments.store is None else arguments.store
        stored = stored_results(arguments, may_be_empty=bool(arguments.results))
    results = with_stored_names(arguments, read_exports(arguments.results, stored))
    wanted = {name: getattr(arguments, name) for name in _CONDITION}
    scope = choose_scope(results, wanted, arguments.data_version)
    own = [defined_section(path, results) for path in arguments.table]
    report = PaperReport(scope, arguments.dim)
    headlines = [] if own or report.comparison.empty else [report.headline]
    paper = report.sections()
    first, last = ([*own, *paper], []) if report.leads(results) else (own, paper)
    page = write_report(
        arguments.out, results, first, last, arguments.title, headlines, arguments.note
    )
    print(what_was_run(results))
    print(SYNTHETIC if scope.condition.data == "demo" else report.headline)
    if scope.left_out and not own:
        print("Left out of the paper's tables; choose with:", *scope.left_out, sep="\n  ")
    print(f"Report: {page}", flush=True)
    if arguments.strict and report.shortfalls:
        problems = "\n  ".join(report.shortfalls)
        raise UntrainedError(f"The report is incomplete. It says what to run.\n  {problems}")
    return 0
