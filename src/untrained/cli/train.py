"""`untrained train`: the paper's InferSent-3."""

import argparse
from pathlib import Path

from untrained import defaults
from untrained.cli.options import add_store

# The fields of `Recipe`, which is too slow to import for --help and which holds the defaults.
_RECIPE = {
    "hidden": (int, "width of the classifier's hidden layer (default: 512)"),
    "batch_size": (int, "pairs in a step, at most (default: 64)"),
    "learning_rate": (float, "of SGD, at the start (default: 0.1)"),
    "decay": (float, "multiplies the rate after every epoch (default: 0.99)"),
    "shrink": (float, "divides it after an epoch that is not the best on dev (default: 5)"),
    "min_learning_rate": (float, "training ends below this (default: 1e-05)"),
    "max_norm": (float, "gradients are clipped to this norm (default: 5)"),
    "epochs": (int, "at most; it may be raised later (default: 20)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The same command goes on after an interruption. To try it, with no network:\n"
        "  untrained train --data demo --dim 64 --out infersent-demo"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for the checkpoint and the state"
    )
    parser.add_argument(
        "--data",
        default="senteval",
        help="senteval (SNLI, downloaded; the default), demo, or a folder in SNLI's layout",
    )
    parser.add_argument(
        "--vectors",
        help="glove, fasttext, word2vec, hub, demo or a file (default: glove, or the demo's)",
    )
    parser.add_argument(
        "--dim", type=int, default=defaults.DIM, help="the encoder's width (default: %(default)s)"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=defaults.SEED,
        help="of the weights and the batches (default: %(default)s)",
    )
    parser.add_argument(
        "--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)"
    )
    add_store(parser)
    recipe = parser.add_argument_group("recipe", argument_default=argparse.SUPPRESS)
    for name, (kind, purpose) in _RECIPE.items():
        recipe.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N", help=purpose)
    recipe.add_argument(
        "--freeze-encoder", action="store_true", help="train only the classifier, as a baseline"
    )


def run(arguments: argparse.Namespace) -> int:
    from untrained.encoders.trained.infersent import InferSent
    from untrained.errors import warn
    from untrained.evaluation.encoding import coverage_warnings
    from untrained.io.files import as_argument
    from untrained.results.store import Store
    from untrained.results.training_log import TrainingLog
    from untrained.settings import setting_names
    from untrained.sweeps.loader import Loader
    from untrained.sweeps.request import vectors_choice
    from untrained.training.inputs import read_pairs
    from untrained.training.recipe import Recipe
    from untrained.training.trainer import Trainer
    from untrained.vectors.keys import as_keys

    given, synthetic = vars(arguments), arguments.data == "demo"
    recipe = Recipe(**{name: given[name] for name in setting_names(Recipe) if name in given})
    task = read_pairs(arguments.data)
    choice = vectors_choice(arguments.vectors or ("demo" if synthetic else "glove"))
    vectors, _ = Loader().vectors(choice, arguments.seed)
    start = InferSent(
        vectors, weights="random", dim=arguments.dim, seed=arguments.seed, device=arguments.device
    )
    for message in coverage_warnings(start.coverage(task.sentences())):
        warn(f"{task.name}: {message}.")

    name = f"train infersent {start.dim} seed {start.seed}"
    log = TrainingLog(Store(arguments.store), f"[synthetic] {name}" if synthetic else name)
    trainer = Trainer(start, task, recipe, arguments.out.expanduser().absolute())
    trainer.run(lambda state: log.update(state.id, state.settings, state.epochs))

    state = trainer.state
    scores = {"dev": max(state.dev_accuracies)}
    if "test" in task.splits:
        scores["test"] = trainer.accuracy("test")
    final = {f"best_epoch_{split}_accuracy": score for split, score in scores.items()}
    log.update(state.id, state.settings, state.epochs, final | {"best_epoch": state.best_epoch})
    listed = ", ".join(f"{split} {score:.2f}" for split, score in scores.items())
    print(f"{task.name}: epoch {state.best_epoch} is the best, with accuracy {listed}.")
    print(
        "To score it, on the same word vectors:\n"
        f"  untrained run encoder=infersent encoder.checkpoint={as_argument(trainer.checkpoint)} "
        f"{as_keys(vectors)} {_data_keys(arguments.data)}"
    )
    return 0


def _data_keys(data: str) -> str:
    """The tasks that go with the training data. A folder of pairs alone has none of its own."""
    from untrained.io.files import as_argument

    if data in ("demo", "senteval"):
        return f"data={data}"
    root = Path(data).expanduser().absolute()
    if (root / "downstream").is_dir():
        return f"data=senteval data.root={as_argument(root)}"
    return "data=senteval"
