"""An audit of several encoders, from runs that are made by hand."""

import numpy as np

from tests.auditing.test_comparison import CONVERGED, task_called
from untrained.auditing.result import Audit
from untrained.auditing.runs import ENCODER, Evidence, Model, Run
from untrained.auditing.sections import tabulate

BASELINES = Model("NGrams", "NGrams", matched=False, lexical=True), Model("BOE mean", "BOE")
COST = {"width": 8, "bytes": 1000, "seconds_per_text": 0.01}


def run_of(task, model, accuracy, generator):
    targets = task.tested_targets
    right = generator.permutation(len(targets)) < accuracy * len(targets) / 100
    score = 100 * right.mean()
    return Run(model, task.name, False, 0, score, score, np.where(right, targets, 1 - targets))


def audit_of(scores, rows=400, **more):
    """`scores` are by encoder and task. Every baseline gets 70."""
    generator, names = np.random.default_rng(0), [*next(iter(scores.values()))]
    tasks = [task_called(name, rows) for name in names]
    shared = [run_of(task, model, 70, generator) for task in tasks for model in BASELINES]
    evidences = []
    for title, own in scores.items():
        runs = [run_of(task, Model(ENCODER), own[task.name], generator) for task in tasks]
        costs = {(Model(ENCODER), name): COST for name in names}
        evidences.append(Evidence(title, [0], runs + shared, costs))
    encoder = {"settings": None, "widths": dict.fromkeys(names, 8), "runs": []}
    about = {
        "encoders": dict.fromkeys(scores, encoder),
        "data": dict.fromkeys(names, "0"),
        "seeds": [0],
        "synthetic": False,
        "baseline_vectors": ["glove"],
        "protocol": CONVERGED.identity,
        "provenance": {"untrained": "0.1.0", "torch": "2.0"},
        "versions": {"transformers": ["4.1", "4.2"]},
        **dict.fromkeys(["base", "within", "left_out"]),
    }
    return Audit(about=about | more, **tabulate(evidences, tasks, CONVERGED))
