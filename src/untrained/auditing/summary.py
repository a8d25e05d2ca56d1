"""An audit in words and tables."""

import math
from typing import TYPE_CHECKING, Any

from untrained.auditing.runs import ENCODER
from untrained.reporting import markup
from untrained.reporting.sheets import MISSING, Sheet, Text, number
from untrained.results.summary import SYNTHETIC

if TYPE_CHECKING:
    from untrained.auditing.result import Audit

VIEWS = {False: "As the protocol gives it", True: "With standardised features"}
CHANGES = "†"
LEGEND = (
    "Scores are test accuracy or Pearson's r, out of 100, averaged over seeds. The baseline is the "
    "best on dev. Intervals are 95% over test rows and seeds; the tasks' are Holm-corrected. "
    "Free is the share of the encoder's lead over guessing that the baseline has too."
)
_HEADER = ["Task", "Best baseline", "Its score", "Encoder", "Gain", "Interval", "Free", "Verdict"]
_VERDICTS = {
    "better": "is better than",
    "worse": "is worse than",
    "not distinguishable": "cannot be told from",
}


def headline(audit: "Audit") -> list[str]:
    count = audit.gains["task"].nunique()
    tasks = f"On average over {count} tasks" if count > 1 else f"On {audit.gains['task'][0]}"
    lines = [SYNTHETIC] * audit.about["synthetic"]
    for index, row in enumerate(audit.average.itertuples()):
        opening = f"{VIEWS[True]}, it" if index else f"{tasks}, {audit.encoder}"
        free = f" About {row.free:.0%} of its lead over guessing is free."
        lines.append(
            f"{opening} {_VERDICTS[row.verdict]} the best untrained baseline: {number(row.score)} "
            f"against {number(row.baseline_score)}, a gain of {_signed(row.gain)} "
            f"({_range(row.low, row.high)}).{free * (not math.isnan(row.free))}"
        )
    changed = [*audit.gains.loc[audit.gains["verdict_changes"], "task"].unique()]
    changed += ["the average"] * bool(count > 1 and audit.average["verdict_changes"].any())
    if changed:
        lines.append(f"Standardising changes the verdict on {', '.join(changed)}.")
    if any(finding.is_leak for finding in audit.findings):
        lines.append("The encoder failed a leak check, so its scores may not hold in use.")
    return lines


def findings(audit: "Audit") -> list[str]:
    clean = "No sampled sentence's vector changed with its batch, its place or a second call."
    leaks = any(finding.is_leak for finding in audit.findings)
    return [clean] * (not leaks) + [finding.message for finding in audit.findings]


def gain_sheets(audit: "Audit") -> list[Sheet]:
    sheets = []
    for average in audit.average.itertuples():
        view = average.standardised
        rows = list(audit.gains[audit.gains["standardised"] == view].itertuples())
        blocks = [[_line(row, row.task, row.baseline, row.holm_low, row.holm_high) for row in rows]]
        blocks += [[_line(average, "Average", "", average.low, average.high)]] * (len(rows) > 1)
        changes = any(text.marks for block in blocks for line in block for text in line)
        caption = f"{audit.encoder} against untrained baselines, {VIEWS[view].lower()}."
        sheets.append(
            Sheet(
                "audit" + "-standardised" * view,
                VIEWS[view],
                f"{SYNTHETIC} " * audit.about["synthetic"] + caption,
                _HEADER,
                2,
                blocks,
                [LEGEND] + [f"{CHANGES} Standardising changes this verdict."] * changes,
            )
        )
    return sheets


def _line(row: Any, task: str, baseline: str, low: float, high: float) -> list[Text]:
    free = MISSING if math.isnan(row.free) else f"{row.free:.0%}"
    numbers = [number(row.baseline_score), number(row.score), _signed(row.gain), _range(low, high)]
    verdict = Text(row.verdict, marks=CHANGES * row.verdict_changes)
    return [*map(Text, [task, baseline, *numbers, free]), verdict]


def _signed(points: float) -> str:
    return "+" * (round(points, 1) > 0) + number(points)


def _range(low: float, high: float) -> str:
    return f"{_signed(low)} to {_signed(high)}"


def score_sheets(audit: "Audit") -> list[Sheet]:
    """Every model on every task."""
    sheets = []
    for view, gains in audit.gains.groupby("standardised"):
        chosen = dict(zip(gains["task"], gains["baseline"], strict=True))
        lines = {}
        for model, own in audit.scores[audit.scores["standardised"] == view].groupby("model"):
            tests = dict(list(own.groupby("task")["test"]))
            lines[model] = [Text(str(model))] + [
                Text(
                    number(tests[task].mean()),
                    f"±{tests[task].std(ddof=0):.1f}",
                    bold=best == model,
                )
                if task in tests
                else Text(MISSING, faint=True)
                for task, best in chosen.items()
            ]
        blocks = [[lines.pop(ENCODER)], list(lines.values())]
        caption = "Test scores, mean ± std over seeds. Bold: the best baseline on dev."
        sheets.append(Sheet("scores", VIEWS[bool(view)], caption, ["", *chosen], 1, blocks))
    return sheets


def about_sheet(audit: "Audit") -> Sheet:
    about, rows = audit.about, dict(zip(audit.gains["task"], audit.gains["rows"], strict=True))
    facts = {
        "Encoder's settings": [f"{k}={v}" for k, v in (about["settings"] or {}).items()],
        "Encoder's seeds": about["seeds"],
        "Width": sorted(set(about["widths"].values())),
        "Baselines' word vectors": about["baseline_vectors"],
        "Tested rows": [f"{task} {count:,}" for task, count in rows.items()],
        "Protocol": [about["protocol"]["name"]],
        "Software": [
            f"{name} {version}" for name, version in about["provenance"].items() if version
        ],
    }
    lines = [[Text(name), Text(", ".join(map(str, own)))] for name, own in facts.items() if own]
    return Sheet("about", "How it was run", "", ["", ""], 2, [lines])


def as_markdown(audit: "Audit") -> str:
    checks = "".join(f"- {markup.markdown_text(line)}\n" for line in findings(audit))
    sheets = [*gain_sheets(audit), *score_sheets(audit), about_sheet(audit)]
    opening = markup.markdown_text(" ".join(headline(audit))) + "\n"
    return "\n".join([opening, checks, *map(markup.as_markdown, sheets)])


def as_text(audit: "Audit") -> str:
    tables = [f"{sheet.title}\n{markup.as_plain_text(sheet)}" for sheet in gain_sheets(audit)]
    notes = dict.fromkeys(note for sheet in gain_sheets(audit) for note in sheet.notes)
    paragraphs = [list(notes), ["Checks", *findings(audit)], headline(audit)]
    return "\n\n".join([*tables, *("\n".join(map(markup.wrapped, own)) for own in paragraphs)])
