"""`untrained run`: a sweep, in Hydra's override grammar."""

import argparse
import shlex
import sys
from pathlib import Path

from untrained.errors import CellsFailed

_KEYS = """\
keys (a comma sweeps over values; every combination is run; defaults are in brackets):
  experiment  demo, table1 ... table8, figure1
  encoder     boe, borep, randlstm, esn, tfidf, sif, dan, randtransformer, elmo, infersent, hub,
              ngrams, lsa, bm25, custom, precomputed; their own settings are encoder.NAME
  dim         width of the sentence vector (4096)
  init        heuristic, uniform, normal, orthogonal, he, xavier
  pooling     mean, max, sum, min, last, hier (the encoder's own)
  project_to  a width to project any encoder's features to, with a random matrix
  seed        any integer from 0 (10)
  tasks       downstream, probing, probing-ud, sts, embedding, or a list:
              'tasks=[CR,SICK-E,my_reviews.csv,probing:my_corpus.conllu]'
  data        senteval for real tasks, downloaded or at data.root=DIR; or generated ones (demo)
  vectors     demo, glove, fasttext, word2vec, random, file with vectors.path=FILE, or hub
              for a model's embedding table, with vectors.model=NAME
  protocol    SentEval's classifier as paper or prototyping; converged; mteb; or for each task
              the one that suits it (auto)
  train_size  train on only so many rows; or shots, so many of each class
  evaluator   builtin, or senteval for the original package, at evaluator.path=DIR
  device      auto, cpu, cuda, cuda:N
  launcher    serial, local, slurm
  known       exported CSV files whose results count as done
  store       folder of results and of the MLflow database (store)

examples:
  untrained run -m experiment=demo
  untrained run -m encoder=borep,esn dim=512,4096 seed=10,100 data=senteval 'tasks=[CR,TREC]'

Hydra's flags work too: --cfg job prints a config, --config-dir DIR adds your own files."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "untrained run [-m] [--dry-run] [KEY=VALUE ...]"
    parser.epilog = _KEYS
    parser.add_argument(
        "-m",
        "--multirun",
        action="store_true",
        help="accepted for Hydra's sake; every run is a sweep",
    )
    parser.add_argument("--store", metavar="DIR", help="the same as store=DIR")
    parser.add_argument("--dry-run", action="store_true", help="print the plan and stop")


def run(arguments: argparse.Namespace) -> int:
    from untrained.sweeps.hydra.app import run_hydra

    store = [] if arguments.store is None else [f"store={arguments.store}"]
    dry_run = ["dry_run=true"] if arguments.dry_run else []
    try:
        run_hydra([*arguments.overrides, *store, *dry_run])
    except CellsFailed as error:
        script = Path(sys.argv[0]).name == "run.py"
        command = ["python", *sys.argv] if script else ["untrained", *arguments.argv]
        raise CellsFailed(f"{error} To retry only those:\n  {shlex.join(command)}") from None
    return 0
