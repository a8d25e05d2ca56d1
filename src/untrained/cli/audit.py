"""`untrained audit`: an encoder against the untrained baselines that match it."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from untrained.cli.options import add_data, add_store, listed
from untrained.errors import InputError

if TYPE_CHECKING:
    from untrained.auditing.result import Audit

_FAILED = 3  # 1 is an error, and 2 a mistake in the usage
_EXAMPLES = """\
examples:
  untrained audit sentence-transformers/all-MiniLM-L6-v2 --tasks CR,TREC,SICK-R,my_reviews.csv
  untrained audit ./my-model --tasks TREC --fail-under 1 launcher=slurm
  untrained audit encoder=custom encoder._target_=my_module.MyEncoder vectors=hub --tasks CR
  untrained audit encoder=sif --data demo --tasks CR,TREC      # generated tasks, no network"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument(
        "keys",
        nargs="*",
        metavar="MODEL | KEY=VALUE",
        help="a model on the Hugging Face hub or in a folder, or encoder=NAME; and keys of "
        "`untrained run`, such as vectors= for the baselines (the model's own table, else glove)",
    )
    parser.add_argument(
        "--tasks",
        type=listed,
        default="downstream",
        help="tasks, suites or tables, with commas (downstream: the paper's ten)",
    )
    add_data(parser)
    parser.add_argument("--out", type=Path, default="audit", metavar="DIR", help="(audit)")
    add_store(parser)
    parser.add_argument(
        "--baselines",
        type=listed,
        metavar="NAMES",
        help="some of boe,borep,randlstm,esn,architecture (all)",
    )
    parser.add_argument(
        "--fail-under",
        type=float,
        metavar="POINTS",
        help=f"exit with {_FAILED} on a leak, or if the average gain's 95%% interval reaches below "
        "this; with protocol.standardise=true, the gain with standardised features",
    )


def run(arguments: argparse.Namespace) -> int:
    models = [word for word in arguments.keys if "=" not in word or Path(word).is_dir()]
    if len(models) > 1:
        raise InputError(
            f"An audit is of one model, but got {' and '.join(models)}. Lists take commas."
        )
    if arguments.fail_under is not None and not math.isfinite(arguments.fail_under):
        raise InputError(f"--fail-under {arguments.fail_under} is no number of points.")

    from untrained.auditing.api import audit

    result = audit(
        models[0] if models else None,
        arguments.tasks,
        data=arguments.data,
        baselines=arguments.baselines,
        store=arguments.store,
        out=arguments.out,
        overrides=[word for word in arguments.keys if word not in models],
    )
    print(f"\n{result}\n\nReport: {arguments.out / 'index.html'}", flush=True)
    if arguments.fail_under is not None and (reason := _failure(result, arguments.fail_under)):
        print(f"--fail-under: {reason}", file=sys.stderr)
        return _FAILED
    return 0


def _failure(result: "Audit", points: float) -> str | None:
    if any(finding.is_leak for finding in result.findings):
        return "the encoder failed a leak check."
    if (low := result.average["low"].iloc[0]) < points:
        return f"the average gain may be as low as {low:.2f}, below {points:g}."
    return None
