"""The sections of an audit's output, in order. A new one is a module here and a line below."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from untrained.auditing.measured import Measured
from untrained.auditing.runs import Evidence
from untrained.auditing.sections import (
    about,
    base_model,
    benchmark,
    checks,
    classes,
    costs,
    curves,
    gains,
    kinds,
    ladder,
    layers,
    matched,
    pairs,
    probing,
    ranking,
    rows,
    scores,
    slices,
    variants,
)
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task

SECTIONS = (
    ranking.SECTION,
    base_model.SECTION,
    gains.SECTION,
    benchmark.SECTION,
    kinds.SECTION,
    ladder.SECTION,
    matched.SECTION,
    pairs.SECTION,
    pairs.MANY_AVERAGES,
    probing.SECTION,
    costs.SECTION,
    variants.SIDE_BY_SIDE,
    variants.SECTION,
    variants.BY_TASK,
    slices.SECTION,
    rows.SECTION,
    curves.SECTION,
    layers.SECTION,
    classes.SECTION,
    gains.STANDARDISED,
    checks.SECTION,
    pairs.ON_EACH_TASK,
    scores.SECTION,
    about.SECTION,
)


def tabulate(
    evidences: Sequence[Evidence],
    tasks: Sequence[Task],
    protocol: Protocol,
    shows_text: bool = False,
) -> dict[str, Any]:
    """The fields of `Tables`, besides `about`: a pure function of what was measured."""
    measured = Measured(evidences, tasks, protocol, shows_text)
    return {
        "encoder": ", ".join(evidence.title for evidence in evidences),
        "findings": checks.findings_of(evidences),
        "tables": {
            name: pd.DataFrame([*records(measured)])
            for section in SECTIONS
            for name, records in section.tables.items()
        },
    }
