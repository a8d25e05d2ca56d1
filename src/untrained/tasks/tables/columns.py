"""Finds, in a header, the columns that hold the sentences, the target and the split."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from untrained.errors import InputError
from untrained.tasks.tables.kinds import TableKind, usual_kind
from untrained.tasks.tables.options import SEARCH_COLUMNS, Name, Options

# Usual names, as `key_of` spells them.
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
_QUERIES = ("query", "question", "anchor")
_CANDIDATES = ("candidate", "answer")
_DOCUMENTS = ("document", "passage", "context", *_CANDIDATES)
_POSITIVES = ("positives", "positive", "pos")
_NEGATIVES = ("negatives", "negative", "neg", "hardnegatives", "hardnegative")
RELEVANCE = ("relevance", "relevant", "isrelevant", "isselected", "label", "labels", "score")
_RARER_RELEVANCE = (
    "rel",
    "ismatch",
    "iscorrect",
    "relevancescore",
    "relevancelabel",
    "judgment",
    "judgement",
)
_SPLITS = ("split", "set", "subset", "partition")
_PEOPLE = ("user", "username", "customer", "author", "speaker", "patient", "participant")
# As in id, user_id, userId and userid, but not valid or paid.
_ID = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|guid)$|^id[\W_])|[a-z]I[Dd]$"
    rf"|(?i:^({'|'.join(_PEOPLE)}|q|doc|document|query|question|group|product|item|thread|session"
    r"|conversation|ticket|article|sentence|subject)id$)"
)


class MissingColumnError(InputError):
    """This row is not the header, or the header lacks a column."""


@dataclass(frozen=True)
class Columns:
    """Places in a row."""

    sentences: tuple[int, ...]
    target: int | None
    split: int | None
    target_role: Literal["label", "score"]
    kind: TableKind  # the one that the user names, or else that the columns suggest
    lists: bool = False  # a query's positives and perhaps negatives, several in a field
    ids: tuple[int, ...] = ()  # the column that `group` names, or else those that might be it
    joined: tuple[int, ...] = ()  # those that make up the last sentence, if there are several
    watched: tuple[int, ...] = ()  # others whose first fields could be splits or targets
    indicators: tuple[int, ...] = ()  # of yeses and noes: those that `label` lists, or found later

    @property
    def lacks_relevance(self) -> bool:
        return self.kind.is_search and self.target is None and not self.lists

    @property
    def lacks_labels(self) -> bool:
        """Then any column of yeses and noes is one."""
        return self.kind.target == "labels" and self.target is None and not self.indicators

    @property
    def negatives(self) -> int | None:
        return self.sentences[2] if len(self.sentences) == 3 else None

    @property
    def places(self) -> list[int]:
        return [place for place in (*self.sentences, self.target, self.split) if place is not None]

    @property
    def read(self) -> list[int]:
        """With the columns that may be blank or have another role too."""
        return list(
            dict.fromkeys([*self.places, *self.joined, *self.indicators, *self.ids, *self.watched])
        )


def key_of(name: object) -> str:
    """`Sentence 1`, `sentence_1` and `SENTENCE1` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(name)).casefold()))


def is_called_id(name: str) -> bool:
    return bool(_ID.search(name))


class Header:
    def __init__(self, source: str, fields: Sequence[object]) -> None:
        self._source = source
        self.names = ["" if field is None else str(field).strip() for field in fields]
        self._keys = [key_of(name) for name in self.names]

    def columns(self, options: Options) -> Columns:
        columns = self._of_search(options) if self._is_search(options) else self._of_texts(options)
        joined = self._listed(options.text or options.document, "text")
        indicators = self._listed(options.label or None, "label")
        ids = self._ids(options, [*columns.places, *joined, *indicators])
        if len(set(roles := [*columns.places, *joined[1:], *indicators])) < len(roles):
            raise InputError(f"{self._source}: one column is given two roles.")
        return replace(columns, joined=joined, indicators=indicators, ids=tuple(ids))

    def _listed(self, names: Name | list[Name] | None, option: str) -> tuple[int, ...]:
        found = [self._named(name) for name in names] if isinstance(names, list) else []
        for places in found:
            self._one([(place,) for place in places], f"the {option}", f"`{option}`")
        return tuple(places[0] for places in found)

    def _ids(self, options: Options, taken: Sequence[int]) -> list[int]:
        if options.group is False:
            return []
        if options.group is not None:
            found = self._named(options.group)
            self._one([(place,) for place in found], "the group", "`group`")
            return found
        named = (place for place, name in enumerate(self.names) if is_called_id(name))
        return sorted({*named, *self._usual([*_PEOPLE, "group"])} - {*taken})

    def _is_search(self, options: Options) -> bool:
        if kind := options.named_kind:
            return kind.is_search
        if options.given(["text", "sentence1", *SEARCH_COLUMNS]):
            return bool(options.given(SEARCH_COLUMNS))
        searched = self._usual([*_DOCUMENTS, *_POSITIVES])
        return bool(self._usual(["query"]) and searched and not self._usual_sentences())

    def _of_search(self, options: Options) -> Columns:
        def find(option: str, usual: Sequence[str]) -> list[int]:
            name = getattr(options, option)
            return self._usual(usual) if name is None else self._named(name)

        found = {"query": find("query", _QUERIES)}
        negatives, lists = find("negatives", _NEGATIVES), find("positives", _POSITIVES)
        if negatives:  # beside them, a document is the positive
            lists = lists or self._usual(_DOCUMENTS)
        if lists := [] if options.document is not None else lists:
            if unused := options.given(["label", "score"]):
                raise InputError(f"{self._source}: `{unused[0]}` does not apply to positives.")
            found |= {"positives": lists} | ({"negatives": negatives} if negatives else {})
        else:
            found["document"] = find("document", _DOCUMENTS) or self._usual(_TEXTS[:2])
        for option, places in found.items():
            if not places:
                raise self._missing(f"for the {option}", f"Set `{option}`.")
        sentences = tuple(places[0] for places in found.values())
        has_candidates = "negatives" in found or self._keys[sentences[1]] == "candidate"
        kind = options.named_kind or usual_kind(is_search=True, has_candidates=has_candidates)
        option = "label" if options.score is None else "score"
        labels = []
        if not lists and options.label is not False:
            labels = find(option, RELEVANCE) or self._usual(_RARER_RELEVANCE)
        if kind.has_candidates and not labels and "negatives" not in found:
            raise self._missing("of labels or negatives", "Set `label`, or `negatives`.")
        for option, places in {**found, "label": labels}.items():
            self._one([(place,) for place in places], f"the {option}", f"`{option}`")
        target = labels[0] if labels else None
        return Columns(sentences, target, self._split(options), "label", kind, bool(lists))

    def _of_texts(self, options: Options) -> Columns:
        # Missing columns are reported before doubtful ones, which a title row may seem to have.
        sentences, kind = self._sentences(options), options.named_kind
        targets = {} if kind and not kind.target else self._targets(options)
        split = self._split(options)
        self._one(sentences, "the sentences", "`text`, or `sentence1` and `sentence2`")
        self._one([(place,) for place in targets], "the target", "`label` or `score`")
        target = next(iter(targets), None)
        role = "label" if target is None else targets[target]
        kind = kind or usual_kind(target="score" if role == "score" else "class")
        return Columns(sentences[0], target, split, role, kind)

    def _sentences(self, options: Options) -> list[tuple[int, ...]]:
        if options.text is not None:
            return [(place,) for place in self._named(options.text)]
        if options.sentence1 is not None and options.sentence2 is not None:
            firsts, seconds = self._named(options.sentence1), self._named(options.sentence2)
            return [(first, second) for first in firsts[:2] for second in seconds[:2]]
        if not (found := self._usual_sentences()):
            raise self._missing("of sentences", "Set `text`, or `sentence1` and `sentence2`.")
        return found

    def _usual_sentences(self) -> list[tuple[int, ...]]:
        pairs = [
            (first, second)
            for first_name, second_name in _PAIRS
            for first in self._usual([first_name])[:2]  # two are enough to show a duplicate
            for second in self._usual([second_name])[:2]
        ]
        paired = {place for pair in pairs for place in pair}
        return [*pairs, *((place,) for place in self._usual(_TEXTS) if place not in paired)]

    def _targets(self, options: Options) -> dict[int, Literal["label", "score"]]:
        if options.label is False:
            raise InputError(f"{self._source}: `label: false` is for queries and documents.")
        if isinstance(options.label, list):
            return {}
        if options.label is not None:
            return dict.fromkeys(self._named(options.label), "label")
        if options.score is not None:
            return dict.fromkeys(self._named(options.score), "score")
        labels, scores = self._usual(_LABELS), self._usual(_SCORES)
        if kind := options.named_kind:
            labels = labels or self._usual(kind.target_names)
        if kind and kind.target == "labels":
            return dict.fromkeys(labels, "label")
        if not labels and not scores:
            other = "translations, set `kind: bitext`; for columns of 0 and 1, `kind: multilabel`"
            if self._usual(_QUERIES) and self._usual(_DOCUMENTS):
                other = "a search, set `kind: retrieval`"
            remedy = f"Set `label` or `score`; for {other}."
            raise self._missing("of labels or scores", remedy)
        if labels and scores and kind:
            labels, scores = ([], scores) if kind.target == "score" else (labels, [])
        return {place: "label" if place in labels else "score" for place in labels + scores}

    def _split(self, options: Options) -> int | None:
        if options.split is False:
            return None
        found = self._usual(_SPLITS) if options.split is None else self._named(options.split)
        self._one([(place,) for place in found], "the split", "`split`")
        return found[0] if found else None

    def _usual(self, keys: Sequence[str]) -> list[int]:
        return [place for place, key in enumerate(self._keys) if key in keys]

    def _named(self, name: Name | list[Name]) -> list[int]:
        """Of columns that are to be joined, the first stands for all."""
        name = name[0] if isinstance(name, list) else name
        exact = [place for place, written in enumerate(self.names) if written == str(name)]
        if not (found := exact or self._usual([key_of(name)] if key_of(name) else [])):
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
