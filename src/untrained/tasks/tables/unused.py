"""The columns that no option or usual name has claimed, but that could change the task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from untrained.errors import InputError
from untrained.progress import say
from untrained.tasks.tables.columns import RELEVANCE, is_called_id, key_of
from untrained.tasks.tables.fields import SPLIT_NAMES
from untrained.tasks.tables.options import SEARCH_COLUMNS, Options
from untrained.tasks.tables.table import UserTable, is_blank
from untrained.tasks.tables.targets import parse_relevance

_MOST_SPLITS = 5
# These match a column's name as lower-case words. The first describes a row, or repeats its text.
_ABOUT_THE_ROW = re.compile(
    r"\b(title|subject|notes?|remarks?|explanation|rationale|reason(ing)?|justification|authors?"
    r"|name|url|link|path|file|date|time|timestamp|at|by|address|location|user agent|tags"
    r"|keywords|product|company|category|parse|tokens|tokeni[sz]ed|lemmati[sz]ed|lemmas"
    r"|normali[sz]ed|clean(ed)?|(pre)?processed|html)( \d+)?$"
    r"|^(label|annotator|clean(ed)?|(pre)?processed|normali[sz]ed|selected)\b|^user description$"
)
_A_JUDGEMENT = re.compile(
    r"relevan|similar|judg|click|\b(rel|qrel|rating|grade|score|label|match|quality|verdict|stars"
    r"|correct|helpful|gold|rank)s?\b"
)
_A_COUNTER = re.compile(r"\b(index|idx|page|chunk|paragraph|number|no|fold|version|count|turn)$")


def find_split(table: UserTable, options: Options) -> None:
    """A column of train and test marks gives the splits, whatever it is called."""
    if options.split is not None or table.columns.split is not None:
        return
    found = [place for place in table.columns.watched if _are_splits([*table.fields(place)])]
    if len(found) > 1:
        one, other, *_ = (repr(table.names[place]) for place in found)
        raise InputError(f"{table.source}: the split could be {one} or {other}. Set `split`.")
    for place in found:
        table.set_columns(replace(table.columns, split=place))


def _are_splits(column: Sequence[Any]) -> bool:
    """Other values are errors in such a column, unless they make it a column of something else."""
    values = [str(field).strip().casefold() for field in column if not is_blank(field)]
    if {"train", "test"} <= {*values} and len({*values}) <= _MOST_SPLITS:
        return True
    marks = [*map(SPLIT_NAMES.get, values)]
    return "train" in marks and len({*marks} - {None}) > 1 and 5 * marks.count(None) < len(marks)


def check_unused(table: UserTable, options: Options) -> None:
    """Stops at a column that the task may need, and names the texts that it does without."""
    _check_for_query(table, options)
    _check_for_relevance(table, options)
    texts = [table.names[place] for place, own in table.unused.items() if _are_sentences(own)]
    if not texts or options.given(["text", "sentence1", *SEARCH_COLUMNS]):
        return
    used = [table.names[place] for place in table.columns.sentences]
    is_search = table.columns.kind.is_search
    target = "" if table.columns.target is None else key_of(table.names[table.columns.target])
    # A question and an answer may be about a passage. Other pairs are whole.
    is_whole = len(used) == 2 and not is_search and key_of(used[1]) != "answer"
    needs_two = target.startswith(("similarity", "relatedness"))
    for name in () if is_whole else texts:
        if not needs_two and _ABOUT_THE_ROW.search(_words(name)):
            continue
        problem = f"{table.source}: the sentences in {name!r} would not be used."
        raise InputError(f"{problem} {_remedy(name, used, is_search)}")
    say(f"{table.source}: the text in {', '.join(map(repr, texts[:5]))} is not used.")


def _remedy(name: str, used: Sequence[str], is_search: bool) -> str:
    if is_search:
        return (
            "To use them, name their column with `document`, `positives` or `negatives`. "
            f"To do without them, set `query: {used[0]}`."
        )
    if len(used) == 2:
        return "Name the pair's columns with `sentence1` and `sentence2`."
    return (
        f"For pairs, set `sentence1: {used[0]}` and `sentence2: {name}`. For one text of both, "
        f"set `text: [{used[0]}, {name}]`. To do without them, set `text: {used[0]}`."
    )


def _check_for_query(table: UserTable, options: Options) -> None:
    columns = table.columns
    if columns.kind.is_search or options.given(["kind", "text", "sentence1"]):
        return
    assert columns.target is not None
    has_query = any(key_of(table.names[place]) == "query" for place in table.unused)
    if (
        has_query
        and key_of(table.names[columns.target]) in RELEVANCE
        and _are_grades([*table.fields(columns.target)])
    ):
        kind = columns.kind.name
        raise InputError(
            f"{table.source} has a column of queries, which `kind: {kind}` would not use. "
            f"For a search, set `kind` to retrieval or reranking; or else set it to {kind}."
        )


def _check_for_relevance(table: UserTable, options: Options) -> None:
    columns = table.columns
    if not columns.lacks_relevance or options.label is False:
        return
    for place, sample in table.unused.items():
        name = table.names[place]
        if place == columns.split or is_called_id(name) or _A_COUNTER.search(_words(name)):
            continue
        is_watched = place in columns.watched
        column = [*table.fields(place)] if is_watched else sample
        values = {"" if is_blank(field) else str(field).strip().casefold() for field in column}
        is_called_so = _A_JUDGEMENT.search(_words(name)) and not _are_sentences(sample)
        looks_so = is_watched and len(values) < len(column) and _are_grades(column)
        if len(values) > 1 and (is_called_so or looks_so):
            raise InputError(
                f"{table.source}: {name!r} may say which documents are relevant. If it does, set "
                f"`label: {name}`. If every row is relevant, set `label: false`."
            )


def _are_grades(column: Sequence[Any]) -> bool:
    """Yes and no, or a few grades from 0 up."""
    try:
        grades = {parse_relevance(field) for field in column if not is_blank(field)}
    except InputError:
        return False
    return 0 in grades and max(grades) <= 5


def _are_sentences(sample: Sequence[Any]) -> bool:
    firsts = (field[0] if isinstance(field, list) and field else field for field in sample)
    texts = [field for field in firsts if isinstance(field, str) and field.strip()]
    if 2 * len(texts) <= len(sample) or len(set(texts)) < 2:
        return False
    # A few short phrases, over and over, are categories.
    return median(map(_length, texts)) >= (3 if 10 * len(set(texts)) >= len(texts) else 6)


def _length(text: str) -> float:
    """In words. Those with a capital count half, so that a name or a date is no sentence."""
    words = [word for word in text.split() if any(map(str.isalpha, word))]
    spaced = len(words) - sum(word[0].isupper() for word in words[1:]) / 2
    # Chinese, Japanese and Thai have no spaces to count.
    return max(spaced, sum(letter > "\u0e00" and letter.isalpha() for letter in text) / 2)


def _words(name: str) -> str:
    """`userName`, `user_name` and `User name` are the same words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
