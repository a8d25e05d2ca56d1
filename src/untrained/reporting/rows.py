"""What the definitions of several tables share."""

from collections.abc import Sequence
from typing import Any

from untrained.reporting.published import published
from untrained.reporting.study import Study
from untrained.reporting.tables import Row
from untrained.results.tuning import DOWNSTREAM, PAPER_WIDTH

SCORES = "Test accuracy, or 100 times Pearson's r on SICK-R and STSB; mean ± std over seeds."


def trained_row(
    study: Study,
    table: int,
    label: str,
    tasks: Sequence[str] = DOWNSTREAM,
    group: str = "",
    **model: Any,
) -> Row:
    figures = published(table, label, group)
    return Row(
        label, study.trained(figures=figures, tasks=tasks, **model), figures, "trained", group
    )


def at_width(study: Study) -> str:
    rule = f" (not the paper's {PAPER_WIDTH:,}: {study.width_rule})" * (study.width != PAPER_WIDTH)
    return f"at {study.width:,} features{rule}"


def sweep_overrides(
    study: Study,
    dims: Sequence[int] = (),
    default_dims: Sequence[int] = (PAPER_WIDTH,),
    with_vectors: bool = True,
) -> list[str]:
    dims = list(dims or [study.width])
    sized = [f"dim={','.join(map(str, dims))}"] * (dims != list(default_dims))
    return sized + study.condition.overrides(with_vectors)
