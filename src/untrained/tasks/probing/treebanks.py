"""Reads CoNLL-U, the format of Universal Dependencies and of most parsers' output."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from conllu import Token
from conllu.exceptions import ParseException
from conllu.parser import (
    DEFAULT_FIELD_PARSERS,
    DEFAULT_FIELDS,
    parse_comment_line,
    parse_line,
)

from untrained.errors import InputError
from untrained.tasks.probing.sentences import ROOT, Passage, Word

COLUMNS = len(DEFAULT_FIELDS)

# The last two columns are not needed, and features stay one string.
_FIELDS = DEFAULT_FIELDS[: DEFAULT_FIELDS.index("deps")]
_PARSERS = {name: DEFAULT_FIELD_PARSERS[name] for name in ("id", "head")}

Line = tuple[int, str]  # with its number


class _Malformed(Exception):
    """Its arguments are the line's number and the fault."""


def read_treebank(lines: Iterable[str], source: object) -> Iterator[Passage]:
    document, is_new = "", False
    try:
        for is_blank, block in groupby(enumerate(lines, start=1), lambda line: not line[1].strip()):
            rows = []
            for number, line in () if is_blank else block:
                if not line.startswith("#"):
                    rows.append((number, line))
                elif "newdoc" in line:
                    for key, value in parse_comment_line(line):
                        if key in ("newdoc", "newdoc id"):
                            document, is_new = value or "", not value
            if rows:
                if is_new:  # it has no id, so its first sentence names it
                    document, is_new = "".join(line for _, line in rows), False
                yield _passage(rows, document)
    except _Malformed as error:
        number, fault = error.args
        raise InputError(f"{source}, line {number}: {fault}") from None


def _parsed(number: int, line: str) -> Token:
    if (found := line.count("\t") + 1) != COLUMNS:
        raise _Malformed(number, f"expected {COLUMNS} tab-separated fields, found {found}.")
    try:
        token = parse_line(line, _FIELDS, _PARSERS)
    except (ParseException, ValueError) as error:
        raise _Malformed(number, f"{error!s:.120}") from None
    if token["id"] is None or not token["form"].strip():
        raise _Malformed(number, "a word needs an ID and a FORM.")
    return token


def _passage(rows: Sequence[Line], document: str) -> Passage:
    tokens: list[str] = []
    words: list[Word] = []
    heads, places, numbers = [], [], []
    place = covered = 0  # where the last token starts, and the last word that it stands for
    for number, line in rows:
        token = _parsed(number, line)
        first, sign, last = token["id"] if isinstance(token["id"], tuple) else (token["id"], "", 0)
        if sign == ".":  # an empty node, which only the enhanced graph has
            continue
        if first != len(words) + 1:
            raise _Malformed(number, f"expected word {len(words) + 1}, found {first}.")
        if first > covered:
            place, covered = len(tokens), last or first
            tokens += map(sys.intern, unicodedata.normalize("NFC", token["form"]).split())
        if not sign:
            words.append(_word(*map(token.get, ("form", "lemma", "upos", "feats", "deprel"))))
            heads.append(token["head"])
            places.append(place)
            numbers.append(number)
    if covered > len(words):
        raise _Malformed(rows[-1][0], f"the sentence ends before word {covered}.")
    if all(head is None for head in heads):  # tokenised or tagged, but not parsed
        return Passage(tuple(tokens), document)
    return Passage(tuple(tokens), document, tuple(words), _tree(heads, numbers), tuple(places))


@lru_cache(maxsize=1 << 18)  # most words recur, and then share their memory
def _word(form: str, lemma: str, tag: str, features: str, relation: str) -> Word:
    form = unicodedata.normalize("NFC", form)
    relation, _, subtype = relation.partition(":")
    fields = form, form if lemma == "_" else lemma, tag, features, relation, subtype
    return Word(*map(sys.intern, fields))


def _tree(heads: Sequence[int | None], lines: Sequence[int]) -> tuple[int, ...]:
    """The heads counted from 0, once they are known to make one tree."""
    tree = []
    for head, line in zip(heads, lines, strict=True):
        if head is None or not 0 <= head <= len(heads):
            raise _Malformed(line, f"HEAD should be a number from 0 to {len(heads)}.")
        tree.append(head - 1)
    if (roots := tree.count(ROOT)) != 1:
        raise _Malformed(lines[0], f"this sentence has {roots} words with HEAD 0, not one.")
    rooted = {ROOT}
    for word, line in enumerate(lines):
        path = set()
        while word not in rooted:
            if word in path:
                raise _Malformed(line, "this word's heads run in a circle.")
            path.add(word)
            word = tree[word]
        rooted |= path
    return tuple(tree)
