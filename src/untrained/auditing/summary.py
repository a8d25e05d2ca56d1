"""An audit's conclusions, in sentences."""

import math
from typing import Any

from untrained.auditing.pairs import NO_DIFFERENCE, NO_VERDICT
from untrained.auditing.runs import ENCODER, NEW_TABLE
from untrained.auditing.tables import Tables
from untrained.reporting.sheets import MISSING, number
from untrained.results.summary import SYNTHETIC

_VERDICTS = {
    "better": "is better than",
    "worse": "is worse than",
    NO_DIFFERENCE: "cannot be told from",
}


def shown(model: str) -> str:
    return {NEW_TABLE: "random weights, new table"}.get(model, model)


def points(value: float) -> str:
    return MISSING if math.isnan(value) else number(value)


def signed(value: float) -> str:
    return f"+{number(value)}" if round(value, 1) > 0 else points(value)


def span(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{signed(low)} to {signed(high)}"


def percent(value: float) -> str:
    if math.isnan(value):
        return ""
    return "<1%" if 0 < value < 0.005 else f"{value:.0%}"


def share(row: Any) -> str:
    if math.isnan(row.free):
        return MISSING
    if row.free_low == row.free_high:
        return f"{row.free:.0%}"
    return f"{row.free:.0%} ({100 * row.free_low:.0f} to {100 * row.free_high:.0f})"


def headline(audit: Tables) -> list[str]:
    lines = [SYNTHETIC] if audit.about["synthetic"] else []
    for title in audit.titles:
        lines.append(" ".join([*_verdict(audit, title), *_cut(audit, title)]))
        if audit.about["within"] is not None:
            lines.append(_cheapest(audit, title, audit.about["within"]))
    if any(finding.is_leak for finding in audit.findings):
        lines.append("A leak check failed, so these scores may not hold in use.")
    if audit.about["left_out"]:
        lines.append(f"This quick audit leaves out {audit.about['left_out']}.")
    return lines


def _verdict(audit: Tables, title: str) -> list[str]:
    gains, average = (table[table["encoder"] == title] for table in (audit.gains, audit.average))
    (row,), tasks = audit.main(average).itertuples(), audit.main(gains)
    counted = tasks["task"] if row.tasks == len(tasks) else tasks.loc[tasks["low"].notna(), "task"]
    where = f"On average over {row.tasks} tasks" if row.tasks > 1 else f"On {counted.iloc[0]}"
    scores = f"{number(row.score)} against {number(row.baseline_score)}"
    if row.verdict == NO_VERDICT:
        return [
            f"{where}, {title} scores {scores} for the best untrained baseline.",
            f"There is no verdict: {row.reason}.",
        ]
    sentences = [
        f"{where}, {title} {_VERDICTS[row.verdict]} the best untrained baseline: {scores}, "
        f"a gain of {signed(row.gain)} ({span(row.low, row.high)})."
    ]
    if row.free < 1 and row.free_high - row.free_low < 1:
        sentences.append(
            f"The baseline gets {share(row)} of the way from guessing to the encoder's score: "
            "that much is free."
        )
    if abs(row.matched_gain - row.gain) >= 0.05:
        sentences.append(
            f"Over the baselines that have its word vectors or architecture, it gains "
            f"{signed(row.matched_gain)} ({span(row.matched_low, row.matched_high)})."
        )
    changed = [*tasks.loc[tasks["verdict_changes"], "task"]]
    if len(tasks) > 1 and row.verdict_changes:
        changed.append("the average")
    if changed:
        sentences.append(f"Standardising each feature changes the verdict on {', '.join(changed)}.")
    return sentences


def _cut(audit: Tables, title: str) -> list[str]:
    tasks = audit.main(audit.gains).query("encoder == @title and cut >= 0.01")
    shares = ", ".join(f"{percent(row.cut)} of {row.task}" for row in tasks.itertuples())
    return [f"Some texts are longer than it reads, and were cut: {shares}."] if shares else []


def _cheapest(audit: Tables, title: str, within: float) -> str:
    costs = audit.costs[audit.costs["encoder"] == title].set_index("model")
    speeds, margin = costs["sentences_per_second"], f"{within:g} point{'' if within == 1 else 's'}"
    enough = costs[(costs["at_most"] <= within) & (speeds > speeds[ENCODER])]
    if enough.empty:
        return f"No faster baseline is shown to be within {margin} of {title}."
    row = next(enough.sort_values("sentences_per_second", ascending=False).itertuples())
    name = row.Index if row.Index == row.settings else f"{row.Index} ({row.settings})"
    sentence = (
        f"The fastest baseline shown to be within {margin} of {title} is {name}, "
        f"at {row.sentences_per_second / speeds[ENCODER]:,.1f} times its speed. "
        f"The encoder's lead is {signed(row.behind)}, and at most {signed(row.at_most)}."
    )
    if len(audit.about["data"]) == 1:
        return sentence
    largest = f"{row.worst_task}, {signed(row.worst_behind)}"
    return f"{sentence} That is an average; it is largest on {largest}."


def findings(audit: Tables) -> list[str]:
    messages = [finding.message for finding in audit.findings]
    if any(finding.is_leak or finding.kind == "unchecked" for finding in audit.findings):
        return messages
    return [
        "No sampled sentence's vector changed with its batch, its place or a second call.",
        *messages,
    ]


def catching_up(audit: Tables) -> list[str]:
    """How many labels each baseline needs, at a small size at which it is shown to be behind."""
    lines = []
    for (title, task, model), own in audit.curve.groupby(["encoder", "task", "model"], sort=False):
        behind, name = own[:-1][own["is_behind"][:-1]], shown(str(model))
        if behind.empty and model != ENCODER:
            lines.append(f"On {task}, {name} is not shown to need more labelled rows than {title}.")
        elif not behind.empty:
            row, needs = (
                behind.iloc[min(1, len(behind) - 1)],
                f"more than {own['train_size'].max():,}",
            )
            if not math.isnan(row.rows_to_match):
                needs = f"about {row.rows_to_match:,.0f}"
            lines.append(
                f"On {task}, {name} needs {needs} labelled rows to reach what {title} scores "
                f"with {row.train_size:,}."
            )
    return lines
