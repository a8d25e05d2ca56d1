"""A sentence of a corpus, with its dependency tree if the corpus has trees."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from untrained.text import Sentence

ROOT = -1  # the head of the word that has none

_WORD = regex.compile(r"(?:[\p{L}\p{M}\u200c\u200d]+['\u2019-])*[\p{L}\p{M}\u200c\u200d]+")
_ADDRESS = regex.compile(r"://|www\.|\w@\w")
_PUNCTUATION = regex.compile(r"\p{P}+")
_QUOTATION_MARK = regex.compile(r"[\p{Quotation_Mark}`]+")
_UNSPACED = r"[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=SA}\u3000-\u303f\uff00-\uff65]"
_NEEDLESS_SPACE = regex.compile(rf"(?<={_UNSPACED}) | (?={_UNSPACED})")


class Word(NamedTuple):
    """A syntactic word, as Universal Dependencies annotates it."""

    form: str
    lemma: str
    tag: str  # the part of speech
    features: str  # as in `Number=Sing|Person=3`
    relation: str  # to its head
    subtype: str  # of the relation, as `pass` in `nsubj:pass`

    def feature(self, name: str) -> str:
        return f"|{self.features}".partition(f"|{name}=")[2].partition("|")[0]


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    """Tokens are what is written, so French `du` is one, though it is the words `de` and `le`."""

    tokens: Sentence
    document: str  # empty if the corpus marks none
    words: Sequence[Word] = ()
    heads: Sequence[int] = ()  # for each word, the number of its head among the words
    places: Sequence[int] = ()  # for each word, the number of its first token

    @property
    def root(self) -> int:
        return self.heads.index(ROOT)

    def dependents(self, head: int, *relations: str) -> list[int]:
        """In order. With no `relations`, all of them."""
        return [
            number
            for number, own in enumerate(self.heads)
            if own == head and (not relations or self.words[number].relation in relations)
        ]

    def ancestors(self, number: int) -> list[int]:
        """From the word itself up to the root."""
        found = [number]
        while (head := self.heads[found[-1]]) != ROOT:
            found.append(head)
        return found

    def is_token(self, number: int) -> bool:
        """Whether the word is written as one token of its own."""
        place = self.places[number]
        return self.tokens[place] == self.words[number].form and self.places.count(place) == 1

    @property
    def is_well_formed(self) -> bool:
        """Whether it is one whole clause with no slip in it, as far as the annotation tells."""
        if not self.words:
            return True
        slips = ("goeswith", "reparandum", "list", "dep")
        if any(word.relation in slips or word.feature("Typo") for word in self.words):
            return False
        root = self.words[self.root]
        is_finite = root.tag == "VERB" and root.feature("VerbForm") in ("Fin", "")
        return is_finite or bool(self.dependents(self.root, "aux", "cop"))

    @property
    def has_quotation_marks(self) -> bool:
        return any(map(_QUOTATION_MARK.fullmatch, self.tokens))


def is_word(token: str) -> bool:
    """Letters, with any hyphen or apostrophe between them."""
    return token.isalpha() or bool(_WORD.fullmatch(token))


def is_punctuation(token: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(token))


def has_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def as_written(tokens: Iterable[str]) -> str:
    """With no space beside a character of Chinese, Japanese, Thai and such scripts."""
    return _NEEDLESS_SPACE.sub("", " ".join(tokens))


def lot(*texts: str) -> int:
    """A random number that the texts seed. No generator is shared, so order plays no part."""
    return int.from_bytes(hashlib.blake2b("\t".join(texts).encode(), digest_size=8).digest(), "big")
