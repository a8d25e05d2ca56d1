"""`untrained audit`: encoders against the untrained baselines that match them."""

import argparse
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from untrained.cli.options import add_data, add_store, listed
from untrained.errors import InputError

if TYPE_CHECKING:
    from untrained.auditing.subjects import Named

_FAILED = 3  # 1 is an error, and 2 a mistake in the usage
_EXAMPLES = """\
examples:
  untrained audit sentence-transformers/all-MiniLM-L6-v2 --tasks CR,TREC,SICK-R,my_reviews.csv
  untrained audit ./my-model name=Ours intfloat/e5-small-v2 name=E5 encoder.truncate=128
  untrained audit 'runs/seed*/final' name=Ours --base intfloat/e5-small-v2   # runs of one model
  untrained audit ./my-model --tasks my_reviews.csv --quick --within 2
  untrained audit encoder=custom encoder._target_=my_module.MyEncoder vectors=hub --tasks CR
  untrained audit encoder=sif --data demo --tasks CR,TREC      # generated tasks, no network

An encoder's keys, such as pooling= and encoder.prefix=, apply to the model that they follow, or to
all if they come first; name= sets what it is called in tables and plots. The others apply to the
whole audit: seed=, launcher=, protocol= (default: converged), and vectors= for the baselines
(default: the model's own embedding table. Without one they read GloVe on tasks with a classifier,
and MiniLM's table on the others)."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument(
        "keys",
        nargs="*",
        metavar="MODEL | KEY=VALUE",
        help="one or more models on the Hugging Face hub or in folders, or encoder=NAME; and keys",
    )
    parser.add_argument(
        "--tasks",
        type=listed,
        default="downstream",
        help="tasks, suites, tables or their YAML files, with commas (default: the paper's ten)",
    )
    parser.add_argument(
        "--base", metavar="MODEL", help="also compare with this model, such as the one fine-tuned"
    )
    add_data(parser)
    parser.add_argument(
        "--out", type=Path, default="audit", metavar="DIR", help="for the report (default: audit)"
    )
    parser.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        help="add the results and their predictions to NAME.jsonl.bz2; given it as known=FILE, "
        "an audit computes none of them again",
    )
    add_store(parser)
    parser.add_argument(
        "--baselines",
        type=listed,
        metavar="NAMES",
        help="with commas: encoders such as boe or ngrams, joined, fused, architecture, "
        "architecture-with-table, or usual for all but the last two (default: each task's own)",
    )
    for flag, purpose in {
        "--quick": "only baselines that need no seeds; no GloVe, no standardised features",
        "--curve": "also plot the scores against the number of training rows",
        "--layers": "also plot the scores of each layer, trained and random",
        "--smaller": "also score each model's vectors truncated, in int8 and in binary",
        "--fuse": "also score each model fused with BM25, for retrieval and reranking",
        "--rows": "also write rows.csv, with each test row's text and answers, and show examples",
    }.items():
        parser.add_argument(flag, action="store_true", help=purpose)
    parser.add_argument(
        "--within",
        type=float,
        metavar="POINTS",
        help="name the fastest baseline, and with --smaller the smallest vectors, shown to be at "
        "most this far behind",
    )
    parser.add_argument(
        "--metric",
        type=listed,
        metavar="NAMES",
        help="compare the tasks that have one of these by it, such as recall_at_10 or macro_f1",
    )
    parser.add_argument(
        "--fail-under",
        type=float,
        metavar="POINTS",
        help=f"exit with {_FAILED} on a leak, without a verdict, or if the 95%% interval of an "
        "encoder's average gain reaches below this; with --base, of its gain over that model, on "
        "average or on any task",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.fail_under is not None and not math.isfinite(arguments.fail_under):
        raise InputError(f"--fail-under {arguments.fail_under} is no number of points.")

    from untrained.auditing.gate import failures
    from untrained.auditing.steps import audit

    encoders, shared = _encoders_and_keys(arguments.keys)
    options = (
        "base",
        "data",
        "baselines",
        "store",
        "out",
        "export",
        "quick",
        "curve",
        "layers",
        "rows",
        "within",
    )
    given = {name: getattr(arguments, name) for name in (*options, "smaller", "fuse", "metric")}
    result = audit(encoders or None, arguments.tasks, overrides=shared, **given)
    print(f"\n{result}\n\nReport: {arguments.out / 'index.html'}", flush=True)
    reasons = [] if arguments.fail_under is None else [*failures(result, arguments.fail_under)]
    for reason in reasons:
        print(f"--fail-under: {reason}", file=sys.stderr)
    return _FAILED if reasons else 0


def _encoders_and_keys(words: Sequence[str]) -> tuple[list["Named"], list[str]]:
    """Each encoder with the keys that follow it, and the keys that apply to all."""
    from untrained.auditing.brief import SHARED_KEYS
    from untrained.auditing.subjects import Named
    from untrained.sweeps.hydra.embedded import ENCODER_KEYS, group_of

    encoders: list[Named] = []
    shared = []
    for word in words:
        key, is_key, value = word.partition("=")
        if not is_key or Path(word).is_dir():
            encoders.append(Named(word, []))
        elif key == "encoder":
            encoders.append(Named(None, [word]))
        elif key == "tasks":
            raise InputError(f"Write --tasks {','.join(listed(value))}, not {word}")
        elif key == "name":
            if not encoders:
                raise InputError(f"Put {word} after the model that it names.")
            encoders[-1] = replace(encoders[-1], title=value)
        elif encoders and group_of(word) in ENCODER_KEYS and group_of(word) not in SHARED_KEYS:
            encoders[-1] = replace(encoders[-1], keys=[*encoders[-1].keys, word])
        else:
            shared.append(word)
    return encoders, shared
