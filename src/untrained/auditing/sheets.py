"""An audit's tables, laid out for people."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from untrained.auditing.comparison import TWINS
from untrained.auditing.runs import ENCODER
from untrained.auditing.summary import percent, points, share, shown, signed, span
from untrained.auditing.tables import Tables
from untrained.io.files import digest
from untrained.reporting.sheets import MISSING, Sheet, Text, entry_text, number
from untrained.results.entries import Entry, footnotes
from untrained.results.summary import SYNTHETIC

VIEWS = {False: "Gain over the best baseline", True: "The same with standardised features"}
CHANGES = "†"
_LEGEND = (
    "Test scores out of 100. The baseline is the best on dev, or on test where a task has no dev "
    "score. Intervals are 95%, over test rows and seeds; those of tasks are Holm-corrected. "
    "Free is the share of the encoder's lead over guessing that the baseline has too."
)
_TWINS = (
    "New table, Kept table: the encoder's architecture with random weights, and its embedding "
    "table drawn again or kept; one seed, unless it was among the best baselines."
)
_CUT = (
    "Cut: the share of the texts that are longer than the encoder reads. For a hub model, "
    "encoder.max_length sets that limit."
)
_TWIN_HEADERS = dict(zip(TWINS.values(), ("New table", "Kept table"), strict=True))

Columns = dict[str, Callable[[Any], str | Text]]  # a header, and a row's entry under it


def _sheet(
    audit: Tables,
    name: str,
    title: str,
    caption: str,
    blocks: Sequence[pd.DataFrame],
    columns: Columns,
    labels: int,
    notes: Sequence[str] = (),
) -> Sheet:
    """With several encoders, each block is headed by its own."""
    several, lines = len(audit.titles) > 1 and "Encoder" not in [*columns][:labels], []
    for block in blocks:
        rows = [[entry(row) for entry in columns.values()] for row in block.itertuples()]
        if several:
            first = block["encoder"].ne(block["encoder"].shift())
            rows = [
                [who if new else "", *row]
                for who, new, row in zip(block["encoder"], first, rows, strict=True)
            ]
        lines.append([[one if isinstance(one, Text) else Text(one) for one in row] for row in rows])
    # A paper may include the tables of several audits.
    slug = re.sub(r"[^a-z0-9]+", "-", audit.encoder.lower().rpartition("/")[2]).strip("-")[:24]
    label = (
        f"{name}-{slug}-{digest([audit.encoder, audit.about['data'], audit.about['protocol']])[:4]}"
    )
    caption = f"{SYNTHETIC} {caption}" if audit.about["synthetic"] else caption
    header = ["Model", *columns] if several else [*columns]
    return Sheet(label, title, caption, header, labels + several, lines, notes)


def _with_averages(audit: Tables, standardised: bool) -> Iterator[pd.DataFrame]:
    """For each encoder: its tasks, then each kind's average and that of all, where they differ."""
    for title in audit.titles:
        gains, kinds, average = (
            table[(table["encoder"] == title) & (table["standardised"] == standardised)]
            for table in (audit.gains, audit.kinds, audit.average)
        )
        parts = [gains.assign(low=gains["holm_low"], high=gains["holm_high"])]
        if len(kinds) > 1:
            parts.append(kinds.assign(task="Average, " + kinds["kind"])[kinds["tasks"] > 1])
        if len(gains) > 1:
            parts.append(average.assign(task="Average"))
        yield pd.concat(parts).fillna({"baseline": "", "matched_baseline": ""})


def gain_sheets(audit: Tables) -> list[Sheet]:
    """The first is the audit in one table."""
    twins = {name: h for name, h in _TWIN_HEADERS.items() if audit.gains[name].notna().any()}
    is_cut = (audit.gains["cut"] > 0).any()
    columns: Columns = {
        "Task": lambda row: row.task,
        "Best baseline": lambda row: shown(row.baseline),
        "Its score": lambda row: number(row.baseline_score),
        **{h: lambda row, name=name: points(getattr(row, name)) for name, h in twins.items()},
        "Encoder": lambda row: number(row.score),
        **({"Cut": lambda row: percent(row.cut)} if is_cut else {}),
        "Gain": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
        "Free": share,
        "Verdict": lambda row: Text(row.verdict, marks=CHANGES if row.verdict_changes else ""),
    }
    sheets: list[Sheet] = []
    for view in audit.average["standardised"].unique():
        blocks = list(_with_averages(audit, view))
        notes = [_LEGEND, _TWINS] if twins else [_LEGEND]
        notes += [_CUT] if is_cut else []
        if any(block["verdict_changes"].any() for block in blocks):
            notes.append(f"{CHANGES} Standardising each feature changes this verdict.")
        reasons = {
            (row.task, row.reason): 0 for b in blocks for row in b.itertuples() if row.reason
        }
        notes += [f"No verdict on {task}: {reason}." for task, reason in reasons]
        protocol = audit.about["protocol"]["name"] + (", standardised" if sheets else "")
        caption = f"{audit.encoder} against untrained baselines (protocol: {protocol})."
        name = "audit-standardised" if view else "audit"
        sheets.append(_sheet(audit, name, VIEWS[bool(sheets)], caption, blocks, columns, 2, notes))
    return sheets


def matched_sheet(audit: Tables) -> Sheet | None:
    """None where it would only repeat the gains."""
    gains = audit.main(audit.gains)
    has_bits = gains["bits"].notna().any()
    if (
        not has_bits
        and (gains["matched_baseline"].fillna(gains["baseline"]) == gains["baseline"]).all()
    ):
        return None
    columns: Columns = {
        "Task": lambda row: row.task,
        "Best matched baseline": lambda row: shown(row.matched_baseline),
        "Its score": lambda row: points(row.matched_score),
        "Gain": lambda row: signed(row.matched_gain),
        "Interval": lambda row: span(row.matched_low, row.matched_high),
    }
    caption = (
        "A matched baseline has the encoder's word vectors or architecture. Intervals are 95%."
    )
    if has_bits:
        columns["Bits added"] = lambda row: (
            MISSING
            if math.isnan(row.bits)
            else f"{row.bits:.2f} ({row.bits_low:.2f} to {row.bits_high:.2f})".replace("-", "−")
        )
        caption += (
            " Bits added is the fall in test cross-entropy, per row, when the encoder's features "
            "are joined to those of the best of all baselines; below 0, they only add noise."
        )
    blocks = list(_with_averages(audit, audit.about["protocol"]["standardise"]))
    return _sheet(audit, "matched", "Gain over matched baselines", caption, blocks, columns, 2)


def pair_sheet(audit: Tables) -> Sheet | None:
    if audit.pairs.empty:
        return None
    columns: Columns = {
        "Encoder": lambda row: row.encoder,
        "Against": lambda row: row.other,
        "Task": lambda row: row.task,
        "Difference": lambda row: signed(row.gain),
        "Interval": lambda row: span(row.low, row.high),
        "Verdict": lambda row: row.verdict,
    }
    pairs = audit.pairs.fillna({"task": "Average"}).groupby(["encoder", "other"], sort=False)
    caption = "Paired on the same test rows. All tests and intervals are Holm-corrected together."
    return _sheet(
        audit, "pairs", "Between the encoders", caption, [own for _, own in pairs], columns, 3
    )


def cost_sheet(audit: Tables) -> Sheet | None:
    if (audit.costs["model"] == ENCODER).all():
        return None
    columns: Columns = {
        "Encoding": lambda row: row.model,
        "Score": lambda row: number(row.score),
        "Behind": lambda row: "" if row.model == ENCODER else signed(row.behind),
        "At most": lambda row: "" if row.model == ENCODER else signed(row.at_most),
        "Texts a second": lambda row: f"{row.sentences_per_second:,.0f}",
        "MB": lambda row: "<0.1" if row.megabytes < 0.1 else points(row.megabytes),
    }
    caption = (
        "Averages over the tasks, with each baseline's best setting on each. Behind is the "
        "encoder's lead in points. At most is the upper end of its 95% interval, corrected for the "
        "number of baselines, and given only for those that were run on every seed. Speed is "
        "measured from raw text on a sample; sizes include word vectors."
    )
    return _sheet(audit, "costs", "Score and speed", caption, _by_encoder(audit.costs), columns, 1)


def curve_sheet(audit: Tables) -> Sheet | None:
    if audit.curve.empty:
        return None
    columns: Columns = {
        "Task": lambda row: row.task,
        "Features": lambda row: shown(row.model),
        "Training rows": lambda row: f"{row.train_size:,}",
        "Score": lambda row: number(row.score),
        "Interval": lambda row: f"{points(row.low)} to {points(row.high)}",
        "Rows to match": lambda row: (
            ""
            if row.model == ENCODER
            else MISSING
            if math.isnan(row.rows_to_match)
            else f"{row.rows_to_match:,.0f}"
        ),
    }
    caption = (
        "Rows to match is how many a baseline needs for the score that the encoder has with this "
        f"many, read off its curve; {MISSING} if all the rows are not enough."
    )
    return _sheet(
        audit, "curve", "Score by training rows", caption, _by_encoder(audit.curve), columns, 2
    )


def class_sheet(audit: Tables) -> Sheet | None:
    if audit.classes.empty:
        return None
    table = audit.classes.rename(columns={"class": "label"}).astype(
        {"f1": float, "baseline_f1": float}
    )
    columns: Columns = {
        "Task": lambda row: row.task,
        "Class": lambda row: row.label,
        "Encoder": lambda row: points(row.f1),
        "Best baseline": lambda row: points(row.baseline_f1),
    }
    caption = "Test F1 of each class, out of 100."
    return _sheet(audit, "classes", "F1 of each class", caption, _by_encoder(table), columns, 2)


def _by_encoder(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in table.groupby("encoder", sort=False)]


def score_sheets(audit: Tables) -> Iterator[Sheet]:
    """Every model on every task."""
    for (title, view), gains in audit.gains.groupby(["encoder", "standardised"], sort=False):
        scores = audit.scores.query("encoder == @title and standardised == @view")
        lines, every = {}, list[Entry]()
        for model, own in scores.assign(dim=0).groupby("model"):
            entries = {task: Entry.of(runs) for task, runs in own.groupby("task")}
            every += entries.values()
            lines[model] = [Text(shown(str(model)))] + [
                entry_text(entries.get(task, Entry()), best=best == model)
                for task, best in zip(gains["task"], gains["baseline"], strict=True)
            ]
        blocks = [[lines.pop(ENCODER)], list(lines.values())]
        heading = "Every baseline, standardised" if view else "Every baseline"
        caption = (
            f"For {title}: test scores ± the standard deviation over seeds. "
            "Bold: the baseline that it is compared with."
        )
        yield Sheet("scores", heading, caption, ["", *gains["task"]], 1, blocks, footnotes(every))


def about_sheet(audit: Tables) -> Sheet:
    about, tasks = audit.about, audit.gains.drop_duplicates("task")
    facts = {
        **{
            title: [
                f"width {' or '.join(map(str, sorted(set(own['widths'].values()))))}",
                *(f"{k}={v}" for k, v in (own["settings"] or {}).items() if k != "dim"),
            ]
            for title, own in about["encoders"].items()
        },
        "Seeds": [seed for seed in about["seeds"] if seed in set(audit.scores["seed"])],
        "Baselines' word vectors": about["baseline_vectors"],
        "Tasks": [f"{row.task} ({row.metric}, n = {row.rows:,})" for row in tasks.itertuples()],
        "Protocol": [about["protocol"]["name"]],
        "Software": [
            f"{name} {version}" for name, version in about["provenance"].items() if version
        ],
    }
    lines = [[Text(name), Text(", ".join(map(str, own)))] for name, own in facts.items() if own]
    return Sheet("about", "How it was run", "", ["", ""], 2, [lines])
