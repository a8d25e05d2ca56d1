"""Does training beat its own untrained start? A small InferSent, on most of SNLI dev.

    python benchmarks/infersent_training.py SentEval/data

The last 1,000 pairs of SNLI dev choose every learning rate, epoch and penalty. SNLI test is scored
once for each line.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from untrained.encoders.trained.infersent import InferSent
from untrained.tasks.senteval.readers import ParallelFiles
from untrained.tasks.task import Split, Task
from untrained.training.recipe import Recipe
from untrained.training.trainer import Trainer
from untrained.vectors.sources import HubVectors

HELD_OUT = 1000
RATES = (0.1, 0.5)
PENALTIES = (0.001, 0.01, 0.1)  # scikit-learn's C

Outcome = tuple[str, float, np.ndarray]  # what dev chose, its accuracy there, and the test's hits


def small_snli(root: Path) -> Task:
    layout = ParallelFiles()
    dev, test = (layout.read_split(root / "downstream/SNLI", name) for name in ("dev", "test"))
    splits = {
        name: Split(tuple(column[rows] for column in dev.columns), dev.targets[rows])
        for name, rows in (("train", slice(-HELD_OUT)), ("dev", slice(-HELD_OUT, None)))
    }
    return Task("SNLI", "classes", {**splits, "test": test}, layout.classes)


def untrained(start: InferSent, task: Task, folder: Path) -> Outcome:
    trainer = Trainer(start, task, Recipe(), folder)
    return "", trainer.accuracy("dev"), trainer.correct("test").numpy()


def trained(start: InferSent, task: Task, folder: Path, epochs: int, frozen: bool) -> Outcome:
    trainers = []
    for rate in RATES:
        # An epoch here has a sixtieth of SNLI's steps, so one bad epoch must not cost as much.
        recipe = Recipe(learning_rate=rate, shrink=2, epochs=epochs, freeze_encoder=frozen)
        trainers.append(Trainer(start, task, recipe, folder / f"{rate}-{frozen}"))
        trainers[-1].run()
    best = max(trainers, key=lambda trainer: max(trainer.state.dev_accuracies))
    chosen = f"rate {best.state.settings['learning_rate']}, epoch {best.state.best_epoch}"
    return chosen, best.accuracy("dev"), best.correct("test").numpy()


def regression(start: InferSent, task: Task) -> Outcome:
    """A classifier that does converge, in case a few epochs of SGD undersell the frozen encoder."""
    data = {}
    for name, split in task.splits.items():
        u, v = map(start.encode, split.columns)
        data[name] = np.hstack([u, v, abs(u - v), u * v]), split.targets
    models = {
        c: make_pipeline(StandardScaler(), LogisticRegression(C=c, max_iter=1000))
        for c in PENALTIES
    }
    scores = {c: model.fit(*data["train"]).score(*data["dev"]) for c, model in models.items()}
    c = max(scores, key=scores.__getitem__)
    features, labels = data["test"]
    return f"C {c}", 100 * scores[c], models[c].predict(features) == labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="SentEval's data folder")
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=10)
    arguments = parser.parse_args()
    task = small_snli(arguments.data)
    start = InferSent(HubVectors().open(), weights="random", dim=arguments.dim, seed=arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = start, task, Path(scratch)
        outcomes = {
            "nothing trained": untrained(*inputs),
            "frozen encoder, classifier trained": trained(*inputs, arguments.epochs, frozen=True),
            "frozen encoder, logistic regression": regression(start, task),
            "all trained": trained(*inputs, arguments.epochs, frozen=False),
        }
    print("| model | chosen on dev | dev | test | gain of all trained, 95% interval |")
    print("| --- | --- | --- | --- | --- |")
    for name, (chosen, dev, hits) in outcomes.items():
        gains = 100.0 * outcomes["all trained"][2] - 100.0 * hits  # paired, for each test pair
        margin = 1.96 * gains.std(ddof=1) / np.sqrt(len(gains))
        gain = f"{gains.mean():+.1f} ± {margin:.1f}" if gains.any() else ""
        print(f"| {name} | {chosen} | {dev:.1f} | {100 * hits.mean():.1f} | {gain} |")
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
