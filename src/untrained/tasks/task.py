"""A task in memory, wherever it came from."""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from untrained.io.files import canonical_json
from untrained.numbering import first_rows
from untrained.raw_text import RawText, length_of, role_of
from untrained.text import Sentence, as_text, is_plain_moses


@dataclass(frozen=True)
class Origin:
    """Where a task lies on disk, in JSON values, so that a queued job can read it again."""

    # "demo", "senteval" for the other tasks of a data folder, "mteb", "file" for a user's table,
    # or "probing" for one that was built from a corpus
    data: str
    location: dict[str, Any]

    def as_item(self) -> Any:
        """What names it in the list `tasks=`."""
        return self.location if self.data == "file" else self.location["task"]


@dataclass(frozen=True, eq=False)
class Split:
    """Rows in file order: one column of sentences, or two for pairs, and a target for each."""

    columns: tuple[list[Sentence], ...]
    targets: np.ndarray  # class numbers (int64), scores (float64), or [rows, labels] of 0 and 1
    # For queries: rows of a query's number, a document's number and its relevance, by query.
    # For a user's documents: rows of a query's number and a document that it may not find.
    judgements: np.ndarray | None = None
    # In a user's table: rows with one number share a fold, and are one unit of an interval.
    groups: np.ndarray | None = None
    # What finds each row in its source: its number in a user's table, or a query's id.
    ids: Sequence[int | str] | None = None

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class Rules:
    """Where one task is treated unlike the rest of its kind."""

    reports_f1: bool = False  # MRPC
    inference: bool = False  # SNLI: its own row order, pair features and training schedule
    alternates: bool = False  # SNLI and STS12-16: batches of the two columns take turns
    unsorted: bool = False  # SimCSE's cosine tasks: batches are in the file's order
    linear_only: bool = False  # WC: never a hidden layer
    rescales_scores: bool = False  # users' scores, which need not lie between 0 and 5
    is_user_table: bool = False  # groups stay in one fold, and only a match is retrieved
    metric: str | None = None  # the main metric, where it is not the kind's usual one
    mteb: Mapping[str, int] = field(default_factory=dict)  # that package's settings of its draws


@dataclass(frozen=True, eq=False)
class Task:
    """The splits that are present decide the validation scheme.

    train              nested cross-validation
    train, test        cross-validation on train
    train, dev, test   a fixed split

    A kind that trains nothing has `test` alone, or named subsets in its place. Where `test` holds
    queries, they search the split `documents`.
    """

    name: str
    kind: str  # the name of the module in `evaluation.kinds` that scores it
    splits: dict[str, Split]
    classes: tuple[str, ...] = ()
    rules: Rules = Rules()
    origin: Origin | None = None  # none for a task that exists only in memory

    @property
    def is_synthetic(self) -> bool:
        return self.origin is not None and self.origin.data == "demo"

    @property
    def tested(self) -> dict[str, Split]:
        """The test split, or else all, since every row is then tested in turn."""
        return {"test": self.splits["test"]} if "test" in self.splits else self.splits

    @property
    def tested_targets(self) -> np.ndarray:
        return np.concatenate([split.targets for split in self.tested.values()])

    @property
    def tested_texts(self) -> list[tuple[Sentence, ...]]:
        return [row for split in self.tested.values() for row in zip(*split.columns, strict=True)]

    @property
    def tested_ids(self) -> Sequence[int | str]:
        """The rows' own, or else their numbers from 1."""
        first, *others = self.tested.values()
        return first.ids if first.ids and not others else range(1, len(self.tested_targets) + 1)

    @cached_property
    def text_numbers(self) -> dict[str, np.ndarray]:
        """A number for each row of each split: the same for the same texts, in either order.

        Case and spacing do not count, since many encoders cannot see them.
        """
        numbers: dict[frozenset[str], int] = {}
        return {
            name: np.array(
                [
                    numbers.setdefault(frozenset(folded(as_text(one)) for one in row), len(numbers))
                    for row in zip(*split.columns, strict=True)
                ]
            )
            for name, split in self.splits.items()
        }

    def groups(self, name: str) -> np.ndarray:
        """A number for each row of a split: its own groups, or else equal texts."""
        own = self.splits[name].groups
        return self.text_numbers[name] if own is None else own

    @property
    def test_groups(self) -> np.ndarray | None:
        """The test rows' own groups. A published task has none."""
        return self.splits["test"].groups if "test" in self.splits else None

    def sentences(self) -> Iterator[Sentence]:
        for split in self.splits.values():
            for column in split.columns:
                yield from column

    def fitted_on(self) -> list[Sentence]:
        """The sentences that an encoder may take its statistics from."""
        own = self.splits.get("train") or self.splits.get("documents")
        return [one for column in own.columns for one in column] if own else [*self.sentences()]

    def order(self, split: Split) -> np.ndarray:
        """SentEval's row order, which decides folds and batches: by lengths, then by target."""
        if self.rules.unsorted:
            return np.arange(len(split))
        lengths = [np.array([*map(length_of, column)]) for column in split.columns]
        keys = [*lengths, *np.atleast_2d(split.targets.T)]
        if self.rules.inference:
            keys = [*reversed(lengths), np.array(self.classes)[split.targets]]
        return np.lexsort(keys[::-1])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content as read, so a file's line endings or location play no part."""
        content = hashlib.sha256(canonical_json([self.kind, len(self.classes)]).encode())
        for name, split in self.splits.items():
            texts = [[*map(_identifying_text, column)] for column in split.columns]
            content.update(canonical_json([name, texts, split.targets.tolist()]).encode())
            if split.judgements is not None:
                content.update(canonical_json(split.judgements.tolist()).encode())
        # Most tokens follow from the text. Those that do not, such as a user's own, count too.
        tokenised = (one for one in self.sentences() if not isinstance(one, RawText))
        if self.rules.is_user_table and not all(map(is_plain_moses, tokenised)):
            content.update(canonical_json(list(self.sentences())).encode())
        if self.rules.is_user_table and "train" in self.splits:
            content.update(self._grouping_mark())
        if self.rules.metric not in (None, "accuracy" if self.classes else None):
            content.update(canonical_json(self.rules.metric).encode())
        if self.rules.mteb:
            content.update(canonical_json(self.rules.mteb).encode())
        return content.hexdigest()[:20]

    def _grouping_mark(self) -> bytes:
        """What decides the folds besides the texts. Where no rows are grouped, nothing."""
        groups, equal = (
            first_rows(own).tolist() for own in (self.groups("train"), self.text_numbers["train"])
        )
        if groups != equal:
            return canonical_json(groups).encode()
        has_repeats = len(set(equal)) < len(equal)
        return b"equal texts in one fold" if has_repeats and "dev" not in self.splits else b""


def _identifying_text(sentence: Sentence) -> str:
    """A corpus is too large to copy into one string, so a document stands there as its hash."""
    text = as_text(sentence)
    return id_of(text) if role_of(sentence) == "document" else text


def id_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
