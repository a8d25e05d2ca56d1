"""Relevance judgements, as BEIR, TREC and the Hugging Face hub write them."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from untrained.errors import InputError, warn

SUFFIXES = (".tsv", ".jsonl", ".txt", ".csv", ".qrels", ".trec")

_NAMES = (  # of the query's, the document's and the relevance's column, in letters only
    ("queryid", "qid"),
    ("corpusid", "docid", "documentid", "pid"),
    ("score", "relevance", "rel", "label"),
)
_PLACES = {3: (0, 1, 2), 4: (0, 2, 3)}  # without a header; TREC's second column is of no use
_EXPECTED = "expected query-id, corpus-id, score"
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,9}(\.0*)?")

Lines = Iterable[tuple[str, str]]  # the place and text of each line that is not blank
Judgement = tuple[str, ...]  # its place, and its query, document and relevance as written


def read_qrels(source: object, lines: Lines) -> dict[str, dict[str, int]]:
    """A query's id -> a document's id -> its relevance."""
    judgements: dict[str, dict[str, int]] = {}
    repeats = 0
    for where, query, document, written in judged_rows(lines):
        if not _WHOLE_NUMBER.fullmatch(written):
            raise InputError(f"{where}: the relevance {written[:40]!r} is not a whole number.")
        own, relevance = judgements.setdefault(query, {}), int(float(written))
        repeats += document in own
        if own.setdefault(document, relevance) != relevance:
            raise InputError(f"{where}: this query and document already have another relevance.")
    if repeats:
        warn(f"{source}: {repeats:,} judgements repeat an earlier one. Each counts once.")
    return judgements


def judged_rows(lines: Lines) -> Iterator[Judgement]:
    """The first line shows the layout. Some files lack a header, and joined ones repeat it."""
    delimiter, width, places = "", 0, None
    for number, (where, line) in enumerate(lines):
        if line.startswith("{"):
            yield _from_json(where, line)
            continue
        delimiter = delimiter or next((mark for mark in "\t,;" if mark in line), " ")
        fields = _fields(where, line, delimiter)
        if not fields[-1][-1:].isdigit() and (named := _places_of(fields)):
            width, places = len(fields), named
            continue
        if not places:
            width, places = len(fields), _PLACES.get(len(fields))
        if not places or len(fields) != width:
            layout = f"in {width} fields, as above" if places else "or TREC's four columns"
            raise InputError(f"{where}: {_EXPECTED}, {layout}.")
        if number or not fields[-1][:1].isalpha():  # else a header with other names
            yield where, *(fields[place] for place in places)


def _fields(where: str, line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    try:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{where}: the row cannot be read ({error}).") from None
    return [field.strip() for field in fields]


def _places_of(names: Iterable[str]) -> Sequence[int] | None:
    keys = [re.sub("[^a-z]", "", name.lower()) for name in names]
    places = [keys.index(found[0]) for own in _NAMES if (found := [k for k in own if k in keys])]
    return places if len(places) == len(_NAMES) else None


def _from_json(where: str, line: str) -> Judgement:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(f"{where}: this is not JSON. Each line must hold one object.") from None
    values = [*record.values()]
    fields = [values[place] for place in _places_of(record) or ()]
    if not fields or any(type(field) not in (str, int, float) for field in fields):
        raise InputError(f"{where}: {_EXPECTED}.")
    return where, *(str(field).strip() for field in fields)
