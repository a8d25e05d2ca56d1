"""Tables 1 to 3 and Figure 1. To add a table, write its function and put it in `TABLES`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from untrained.reporting import appendix
from untrained.reporting.published import published
from untrained.reporting.rows import SCORES, at_width, sweep_overrides, trained_row
from untrained.reporting.study import PAPER_WIDTHS, PAPER_WORD_WIDTH, Study
from untrained.reporting.tables import AVERAGE, Entries, Row, Table, difference, with_average
from untrained.results.tuning import (
    CLASSIFICATION,
    DOWNSTREAM,
    GRIDS,
    NAMES,
    PAPER_WIDE,
    PAPER_WIDTH,
    RANDOM_ENCODERS,
)
from untrained.tasks.catalogue import SUITES

_INFERSENT_3: dict[str, Any] = {"encoder": "infersent", "vectors": "glove", "version": 3}
_SKIPTHOUGHT: dict[str, Any] = {"encoder": "precomputed", "vectors": "none", "model": "ST-LN"}
_ESN_REUSES = "The ESN keeps Table 1's winner, unless more settings were run at this width."


def table1(study: Study) -> Table:
    rows = [
        Row(name, _tuned(study, encoder, study.width), published(1, name), dim=_dim(study, encoder))
        for encoder, name in NAMES.items()
    ]
    infersent = [
        _sized(trained_row(study, 1, label, **model), 4096)
        for label, model in {
            # Version 1 is the one model of this table that pools over padding, as it was published.
            "InferSent-1 = paper, G": {**_INFERSENT_3, "version": 1, "pool_padding": "sorted"},
            "InferSent-2 = fixed pad, F": {**_INFERSENT_3, "version": 2, "vectors": "fasttext"},
            "InferSent-3 = fixed pad, G": _INFERSENT_3,
        }.items()
    ]
    skipthought = _sized(trained_row(study, 1, "ST-LN", **_SKIPTHOUGHT), 4800)
    gains = [
        difference("Δ InferSent-3, BestRand", infersent[-1:], rows[1:]),
        difference("Δ ST-LN, BestRand", [skipthought], rows[1:]),
    ]
    rows += [*infersent, gains[0], skipthought, gains[1]]
    caption = (
        f"Random encoders {at_width(study)}, each with its best setting on dev for each task. "
        f"{SCORES} G is GloVe, F is fastText, and BestRand the highest of the random encoders."
    )
    for gain in gains:
        if (average := with_average(gain.entries)[AVERAGE].mean) is not None:
            caption += f" The average of {gain.label} is {average:.1f}."
    return Table("table1", caption, DOWNSTREAM, rows, sweep_overrides(study), study.departures)


def table2(study: Study) -> Table:
    rows = [
        Row(name, _tuned(study, encoder, study.wide, PAPER_WIDE), published(2, name))
        for encoder, name in NAMES.items()
    ]
    for name, model in (("InferSent-3", _INFERSENT_3), ("ST-LN", _SKIPTHOUGHT)):
        row = trained_row(study, 2, f"{name} 4096x6", projected_to=study.wide, **model)
        width = study.wide if row.has_results and study.wide != PAPER_WIDE else "4096×6"
        rows.append(replace(row, label=f"{name} {width}"))
    rule = f" (the paper's {PAPER_WIDE:,} were not run; this is the widest above Table 1's)"
    caption = (
        f"Random encoders at {study.wide:,} features{rule * (study.wide != PAPER_WIDE)}. BOE keeps "
        f"its width; trained encoders are projected at random. {_ESN_REUSES} {SCORES}"
    )
    overrides = sweep_overrides(study, [study.wide], [PAPER_WIDE])
    return Table(
        "table2", caption, DOWNSTREAM, rows, overrides, study.departures, needs_winners=True
    )


def table3(study: Study) -> Table:
    tasks, rows = SUITES["probing"], []
    for encoder, name in NAMES.items():
        paper_dim = study.width_of(encoder, PAPER_WIDTH) or PAPER_WORD_WIDTH
        figures = published(3, f"{name} ({paper_dim}d, class.)")
        entries = study.best_overall(encoder, CLASSIFICATION, tasks)
        rows.append(Row(f"{name} ({_dim(study, encoder)}d, class.)", entries, figures))
    infersent = trained_row(study, 3, "Infersent-3", tasks, **_INFERSENT_3)
    rows += [replace(infersent, label="InferSent-3")]
    rows += [trained_row(study, 3, "ST-LN", tasks, **_SKIPTHOUGHT)]
    caption = (
        f"Probing tasks {at_width(study)}. Each encoder has the setting with the best mean dev "
        "score over Table 1's eight classification tasks. Test accuracy; mean ± std over seeds."
    )
    overrides = sweep_overrides(study)
    return Table("table3", caption, tasks, rows, overrides, study.departures, needs_winners=True)


def figure1(study: Study) -> Table:
    rows = [
        Row(str(dim), _tuned(study, encoder, dim), group=NAMES[encoder], dim=dim)
        for encoder in RANDOM_ENCODERS
        for dim in study.widths
    ]
    caption = f"Test score against width, with the best setting on dev for each task. {_ESN_REUSES}"
    overrides = sweep_overrides(study, study.widths, PAPER_WIDTHS)
    return Table(
        "figure1",
        caption,
        DOWNSTREAM,
        rows,
        overrides,
        study.departures,
        needs_winners=True,
        has_best=False,
    )


def _tuned(study: Study, encoder: str, dim: int, paper_dim: int = PAPER_WIDTH) -> Entries:
    width = study.width_of(encoder, dim)
    reuses = encoder == "esn" and dim != study.width
    return study.best_per_task(
        study.runs(encoder, width),
        GRIDS[encoder],
        paper_sized=width in (None, paper_dim),
        searched_in=study.runs(encoder, study.width) if reuses else None,
    )


def _sized(row: Row, published_dim: int) -> Row:
    measured = (entry.dim for entry in row.entries.values() if entry.dim)
    return replace(row, dim=next(measured, published_dim))


def _dim(study: Study, encoder: str) -> int:
    return study.width_of(encoder, study.width) or study.word_width


TABLES: list[Callable[[Study], Table]] = [
    table1,
    table2,
    table3,
    appendix.table4,
    appendix.table5,
    appendix.table6,
    appendix.table7,
    appendix.table8,
]
