"""Tables 1 to 3 and Figure 1. To add a table, write its function and put it in `TABLES`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from untrained.paper import appendix
from untrained.paper.grids import (
    CLASSIFICATION,
    GRIDS,
    NAMES,
    RANDOM_ENCODERS,
    WIDE,
    WIDTH,
    WORD_WIDTH,
)
from untrained.paper.layout import SCORES, at_width, average_of, difference, laid_out
from untrained.paper.published import published
from untrained.paper.study import Study
from untrained.paper.whole_model import whole_model_rows
from untrained.results.entries import Entries, Row, Table
from untrained.tasks.catalogue import ENGLISH_PROBING, SUITES

_INFERSENT_3: dict[str, Any] = {"encoder": "infersent", "vectors": "glove", "version": 3}
_SKIPTHOUGHT: dict[str, Any] = {"encoder": "precomputed", "vectors": "none", "model": "ST-LN"}
_BUILT = (
    f"UD: the tasks are {ENGLISH_PROBING}, built from English treebanks. They are not SentEval's, "
    "and much smaller, so no score can be compared with the paper's."
)
_ESN_REUSES = "The ESN keeps Table 1's winner, unless more settings were run at this width."


def table1(study: Study) -> Table:
    rows = []
    for encoder, name in NAMES.items():
        row = Row(name, _tuned(study, encoder, study.width), published(1, name))
        rows.append(_sized(row, _dim(study, encoder)))
    infersent = [
        _sized(study.trained((1, label, ""), **model), 4096)
        for label, model in {
            # Version 1 is the one model of this table that pools over padding, as it was published.
            "InferSent-1 = paper, G": {**_INFERSENT_3, "version": 1, "pool_padding": "sorted"},
            "InferSent-2 = fixed pad, F": {**_INFERSENT_3, "version": 2, "vectors": "fasttext"},
            "InferSent-3 = fixed pad, G": _INFERSENT_3,
        }.items()
    ]
    skipthought = _sized(study.trained((1, "ST-LN", ""), **_SKIPTHOUGHT), 4800)
    gains = [
        difference("Δ InferSent-3, BestRand", infersent[-1:], rows[1:]),
        difference("Δ ST-LN, BestRand", [skipthought], rows[1:]),
    ]
    whole, notes = whole_model_rows(study, rows[1:])
    rows += [*infersent, gains[0], skipthought, gains[1]]
    rows += [_sized(row, study.width) if row.role == "reference" else row for row in whole]
    caption = (
        f"Random encoders {at_width(study)}, each with its best setting on dev for each task. "
        f"{SCORES}"
    )
    if study.quotes or any(row.has_results for row in [*infersent, skipthought]):
        caption += " G is GloVe, F is fastText, and BestRand the highest of the random encoders."
    gains += [row for row in whole if row.role == "derived"]
    caption += "".join([*(f" {note}" for note in notes), *map(average_of, gains)])
    return laid_out(study, "Table 1", caption, rows)


def table2(study: Study) -> Table:
    rows = [
        Row(name, _tuned(study, encoder, study.wide, WIDE), published(2, name))
        for encoder, name in NAMES.items()
    ]
    for name, model in (("InferSent-3", _INFERSENT_3), ("ST-LN", _SKIPTHOUGHT)):
        row = study.trained((2, f"{name} 4096x6", ""), projected_to=study.wide, **model)
        width = study.wide if row.has_results and study.wide != WIDE else "4096×6"
        rows.append(replace(row, label=f"{name} {width}"))
    rule = f" (the paper's {WIDE:,} were not run; this is the widest above Table 1's)"
    caption = (
        f"Random encoders at {study.wide:,} features{'' if study.wide == WIDE else rule}. BOE "
        f"keeps its width; trained encoders are projected at random. {_ESN_REUSES} {SCORES}"
    )
    return laid_out(study, "Table 2", caption, rows, [study.wide])


def table3(study: Study) -> Table:
    """On SentEval's files, or else on `probing-ud`, of which the paper has no figures."""
    run = set(study.scope.results["task"])
    is_built = run.isdisjoint(SUITES["probing"]) and not run.isdisjoint(SUITES[ENGLISH_PROBING])
    tasks, rows = SUITES[ENGLISH_PROBING if is_built else "probing"], []
    for encoder, name in NAMES.items():
        paper_dim = study.width_of(encoder, WIDTH) or WORD_WIDTH
        figures = published(3, f"{name} ({paper_dim}d, class.)")
        entries = study.best_overall(encoder, CLASSIFICATION, tasks)
        rows.append(Row(f"{name} ({_dim(study, encoder)}d, class.)", entries, figures))
    whole, notes = whole_model_rows(study, rows[1:])
    infersent = study.trained((3, "Infersent-3", ""), tasks=tasks, **_INFERSENT_3)
    rows += [replace(infersent, label="InferSent-3")]
    rows += [study.trained((3, "ST-LN", ""), tasks=tasks, **_SKIPTHOUGHT)]
    caption = (
        f"Probing tasks {at_width(study)}. Each encoder has the setting with the best mean dev "
        "score over Table 1's eight classification tasks. Test accuracy; mean ± std over seeds."
    )
    caption = " ".join([caption, *notes])
    if not is_built:
        return laid_out(study, "Table 3", caption, rows + whole)
    rows = [row for row in rows if row.role == "rival" or row.has_results] + whole
    table = laid_out(study, "Table 3", f"{caption} {_BUILT}", [*map(_unpublished, rows)])
    commands = [f"{one} tasks={ENGLISH_PROBING}" for one in table.commands]
    guesses = {_heading(task): guess for task, guess in table.guesses.items()}
    return replace(table, commands=commands, guesses=guesses)


def _heading(task: str) -> str:
    return task.replace(f"{ENGLISH_PROBING}/", "UD ")


def _unpublished(row: Row) -> Row:
    """Its entries on `probing-ud` alone, under short headings."""
    entries = {_heading(task): row.entries[task] for task in SUITES[ENGLISH_PROBING]}
    return replace(row, entries=entries, published={})


def figure1(study: Study) -> Table:
    rows = [
        Row(str(dim), _tuned(study, encoder, dim), group=NAMES[encoder])
        for encoder in RANDOM_ENCODERS
        for dim in study.widths
    ]
    caption = f"Test score against width, with the best setting on dev for each task. {_ESN_REUSES}"
    table = laid_out(study, "Figure 1", caption, rows, study.widths)
    return replace(table, heading="", has_best=False)


def _tuned(study: Study, encoder: str, dim: int, paper_dim: int = WIDTH) -> Entries:
    width = study.width_of(encoder, dim)
    reuses = encoder == "esn" and dim != study.width
    return study.best_per_task(
        study.runs(encoder, width),
        GRIDS[encoder],
        paper_sized=width in (None, paper_dim),
        searched_in=study.runs(encoder, study.width) if reuses else None,
    )


def _sized(row: Row, planned: int) -> Row:
    measured = (entry.dim for entry in row.entries.values() if entry.dim)
    return replace(row, details={"Dim": str(next(measured, planned))})


def _dim(study: Study, encoder: str) -> int:
    return study.width_of(encoder, study.width) or study.word_width


TABLES: list[Callable[[Study], Table]] = [table1, figure1, table2, table3, *appendix.TABLES]
