"""Several encoders in order, each with the ranks that it may truly have."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from untrained.auditing.pairs import NO_VERDICT, Record
from untrained.auditing.sections import pairs
from untrained.auditing.sections.section import Section
from untrained.auditing.sheets import average_label, labelled, shared_metric
from untrained.auditing.tables import Tables
from untrained.auditing.wording import listed, points, short_names, signed
from untrained.reporting.sheets import Sheet, Text

BOLD = "Bold"  # starts the note that says what bold means
_MOST_ACROSS = 3  # tasks; more of them run down the table
_SCORES = (
    "out of 100, each with the gain over that model's best untrained baseline: in parentheses "
    "where no difference is shown."
)
_NOTES = (
    f"{BOLD}: no other model is shown to be better.",
    "Rank: the place on average, and the places that the paired tests leave open, with 95% "
    "confidence for all models together.",
)
_OVER_TASKS = "Rank over tasks: those left open with other tasks like these."


def _overall(compared: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pairs` for the average, or for the only task."""
    is_average = compared["task"].isna()
    return compared[is_average] if is_average.any() else compared


def _wins(compared: pd.DataFrame, ending: str = "") -> list[tuple[str, str]]:
    """The winner and the loser of each comparison whose interval leaves out 0."""
    ahead, behind = compared[compared[f"low{ending}"] > 0], compared[compared[f"high{ending}"] < 0]
    return [
        *zip(ahead["encoder"], ahead["other"], strict=True),
        *zip(behind["other"], behind["encoder"], strict=True),
    ]


def ranked(compared: pd.DataFrame) -> Iterator[Record]:
    """From the table `pairs`. An encoder that loses L tests and wins W has a rank from 1 + L to
    n - W. If no test errs, every true rank is in its interval.
    """
    if compared.empty:
        return
    overall = _overall(compared)
    sides = (
        overall.set_index(k)[v] for k, v in {"encoder": "score", "other": "other_score"}.items()
    )
    scores = pd.concat(sides).groupby(level=0, sort=False).mean().round(9)
    wins = {ending: _wins(overall, ending) for ending in ("", "_over_tasks")}
    for title, score in scores.sort_values(ascending=False, kind="stable").items():
        rank = 1 + int((scores > score).sum())
        row = {"encoder": title, "score": score, "rank": rank}
        for ending, own in wins.items():
            won, lost = (Counter(pair[side] for pair in own)[str(title)] for side in (0, 1))
            ends = min(rank, 1 + lost), max(rank, len(scores) - won)
            is_known = not ending or overall[f"low{ending}"].notna().any()
            names = f"best_rank{ending}", f"worst_rank{ending}"
            row |= zip(names, ends if is_known else (math.nan, math.nan), strict=True)
        yield row


def _left_out(audit: Tables) -> list[str]:
    """The tasks that are in no average, since some two encoders have no verdict on them."""
    doubted = audit.pairs.loc[audit.pairs["verdict"] == NO_VERDICT, "task"].dropna().unique()
    return [*doubted] if len(doubted) < len(audit.about["data"]) else []


def _sentences(audit: Tables) -> Iterator[str]:
    if audit.ranking.empty:
        return
    table = audit.ranking.set_index("encoder").rename(index=short_names(audit.titles))
    overall = _overall(audit.pairs)
    if (overall["verdict"] == NO_VERDICT).all():
        yield f"There is no verdict on which model leads: {overall['reason'].iloc[0]}."
        return
    tasks = [task for task in audit.about["data"] if task not in _left_out(audit)]
    where = f"On average over {len(tasks)} tasks" if len(tasks) > 1 else f"On {tasks[0]}"
    leaders, wider = ([*table.index[table[f"best_rank{e}"] == 1]] for e in ("", "_over_tasks"))
    if len(leaders) == 1:
        first, second = map(points, table["score"][:2])
        sentence = f"{where}, {leaders[0]} leads, with {first} against {second} for the next."
    elif len(leaders) == len(table):
        sentence = f"{where}, no model is shown to be better than another."
    else:
        sentence = f"{where}, {listed(leaders)} lead: no model is shown to be better than they are."
    if len(wider) > len(leaders):
        who = "any of them" if len(wider) == len(table) else listed(wider, "or")
        sentence += f" With other tasks like these, {who} may lead."
    elif wider and len(leaders) < len(table):
        sentence += " With other tasks like these, none of the others would lead."
    yield sentence


def _ranks(best: float, worst: float) -> str:
    return f"{best:.0f}" if best == worst else f"{best:.0f}–{worst:.0f}"


def _entry(score: float, row: Any, is_beaten: bool) -> Text:
    is_shown = row.verdict in ("better", "worse")
    gain = signed(row.gain) if is_shown else f"({signed(row.gain)})"
    return Text(points(score), f" {gain}", bold=not is_beaten)


def _blocks(audit: Tables) -> Iterator[list[list[Text]]]:
    """A line for the ranks, the average and each task, with the encoders in order."""
    order, gains = [*audit.ranking.itertuples()], audit.main(audit.gains)
    ranks = [Text("Rank")]
    for row in order:
        is_sure = row.best_rank == row.worst_rank
        ranks += [
            Text(str(row.rank), "" if is_sure else f" ({_ranks(row.best_rank, row.worst_rank)})")
        ]
    summary = [ranks]
    if audit.ranking["best_rank_over_tasks"].notna().any():
        wider = (_ranks(row.best_rank_over_tasks, row.worst_rank_over_tasks) for row in order)
        summary.append([*map(Text, ["Rank over tasks", *wider])])
    if gains["task"].nunique() > 1:
        averages = {row.encoder: row for row in audit.main(audit.average).itertuples()}
        entries = (_entry(row.score, averages[row.encoder], row.best_rank > 1) for row in order)
        summary.append([Text(average_label(audit)), *entries])
    yield summary
    lines = []
    for task, own in gains.groupby("task", sort=False):
        beaten = {loser for _, loser in _wins(audit.pairs[audit.pairs["task"] == task])}
        rows = own.set_index("encoder").loc[audit.ranking["encoder"]].itertuples()
        lines += [[Text(str(task)), *(_entry(r.score, r, r.Index in beaten) for r in rows)]]
    yield lines


def _turned(sheet: Sheet) -> Sheet:
    lines: Sequence[Any] = [map(Text, sheet.header), *(one for own in sheet.blocks for one in own)]
    header, *rest = zip(*lines, strict=True)
    return replace(sheet, header=[text.value for text in header], blocks=[rest])


def _sheets(audit: Tables) -> Iterator[Sheet]:
    if audit.ranking.empty:
        return
    short, metric = short_names(audit.titles), shared_metric(audit)
    notes = [f"Test scores{f' ({metric})' if metric else ''} {_SCORES}", *_NOTES]
    if audit.ranking["best_rank_over_tasks"].notna().any():
        notes.append(_OVER_TASKS)
    if left_out := _left_out(audit):
        notes.append(f"The ranking leaves out {listed(left_out)}, for want of a verdict.")
    header = ["", *(short[title] for title in audit.ranking["encoder"])]
    caption = f"The models in order (protocol: {audit.about['protocol']['name']})."
    sheet = labelled(
        audit, Sheet("ranking", "Ranking", caption, header, 1, [*_blocks(audit)], notes)
    )
    yield sheet if len(audit.about["data"]) > _MOST_ACROSS else _turned(sheet)


SECTION = Section(
    tables={"ranking": lambda measured: ranked(pd.DataFrame([*pairs.rows(measured)]))},
    sentences=_sentences,
    sheets=_sheets,
    reach="terminal",
)
