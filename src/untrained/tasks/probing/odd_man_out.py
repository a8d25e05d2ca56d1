"""SOMO: whether a noun or verb was replaced by one that fits its neighbours but not the sense."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.sampling import Example, balanced, one_of_each
from untrained.tasks.probing.sentences import Passage, is_word, lot

_FREQUENT = 3000  # more than one token in so many: too vague a word to be out of place
_SIMILAR = 3  # counts that differ by no more than this factor
_MOST_REUSED = 0.25  # of a word's own count, so that a few words do not fill the changed class
_MOST_TRIED = 50  # replacements for one word, so that time grows in step with the corpus
# Dev and test have few sentences, and so need more than their share of words to find replacements.
_WORD_PARTS = 3 * ["tr"] + 2 * ["va"] + 3 * ["te"]
_COMPLEMENTS = ("obj", "iobj", "ccomp", "xcomp", "expl", "det", "nummod")
_BOUND = ("fixed", "flat", "compound")  # parts of an expression, such as `give up`


class _Slot(NamedTuple):
    place: int
    lemma: str
    frame: int  # what a replacement must have in common with the word, somewhere in the corpus


class _Filler(NamedTuple):
    word: str
    lower: str
    lemma: str
    uses: int  # in the corpus


def odd_man_out(corpus: Corpus) -> list[Example]:
    """Changed (C) or original (O)."""
    return balanced(one_of_each(_Replacer(corpus).versions()), "OC")


class _Replacer:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._bigrams = Counter(
            pair for one in corpus.passages for pair in pairwise([*map(str.lower, one.tokens), ""])
        )
        self._put_in = Counter[str]()
        self._part_of = cache(_part_of)
        self._frames: dict[Hashable, int] = {}  # numbered, since most recur
        self._slots = {passage: list(self._slots_of(passage)) for passage in corpus.clauses}
        self._fillers: list[list[_Filler]] = [[] for _ in self._frames]
        seen = set()
        for passage, slots in self._slots.items():
            for place, lemma, frame in slots:
                if (frame, word := passage.tokens[place]) not in seen:
                    seen.add((frame, word))
                    lower = word.lower()
                    self._fillers[frame].append(_Filler(word, lower, lemma, corpus.counts[lower]))

    def versions(self) -> Iterator[tuple[Example, Example]]:
        for passage, slots in self._slots.items():
            tokens = passage.tokens
            for part, slot in self._in_turn(passage, slots):
                if word := self._replacement(passage, slot):
                    self._put_in[word] += 1
                    changed = (*tokens[: slot.place], word, *tokens[slot.place + 1 :])
                    if not self._corpus.has(changed):
                        yield (
                            Example(part, "O", tokens, len(tokens), tokens[slot.place]),
                            Example(part, "C", changed, len(tokens), word),
                        )
                    break

    def _in_turn(self, passage: Passage, slots: list[_Slot]) -> list[tuple[str, _Slot]]:
        """The words of the sentence's partition, then any others that it may follow to theirs."""
        tokens, home = passage.tokens, self._corpus.part[passage]
        found = [(self._part_of(tokens[slot.place]), slot) for slot in slots]
        found = [one for one in found if one[0] == home or not self._corpus.is_bound(passage)]
        return sorted(found, key=lambda one: (one[0] != home, lot(str(one[1].place), *tokens)))

    def _slots_of(self, passage: Passage) -> Iterator[_Slot]:
        """The token before is part of the frame, so `an` and French `l'` still get a vowel."""
        for number, word in enumerate(passage.words):
            form, place = word.form, passage.places[number]
            if word.tag not in ("NOUN", "VERB") or word.relation in _BOUND or not place:
                continue
            if not (passage.is_token(number) and is_word(form) and len(form) > 1):
                continue
            if self._corpus.is_frequent(form, _FREQUENT):
                continue
            relations = {passage.words[one].relation for one in passage.dependents(number)}
            if relations & {"fixed", "flat"} or (word.tag == "VERB" and "compound" in relations):
                continue
            takes = frozenset(relations.intersection(_COMPLEMENTS))
            before, case = passage.tokens[place - 1].lower(), (form.islower(), form.istitle())
            frame = self._part_of(form), before, case, word.tag, word.features, takes
            yield _Slot(place, word.lemma, self._frames.setdefault(frame, len(self._frames)))

    def _replacement(self, passage: Passage, slot: _Slot) -> str | None:
        tokens = [*map(str.lower, passage.tokens), ""]
        before, old, after = tokens[slot.place - 1 : slot.place + 2]
        # Without this sentence, which a probe or a model has not seen either.
        alone = self._corpus.counts[old] - 1
        left, right = self._bigrams[before, old] - 1, self._bigrams[old, after] - 1
        if not left:
            return None
        fillers = self._fillers[slot.frame]
        start, distances = lot("SOMO", *tokens), {}
        for step in range(min(len(fillers), _MOST_TRIED)):
            word, lower, lemma, uses = fillers[(start + step) % len(fillers)]
            # First what needs no look-up in the large tables, and rules most words out.
            if uses > _SIMILAR * alone or alone > _SIMILAR * uses:
                continue
            if self._put_in.get(word, 0) >= uses * _MOST_REUSED:
                continue
            ratios = (
                _ratio(uses, alone),
                _ratio(self._bigrams.get((before, lower), 0), left),
                _ratio(self._bigrams.get((lower, after), 0), right),
            )
            if max(ratios) <= _SIMILAR and lemma != slot.lemma and lower not in tokens:
                distances[word] = math.prod(ratios)
        return min(distances, key=distances.__getitem__, default=None)


def _part_of(word: str) -> str:
    """The one partition in which the word may be taken out or put in."""
    return _WORD_PARTS[lot("word", word.lower()) % len(_WORD_PARTS)]


def _ratio(first: int, second: int) -> float:
    """Of the larger count to the smaller."""
    if first == second:
        return 1
    return max(first, second) / min(first, second) if first and second else math.inf
