"""The controls that the tasks share: balance, matched strata, and words kept apart."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from untrained.tasks.probing.corpus import LONGEST, SHARES
from untrained.tasks.probing.sentences import lot
from untrained.text import Sentence

MOST_ROWS = {"tr": 100_000, "va": 10_000, "te": 10_000}  # as SentEval's files have

_BIN_ENDS = (8, 12, 16, 20, 25, LONGEST)


class Unsupported(Exception):
    """Why a corpus cannot give a task."""


class Example(NamedTuple):
    part: str
    label: str
    tokens: Sentence
    stratum: Hashable = None  # what must say nothing of the label
    target: str = ""  # the word that the row is about


def length_bin(tokens: Sentence) -> int:
    return bisect_left(_BIN_ENDS, len(tokens))


def balanced(examples: Iterable[Example], labels: Collection[str]) -> list[Example]:
    """As many rows as leave every label equally common in each stratum of each partition."""
    cells: dict[tuple[str, Hashable], dict[str, list[Example]]]
    cells = defaultdict(lambda: {label: [] for label in labels})
    for example in examples:
        if example.label in labels:
            cells[example.part, example.stratum][example.label].append(example)
    sets: dict[str, list[tuple[Example, ...]]] = {part: [] for part in SHARES}  # one row a label
    for (part, _), by_label in cells.items():
        sets[part] += zip(*by_label.values(), strict=False)
    rows = []
    for part, own in sets.items():
        own.sort(key=lambda one: lot("set", *one[0].tokens))
        kept = (row for one in own[: MOST_ROWS[part] // len(labels)] for row in one)
        rows += sorted(kept, key=lambda row: lot("row", *row.tokens))
    return rows


def one_of_each(versions: Iterable[tuple[Example, Example]]) -> Iterator[Example]:
    """Each sentence as it is or changed, by turns. Both classes thus have the same sources."""
    turns: dict[Hashable, Iterator[int]] = defaultdict(lambda: cycle((0, 1)))
    for pair in versions:
        yield pair[next(turns[pair[0].part, pair[0].stratum])]


class Use(NamedTuple):
    """A row about one word."""

    lemma: str
    row: Example
    is_bound: bool  # to the partition of its document


def words_apart(uses: Sequence[Use]) -> Iterator[Example]:
    """Keeps each lemma in the partition where it is commonest for the partition's size.

    Its other rows move there, or are dropped if they are bound. A form that two lemmas share,
    such as `found`, stays with the first that has it.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for lemma, row, _ in uses:
        counts[lemma][row.part] += 1
    homes = {
        lemma: max(SHARES, key=lambda part: own[part] / SHARES[part])
        for lemma, own in counts.items()
    }
    forms: dict[str, str] = {}
    for lemma, row, is_bound in uses:
        home = homes[lemma]
        if (row.part == home or not is_bound) and forms.setdefault(
            row.target.lower(), home
        ) == home:
            yield row._replace(part=home)
