"""Which of a table's rows are kept, and what the user is told about its columns."""

import re
from collections.abc import Sequence
from statistics import median
from typing import Any

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.tasks.tables import fields
from untrained.tasks.tables.options import SEARCH_COLUMNS, SEARCHES, Options
from untrained.tasks.tables.table import UNCALCULATED, Table, is_blank
from untrained.tasks.tables.targets import parse_relevance

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def announce_columns(table: Table, options: Options) -> None:
    columns = table.columns
    sentences = " and ".join(repr(table.names[place]) for place in columns.sentences)
    split = "" if columns.split is None else f", splits from {table.names[columns.split]!r}"
    target = ""
    if columns.target is not None:
        target = f", {columns.target_role}s from {table.names[columns.target]!r}"
    say(f"{table.source}: sentences from {sentences}{target}{split}.")
    unused = [table.names[place] for place, own in table.unused.items() if _are_sentences(own)]
    if unused and not options.given(["text", "sentence1", *SEARCH_COLUMNS]):
        remedy = (
            "For pairs, set `sentence1` and `sentence2`. Naming the columns, with these or with "
            "`text`, ends this warning."
        )
        if columns.kind in SEARCHES:
            remedy = "Naming a column, with `query` or `document`, ends this warning."
        warn(
            f"{table.source}: the sentences in {', '.join(map(repr, unused[:5]))} are not used. "
            f"{remedy}"
        )
    _warn_of_missed_search(table, options)


def _warn_of_missed_search(table: Table, options: Options) -> None:
    columns = table.columns
    for place, sample in table.unused.items():
        name = table.names[place]
        if name.casefold() == "query" and not options.given(["kind", "text", "sentence1"]):
            if columns.kind not in SEARCHES:
                warn(
                    f"{table.source} is read as `kind: {columns.kind}`, without its column "
                    f"{name!r}. For a search, set `kind` to retrieval or reranking."
                )
        elif columns.kind in SEARCHES and columns.target is None and _is_relevance(sample):
            warn(
                f"{table.source}: every row counts as relevant. If {name!r} says which are, "
                "name it with `label`."
            )


def _is_relevance(sample: Sequence[Any]) -> bool:
    """Yes and no, or a few grades from 0 up. Row numbers never repeat."""
    try:
        grades = [parse_relevance(field) for field in sample if not is_blank(field)]
    except InputError:
        return False
    return 1 < len(set(grades)) < len(grades) and min(grades) == 0 and max(grades) <= 5


def _are_sentences(sample: Sequence[Any]) -> bool:
    firsts = (field[0] if isinstance(field, list) and field else field for field in sample)
    texts = [field for field in firsts if isinstance(field, str) and field.strip()]
    if 2 * len(texts) <= len(sample) or 10 * len(set(texts)) < len(texts):
        return False
    words = median(sum(any(map(str.isalpha, word)) for word in text.split()) for text in texts)
    # Chinese, Japanese and Thai have no spaces to count.
    return words >= 3 or median(sum(letter > "\u0e00" for letter in text) for text in texts) >= 6


def keep_usable_rows(table: Table, options: Options) -> None:
    total = len(table.rows)
    _drop_labels(table, options)
    faults = dict(table.misshapen)
    columns = table.columns
    # A query may have no negatives.
    named = {columns.target: columns.target_role, columns.split: "split", columns.negatives: ""}
    roles = [named.get(place, "sentence") for place in columns.places]
    for number, row in table.rows:
        for role, field in zip(roles, row, strict=False):
            if role and is_blank(field):
                faults.setdefault(number, f"the {role} {_absence(field)}.")
    if faults:
        problem = f"{table.where(min(faults))}: {faults[min(faults)]}"
        count = f"({len(faults):,} of {total:,})"
        if not options.skip_incomplete:
            raise InputError(f"{problem} To drop such rows {count}, set `skip_incomplete: true`.")
        warn(f"{problem} Such rows {count} are dropped.")
        table.rows = [row for row in table.rows if row[0] not in faults]
    if not table.rows:
        raise InputError(f"{table.source} has no rows{' left' if total else ''}.")
    number, (last, *_) = table.rows[-1]
    if isinstance(last, str) and _SUMMARY.fullmatch(last.strip()):
        warn(f"{table.where(number)}: {last!r} is read as a sentence. Delete a row of totals.")


def _absence(field: Any) -> str:
    if field is UNCALCULATED:
        return "is a formula that was never calculated. Open the workbook in Excel and save it"
    return "is missing"


def _drop_labels(table: Table, options: Options) -> None:
    if not options.drop_labels:
        return
    if table.columns.target is None:
        raise InputError(f"{table.source} has no labels, so `drop_labels` does not apply.")
    unwanted = {_key(label) for label in options.drop_labels}
    keys = table.parse(table.columns.target, _key)
    kept = [row for row, key in zip(table.rows, keys, strict=True) if key not in unwanted]
    dropped = len(table.rows) - len(kept)
    say(f"{table.source}: `drop_labels` drops {dropped:,} of {len(table.rows):,} rows.")
    table.rows = kept


def _key(field: Any) -> str | None:
    label = field.code if isinstance(field, fields.FormulaError) else field
    return None if is_blank(label) else fields.class_key(fields.parse_label(label))
