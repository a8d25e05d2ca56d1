"""Finds, in a header, the columns that hold the sentences, the target and the split."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from untrained.errors import InputError
from untrained.tasks.tables.options import Name, Options

# Usual names, as `_key` spells them.
_TEXTS = ("text", "sentence", "review", "tweet", "utterance", "question", "phrase")
_PAIRS = (
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "sent", "s", "text", "question")),
    *((f"{stem}a", f"{stem}b") for stem in ("sentence", "text")),
    ("premise", "hypothesis"),
    ("question", "answer"),
    *((stem, stem + end) for stem in ("text", "sentence") for end in ("2", "b", "pair")),
)
_LABELS = ("label", "labels", "goldlabel", "class", "category", "sentiment", "intent", "target")
_SCORES = ("score", "similarity", "similarityscore", "relatedness", "relatednessscore", "rating")
_SPLITS = ("split", "set", "subset", "partition")


class MissingColumnError(InputError):
    """This row is not the header, or the header lacks a column."""


@dataclass(frozen=True)
class Columns:
    """Places in a row."""

    sentences: tuple[int, ...]
    target: int
    split: int | None
    target_role: Literal["label", "score"]

    @property
    def places(self) -> list[int]:
        return [*self.sentences, self.target, *([] if self.split is None else [self.split])]


def _key(name: object) -> str:
    """`Sentence 1`, `sentence_1` and `SENTENCE1` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(name)).casefold()))


class Header:
    def __init__(self, source: str, fields: Sequence[object]) -> None:
        self._source = source
        self.names = ["" if field is None else str(field).strip() for field in fields]
        self._keys = [_key(name) for name in self.names]

    def columns(self, options: Options) -> Columns:
        # Missing columns are reported before doubtful ones, which a title row may seem to have.
        sentences, targets = self._sentences(options), self._targets(options)
        splits = self._splits(options)
        self._one(sentences, "the sentences", "`text`, or `sentence1` and `sentence2`")
        self._one([(place,) for place in targets], "the target", "`label` or `score`")
        self._one([(place,) for place in splits], "the split", "`split`")
        ((target, role),) = targets.items()
        columns = Columns(sentences[0], target, splits[0] if splits else None, role)
        if len(set(columns.places)) < len(columns.places):
            raise InputError(f"{self._source}: one column is given two roles.")
        return columns

    def _sentences(self, options: Options) -> list[tuple[int, ...]]:
        if options.text is not None:
            return [(place,) for place in self._named(options.text)]
        if options.sentence1 is not None and options.sentence2 is not None:
            firsts, seconds = self._named(options.sentence1), self._named(options.sentence2)
            return [(first, second) for first in firsts[:2] for second in seconds[:2]]
        pairs = [
            (first, second)
            for first_name, second_name in _PAIRS
            for first in self._usual([first_name])[:2]  # two are enough to show a duplicate
            for second in self._usual([second_name])[:2]
        ]
        paired = {place for pair in pairs for place in pair}
        found = [*pairs, *((place,) for place in self._usual(_TEXTS) if place not in paired)]
        if not found:
            raise self._missing("of sentences", "Set `text`, or `sentence1` and `sentence2`.")
        return found

    def _targets(self, options: Options) -> dict[int, Literal["label", "score"]]:
        if options.label is not None:
            return dict.fromkeys(self._named(options.label), "label")
        if options.score is not None:
            return dict.fromkeys(self._named(options.score), "score")
        labels, scores = self._usual(_LABELS), self._usual(_SCORES)
        if not labels and not scores:
            raise self._missing("of labels or scores", "Set `label` or `score`.")
        if labels and scores and options.kind:
            labels, scores = (labels, []) if options.kind == "classes" else ([], scores)
        return {place: "label" if place in labels else "score" for place in labels + scores}

    def _splits(self, options: Options) -> list[int]:
        if options.split is False:
            return []
        return self._usual(_SPLITS) if options.split is None else self._named(options.split)

    def _usual(self, keys: Sequence[str]) -> list[int]:
        return [place for place, key in enumerate(self._keys) if key in keys]

    def _named(self, name: Name) -> list[int]:
        exact = [place for place, written in enumerate(self.names) if written == str(name)]
        if not (found := exact or self._usual([_key(name)] if _key(name) else [])):
            raise self._missing(repr(name), "")
        return found

    def _missing(self, what: str, remedy: str) -> MissingColumnError:
        listed = ", ".join(repr(name[:30]) for name in self.names[:20] if name)
        message = f"{self._source} has no column {what} among {listed or 'none'}. {remedy}"
        return MissingColumnError(message.strip())

    def _one(self, candidates: Sequence[tuple[int, ...]], what: str, option: str) -> None:
        if len(candidates) < 2:
            return
        one, other = (" with ".join(repr(self.names[p]) for p in c) for c in candidates[:2])
        if one == other:
            raise InputError(f"{self._source} has {one} twice. Rename one of the columns.")
        raise InputError(f"{self._source}: {what} could be {one} or {other}. Set {option}.")
