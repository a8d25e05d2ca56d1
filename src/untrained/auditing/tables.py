"""An audit's tables: a pure function of what was measured."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd

from untrained.auditing.comparison import between_encoders, compare, mark_changes
from untrained.auditing.costs import cost_rows
from untrained.auditing.curves import curve_rows, layer_rows
from untrained.auditing.findings import Finding, low_coverage
from untrained.auditing.pairs import Row
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import ENCODER, Evidence
from untrained.evaluation.kinds.classes import CLASS_F1
from untrained.probes.protocol import Protocol
from untrained.results.caveats import FAILED_FIT
from untrained.tasks.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Every table has a column `encoder`. One that was not asked for is empty.

    The first four have their rows twice: with `standardised` false, and true.
    """

    encoder: str  # all their names, if there are several
    gains: pd.DataFrame  # a row for each task
    average: pd.DataFrame  # over the tasks
    scores: pd.DataFrame  # a row for each task, model and seed
    findings: list[Finding]
    about: dict[str, Any]
    kinds: pd.DataFrame  # the average over each kind of task
    pairs: pd.DataFrame  # each two encoders, on each task and on average
    classes: pd.DataFrame  # the F1 of each class of a user's table
    costs: pd.DataFrame  # speed and size
    curve: pd.DataFrame  # by the number of training rows
    layers: pd.DataFrame

    @property
    def titles(self) -> list[str]:
        return list(self.average["encoder"].unique())

    def main(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table's rows under the protocol as it was given."""
        return table[table["standardised"] == self.about["protocol"]["standardise"]]


def tabulate(
    evidences: Sequence[Evidence], tasks: Sequence[Task], protocol: Protocol
) -> dict[str, Any]:
    """The fields of `Tables`, besides `about`."""
    parts = (chain(one.runs, *one.curves.values(), *one.layers.values()) for one in evidences)
    runs = list(chain.from_iterable(parts))
    on, view = [Resampler(task, protocol, runs) for task in tasks], protocol.standardise
    compared = [compare(evidence, on) for evidence in evidences]

    def table(rows: Iterable[Iterable[Row]]) -> pd.DataFrame:
        return pd.DataFrame(list(chain.from_iterable(rows)))

    tables = {
        name: mark_changes(table(one[name] for one in compared), keys)
        for name, keys in {"gains": ["task"], "average": [], "kinds": ["kind"]}.items()
    }
    several = len(evidences) > 1
    return tables | {
        "encoder": ", ".join(evidence.title for evidence in evidences),
        "scores": table(map(_score_rows, evidences)),
        "pairs": table([between_encoders(evidences, on, view)]),
        "classes": table(_class_rows(evidence, tables["gains"], view) for evidence in evidences),
        "costs": table(cost_rows(evidence, on, view) for evidence in evidences),
        "curve": table(curve_rows(evidence, on, view) for evidence in evidences),
        "layers": table(layer_rows(evidence, on) for evidence in evidences),
        "findings": [
            replace(found, message=f"{one.title}: {found}") if several else found
            for one in evidences
            for found in chain(one.findings, _coverage_findings(one))
        ],
    }


def _score_rows(evidence: Evidence) -> Iterator[Row]:
    for run in sorted(evidence.runs, key=lambda run: run.model.title != ENCODER):
        yield {
            **{"encoder": evidence.title, "standardised": run.standardised, "task": run.task},
            **{"model": run.model.title, "seed": run.seed, "dev": run.dev},
            "test": math.nan if FAILED_FIT in run.caveat else run.test,
            "caveat": run.caveat,
            "cell_id": run.cell_id,
        }


def _class_rows(evidence: Evidence, gains: pd.DataFrame, standardised: bool) -> Iterator[Row]:
    """For the encoder and its best baseline, averaged over seeds."""
    own = gains[(gains["encoder"] == evidence.title) & (gains["standardised"] == standardised)]
    for task, baseline in zip(own["task"], own["baseline"], strict=True):
        found = [
            (metric["name"].removeprefix(CLASS_F1), run.model.title, metric["test"])
            for run in evidence.runs
            if run.result and (run.task, run.standardised) == (task, standardised)
            for metric in run.result.metrics
            if metric["name"].startswith(CLASS_F1)
        ]
        means = (
            pd.DataFrame(found, columns=["class", "model", "f1"])
            .groupby(["class", "model"])
            .mean()["f1"]
        )
        for label in means.index.unique("class"):
            scores = {
                "f1": means.get((label, ENCODER)),
                "baseline_f1": means.get((label, baseline)),
            }
            yield {"encoder": evidence.title, "task": task, "class": label, **scores}


def _coverage_findings(evidence: Evidence) -> Iterator[Finding]:
    coverages = {
        (run.task, "encoder" if run.model.title == ENCODER else "baselines"): run.result.coverage
        for run in evidence.runs
        if run.result and run.result.coverage is not None
    }
    for (task, side), coverage in coverages.items():
        yield from low_coverage(coverage, f"{task}, for the {side}")
