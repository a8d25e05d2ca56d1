"""The sentences that the tasks draw on, each with its partition."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

import regex

from untrained.tasks.probing.sentences import Passage, has_address, is_word, lot

SHORTEST, LONGEST = 5, 28  # in tokens
SHARES = {"tr": 0.7, "va": 0.1, "te": 0.2}  # of the sentences, by SentEval's marks

_RUN = 20  # so many sentences in a row stand for a document where none can be used
_LARGEST_DOCUMENT = 0.05  # of the corpus; a larger one would fill most of a partition
_UD_RELATIONS = """
    acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
    dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis
    punct reparandum root vocative xcomp
""".split()  # noqa: SIM905
_MOST_SLIPS = 0.01  # of the words; more with other relations mean another scheme of annotation
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


class Corpus:
    """Distinct sentences in an order of their own, whatever the files' names and order."""

    def __init__(self, files: Iterable[Iterable[Passage]]) -> None:
        copies: dict[str, list[tuple[str, Passage]]] = defaultdict(list)
        for passages in files:
            for run, passage in _with_runs(filter(_is_prose, passages)):
                copies[letters_of(passage.tokens)].append((run, passage))
        self._letters = set(copies)
        kept = [min(own, key=_precedence) for own in copies.values()]
        kept.sort(key=lambda pair: lot(*pair[1].tokens))
        sizes = Counter(passage.document for _, passage in kept)
        whole = {name for name, size in sizes.items() if size <= _LARGEST_DOCUMENT * len(kept)}
        whole.discard("")
        groups = {one: one.document if one.document in whole else run for run, one in kept}
        parts = _partitioned(Counter(groups.values()))
        self.part = {passage: parts[group] for passage, group in groups.items()}
        self.passages = list(self.part)
        self._documents = whole

    def is_bound(self, passage: Passage) -> bool:
        """Whether it must stay with its document. Otherwise it may follow its target word."""
        return passage.document in self._documents

    def has(self, tokens: Iterable[str]) -> bool:
        return letters_of(tokens) in self._letters

    @cached_property
    def clauses(self) -> list[Passage]:
        """Those that have a tree and are well formed."""
        return [passage for passage in self.passages if passage.words and passage.is_well_formed]

    @cached_property
    def foreign_relations(self) -> list[str]:
        """The commonest first, if the trees follow another scheme than UD 2, as spaCy's may."""
        found = Counter(word.relation for passage in self.passages for word in passage.words)
        foreign = [name for name, _ in found.most_common() if name not in (*_UD_RELATIONS, "ROOT")]
        return foreign if sum(found[name] for name in foreign) > _MOST_SLIPS * found.total() else []

    @cached_property
    def counts(self) -> Counter[str]:
        """Of each token, in lower case."""
        return Counter(token.lower() for passage in self.passages for token in passage.tokens)

    @cached_property
    def _size(self) -> int:
        return self.counts.total()

    def is_frequent(self, token: str, one_in: int) -> bool:
        """In a small corpus any word is one token in a few thousand, so 20 are never many."""
        return self.counts[token.lower()] > max(20, self._size / one_in)

    @cached_property
    def inner_counts(self) -> Counter[str]:
        """Of each token after a word, where a capital belongs to the token itself."""
        pairs = (pair for passage in self.passages for pair in pairwise(passage.tokens))
        return Counter(token for before, token in pairs if is_word(before))


def letters_of(tokens: Iterable[str]) -> str:
    """The same for sentences that differ only in case, numbers, spacing or punctuation."""
    return _NOT_LETTERS.sub("", "".join(tokens).casefold())


def _is_prose(passage: Passage) -> bool:
    tokens = passage.tokens
    return (
        SHORTEST <= len(tokens) <= LONGEST
        and 2 * sum(map(is_word, tokens)) > len(tokens)
        and not has_address(" ".join(tokens))
    )


def _with_runs(passages: Iterable[Passage]) -> Iterator[tuple[str, Passage]]:
    """A run is named by its first sentence."""
    run = ""
    for number, passage in enumerate(passages):
        if number % _RUN == 0:
            run = " ".join(passage.tokens)
        yield run, passage


def _precedence(copy: tuple[str, Passage]) -> tuple[object, ...]:
    run, passage = copy
    return not passage.words, passage.document, passage.tokens, run, passage.words, passage.heads


def _partitioned(sizes: Counter[str]) -> dict[str, str]:
    """Gives each group in turn, the large ones first, to the partition that is least full."""
    filled, parts = dict.fromkeys(SHARES, 0.0), {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], lot(group), group)):
        parts[group] = part = min(filled, key=filled.__getitem__)
        filled[part] += sizes[group] / SHARES[part]
    return parts
