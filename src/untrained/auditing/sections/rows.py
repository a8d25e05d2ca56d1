"""Each test row with its text and the answers. No other section has a user's text."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean, mode
from typing import TYPE_CHECKING, Any

import pandas as pd

from untrained.auditing.measured import Measured
from untrained.auditing.outcomes import TIE, rivals, row_scores
from untrained.auditing.pairs import Record
from untrained.auditing.runs import Run
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import Columns, by_encoder, sheet_of
from untrained.auditing.tables import Tables
from untrained.auditing.traits import LENGTH, OVERLAP, traits_of
from untrained.auditing.wording import RIVALS
from untrained.reporting.sheets import MISSING, Sheet, number
from untrained.results.table import as_csv
from untrained.text import as_text

if TYPE_CHECKING:
    from untrained.evaluation.kinds.base import Kind

TABLE, FILE = "rows", "rows.csv"
_COLUMNS = (
    *("encoder", "task", "row", "text", "second_text", "expected", "answer", "score"),
    *("baseline", "baseline_answer", "baseline_score", "base_answer", "base_score"),
    *(LENGTH, OVERLAP),
)
_CAPTION = (
    f"The rows on which the two scores differ most; {FILE} has all rows. In a search, the answer "
    "is what was found first."
)
_EXAMPLES = 4  # of wins on a task, and of losses
_LONGEST_ANSWER, _LONGEST_SHOWN = 1000, 160  # characters; an answer may be a whole document


def _rows(measured: Measured) -> Iterator[Record]:
    shared = cache(_columns_of_task)
    for case in measured.every_case() if measured.shows_text else ():
        kind = case.resampler.kind
        columns = shared(kind) | _columns_of_model(kind, case.own, "")
        for name, (runs, _) in rivals(case).items():
            columns |= _columns_of_model(kind, runs, f"{name}_")
        same: Record = {"encoder": case.evidence.title, "task": case.task}
        same = dict.fromkeys(_COLUMNS) | same | {"baseline": case.best.model.title}
        for values in zip(*columns.values(), strict=True):
            yield same | dict(zip(columns, values, strict=True))


def _columns_of_task(kind: "Kind") -> dict[str, Sequence[Any]]:
    sides = zip(*kind.task.tested_texts, strict=True)
    texts = ([_one_line(as_text(one)) for one in side] for side in sides)
    return {
        "row": kind.task.tested_ids,
        **dict(zip(("text", "second_text"), texts, strict=False)),
        "expected": [_agreed([one]) for one in kind.right_answers()],
        **{name: values.round(3).tolist() for name, values in traits_of(kind).items()},
    }


def _columns_of_model(kind: "Kind", runs: Sequence[Run], prefix: str) -> dict[str, Sequence[Any]]:
    columns: dict[str, Sequence[Any]] = {}
    if (scores := row_scores(kind, runs)) is not None:
        columns[f"{prefix}score"] = scores.mean(0).round(4).tolist()
    each = [kind.answers(run.predictions, run.result.details if run.result else {}) for run in runs]
    if None not in each:  # or the answer would be that of some runs, beside the score of all
        columns[f"{prefix}answer"] = [*map(_agreed, zip(*each, strict=True))]
    return columns


def _agreed(answers: Sequence[Any]) -> str | float | None:
    """Of several runs: the commonest text, or the mean number."""
    if isinstance(answers[0], str):
        return _cut(_one_line(mode(answers)), _LONGEST_ANSWER)
    return None if answers[0] is None else float(f"{fmean(answers):.7g}")


def _one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())  # JSON has lone surrogates


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def file_of(audit: Tables) -> dict[str, bytes]:
    """With the mark by which Excel knows UTF-8."""
    return {} if audit.rows.empty else {FILE: as_csv(audit.rows).encode("utf-8-sig")}


def _clearest(table: pd.DataFrame) -> pd.DataFrame:
    """Among equal rows a seeded draw decides, since many tables are sorted by class."""
    table = table.sample(frac=1, random_state=0).sort_values("lead", kind="stable")
    wins, losses = table[table["lead"] > TIE][::-1], table[table["lead"] < -TIE]
    return pd.concat([wins[:_EXAMPLES], losses[:_EXAMPLES]])


def _entry(value: Any) -> str:
    if isinstance(value, str):
        return _cut(value, _LONGEST_SHOWN) or "(nothing)"
    return MISSING if pd.isna(value) else f"{value:.3g}".replace("-", "−")


def _sheets(audit: Tables) -> Iterator[Sheet]:
    """One for each task, since their texts and answers need different widths."""
    for task, table in () if audit.rows.empty else audit.rows.groupby("task", sort=False):
        for name, rival in RIVALS.items():
            theirs, scores = table[f"{name}_answer"], table[f"{name}_score"].astype(float)
            own = table.assign(
                theirs=theirs, other=scores, lead=table["score"].astype(float) - scores
            )
            if blocks := [block for block in map(_clearest, by_encoder(own)) if len(block)]:
                title = f"Clearest wins and losses on {task}, against {rival}"
                columns = _shown_columns(rival)
                yield sheet_of(audit, "rows", title, _CAPTION, blocks, columns, len(columns))


def _shown_columns(rival: str) -> Columns:
    return {
        "Row": lambda row: str(row.row),
        "Result": lambda row: "win" if row.lead > 0 else "loss",
        "Text": lambda row: " ‖ ".join(
            _entry(text) for text in (row.text, row.second_text) if isinstance(text, str)
        ),
        "Expected": lambda row: _entry(row.expected),
        "The encoder's answer": lambda row: _entry(row.answer),
        f"{rival.capitalize()}'s": lambda row: _entry(row.theirs),
        "Scores": lambda row: f"{number(row.score, 0)}:{number(row.other, 0)}",
    }


SECTION = Section(tables={TABLE: _rows}, sheets=_sheets, reach="page")
