"""Splits raw text into the words that a file of word vectors has, where Moses's tokens miss."""

import string
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

import regex

from untrained.encoders.scripts import MARK, UNSPACED, letters
from untrained.text import Sentence, TokenisedText, tokenise
from untrained.vectors.cache import FileVectors

_LONGEST_WORD = 12  # in letters
_RUN = regex.compile(rf"(?V1)({UNSPACED}[{UNSPACED}{MARK}]*)")
# Vectors that tell capitals apart have one of these: Latin, Greek and Cyrillic letters.
_CAPITALS = [
    "The",
    *string.ascii_uppercase,
    *map(chr, [*range(0x391, 0x3AA), *range(0x410, 0x430)]),
]


@dataclass(frozen=True)
class Segmenter:
    """Text without spaces becomes the longest words that the vectors know, from left to right.

    If the vectors have no capitals, a word that they do not know is put in lower case. Lists of
    tokens stay as they are.
    """

    vectors: FileVectors
    may_lower: bool

    @cached_property
    def _lowers(self) -> bool:
        return self.may_lower and not self.vectors.knows(_CAPITALS).any()

    def split(self, sentence: Sentence) -> Sentence:
        if not isinstance(sentence, TokenisedText):
            return sentence
        text = sentence.text
        words: Sentence = sentence
        if not text.isascii() and _RUN.search(text):
            words = tuple(self._segmented(unicodedata.normalize("NFC", text)))
        if self._lowers and text != text.lower():
            words = tuple(_cased_as_known(self.vectors, word) for word in words)
        return words

    def label(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> str:
        raw = (one for one in everything if isinstance(one, TokenisedText))
        # Tokenising is slow, and most texts need none to show that they stay as they are.
        doubtful = (
            one
            for one in raw
            if (self._lowers and one.text != one.text.lower())
            or (not one.text.isascii() and _RUN.search(one.text))
        )
        return "words" if any(self.split(one) != tuple(one) for one in doubtful) else ""

    def _segmented(self, text: str) -> Iterator[str]:
        for unspaced, parts in groupby(text.split(), lambda part: bool(_RUN.search(part))):
            if unspaced:
                yield from (word for part in parts for word in _words_in(self.vectors, part))
            else:
                yield from tokenise(" ".join(parts))


@lru_cache(maxsize=1 << 16)
def _cased_as_known(vectors: FileVectors, word: str) -> str:
    lower = word.replace("İ", "i").lower()
    known, lower_known = vectors.knows([word, lower])
    return lower if lower_known and not known else word


@lru_cache(maxsize=1 << 16)
def _words_in(vectors: FileVectors, part: str) -> tuple[str, ...]:
    """Of what stands between two spaces."""
    if vectors.knows([part])[0]:
        return (part,)
    words = list[str]()
    for place, piece in enumerate(_RUN.split(part)):  # the runs are at the odd places
        if piece:
            words += _longest_words(vectors, letters(piece)) if place % 2 else tokenise(piece)
    return tuple(words)


def _longest_words(vectors: FileVectors, run: list[str]) -> Iterator[str]:
    start = 0
    while start < len(run):
        ends = range(start + 1, min(start + _LONGEST_WORD, len(run)) + 1)
        candidates = ["".join(run[start:end]) for end in ends]
        place = int(max(vectors.knows(candidates).nonzero()[0], default=0))
        yield candidates[place]
        start = ends[place]
