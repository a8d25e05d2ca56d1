"""The paper's Table 3 for any encoder: each kind of baseline on each probing task."""

from collections.abc import Iterator

import pandas as pd

from untrained.auditing.runs import ENCODER, KEPT_TABLE, MAJORITY, NEW_TABLE
from untrained.auditing.sections.section import Section
from untrained.auditing.tables import Tables
from untrained.auditing.wording import shown
from untrained.io.files import digest
from untrained.reporting.sheets import Sheet, Text, entry_text
from untrained.results.entries import Entry, footnotes
from untrained.results.summary import SYNTHETIC
from untrained.tasks.catalogue import SUITES

_FIRST = {MAJORITY.title: "guessing", "NGrams": "n-grams"}  # and how they are shown
_LAST = (NEW_TABLE, KEPT_TABLE, ENCODER)
_NOTE = (
    "Test accuracy, ± the standard deviation where several seeds were run. Each baseline has "
    "its best setting on dev for each task."
)


def probing_sheets(audit: Tables) -> Iterator[Sheet]:
    """One for each encoder and corpus."""
    scores = audit.main(audit.scores)
    names = scores["task"].str.rpartition("/")
    scores = scores.assign(corpus=names[0], column=names[2], dim=0)
    scores = scores[scores["column"].isin(SUITES["probing"])]
    for (title, corpus), own in scores.groupby(["encoder", "corpus"], sort=False):
        columns = [task for task in SUITES["probing"] if task in set(own["column"])]
        rows = _by_family(own, columns)
        lines = [
            [Text(_FIRST.get(name) or shown(name)), *map(entry_text, entries)]
            for name, entries in rows.items()
        ]
        source = corpus or "SentEval's files"
        caption = f"{title} and its untrained baselines on the probing tasks of {source}."
        yield Sheet(
            f"probing-{digest([title, corpus, audit.about['data'], audit.about['protocol']])[:4]}",
            f"Probing: {source}" + (f", {title}" if len(audit.titles) > 1 else ""),
            f"{SYNTHETIC} {caption}" if corpus == "demo" else caption,
            ["", *columns],
            1,
            [lines[:-1], lines[-1:]],
            [_NOTE, *footnotes([entry for entries in rows.values() for entry in entries])],
        )


def _by_family(scores: pd.DataFrame, columns: list[str]) -> dict[str, list[Entry]]:
    families = scores["model"].str.replace(r" (mean|max).*", "", regex=True)
    families = families.mask(families.str.startswith("NGrams + "), "n-grams + word vectors")
    ends = [*_FIRST, *_LAST]
    order = [*_FIRST, *(name for name in families.unique() if name not in ends), *_LAST]
    return {
        name: [_best(scores[(families == name) & (scores["column"] == one)]) for one in columns]
        for name in order
        if name in set(families)
    }


def _best(runs: pd.DataFrame) -> Entry:
    """Settings that got every seed have already beaten the others on the first."""
    settings = [own for _, own in runs.groupby("model", sort=False)]
    best = max(settings, key=lambda own: (len(own), own["dev"].astype(float).mean()), default=None)
    return Entry() if best is None else Entry.of(best)


SECTION = Section(sheets=probing_sheets, reach="terminal")
