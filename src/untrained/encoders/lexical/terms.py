"""From text to the terms that BM25 counts, in any language."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache
from itertools import chain
from typing import Any

import regex

from untrained.encoders.lexical.counting import queries_among
from untrained.encoders.lexical.languages import ENGLISH, LATIN, Language, languages_of
from untrained.encoders.scripts import (
    IN_WORD,
    MARK,
    SOUTHEAST_ASIAN,
    STRAY_SHARE,
    SYLLABIC,
    folded,
    letters,
    script_of,
)
from untrained.raw_text import role_of
from untrained.text import Sentence, as_text

AUTO = "auto"

_ENGLISH_NAMES = ("en", "english", "porter")
_DOTLESS_I = ("tr", "turkish", "az")
# Korean has spaces, but writes its particles onto the word, and Snowball has no stemmer for it.
_SYLLABLE = rf"[{SYLLABIC}[\p{{Hangul}}&&\p{{L}}]]"
_SPACED = rf"[{IN_WORD}--\p{{Hangul}}]"
_RUNS = regex.compile(
    rf"(?V1)({_SPACED}[{_SPACED}{MARK}]*)"
    rf"|({_SYLLABLE}[{_SYLLABLE}{MARK}]*)"
    rf"|({SOUTHEAST_ASIAN}[{SOUTHEAST_ASIAN}{MARK}]*)"
)
_ASCII_WORD = re.compile(r"\w+")
_WORD_OF_BM25S = re.compile(r"\w\w+")
_TURKISH_ENDING = re.compile(r"(?<=\w)['\u2019][^\W\d]+")  # of a name, as in Ankara'da


@dataclass(frozen=True)
class Analyser:
    """Words without stop words, stemmed; or n-grams of letters where no spaces mark the words."""

    stemmer: str | None
    stop_words: str | None
    languages: dict[str, Language]  # by script, the commonest first; others count as English
    english_stop_words: str = "english"  # bm25s has a longer list too

    def terms(self, texts: Iterable[str]) -> Iterator[list[str]]:
        term_of = cache(self._term)
        stopped = stop_list(self.stop_words) if self.stop_words != AUTO else frozenset()
        for words, ngrams in map(self.split, texts):
            yield [
                *(term for term in map(term_of, words) if term is not None),
                *(ngram for ngram in ngrams if ngram not in stopped),
            ]

    def split(self, text: str) -> tuple[list[str], list[str]]:
        """The words, and the n-grams. English has no words of one letter, as in bm25s."""
        turkish = self.languages.get(LATIN, ENGLISH).name in _DOTLESS_I
        text = folded(_TURKISH_ENDING.sub("", text) if turkish else text, turkish)
        english = next(iter(self.languages.values()), ENGLISH).name in _ENGLISH_NAMES
        if text.isascii():
            return (_WORD_OF_BM25S if english else _ASCII_WORD).findall(text), []
        words, ngrams = [], []
        for word, syllables, southeast_asian in _RUNS.findall(text):
            if not word:  # a Thai letter says less than a Chinese one, so its n-grams are longer
                ngrams += _ngrams(syllables, 2) if syllables else _ngrams(southeast_asian, 3)
            elif len(word) > 1 or not english:
                words.append(word)
        return words, ngrams

    def missed_by_bm25s(self, text: str) -> float:
        """The share of the text's words and n-grams that bm25s's tokeniser would not find."""
        if text.isascii():
            return 0.0
        ours, theirs = {*chain(*self.split(text))}, _WORD_OF_BM25S.findall(text.lower())
        return len(ours.difference(theirs)) / max(len(ours), 1)

    def _term(self, word: str) -> str | None:
        name, has_rival = self.languages.get(script_of(word), ENGLISH)
        stemmer, stop_words = self.stemmer, self.stop_words
        if stemmer not in (AUTO, None):
            name = "english" if stemmer in _ENGLISH_NAMES else stemmer
        if stop_words == AUTO:  # German's would take "war" and "die" from English documents
            stop_words = None if has_rival else name
        if word in stop_list(self.english_stop_words if stop_words == "en" else stop_words):
            return None
        return _stemmer(name if stemmer == AUTO else stemmer)(word)


@dataclass(frozen=True)
class TermSplitter:
    """BM25's settings, which with a corpus give an analyser."""

    stemmer: str | None
    stop_words: str | None

    def analyser(
        self, training: Sequence[Sentence], everything: Sequence[Sentence]
    ) -> Analyser | None:
        """None for English, which bm25s's own tokeniser splits as published scores have it."""
        documents = documents_among(training)
        named = self.stemmer not in (AUTO, None)  # which settles the language
        languages = {LATIN: Language(str(self.stemmer))} if named else languages_of(documents)
        analyser = Analyser(self.stemmer, self.stop_words, languages)
        if any(own.name not in _ENGLISH_NAMES for own in languages.values()):
            return analyser
        if any(map(analyser.missed_by_bm25s, queries_among(everything))):
            return analyser
        # A few documents may quote a name in another script, but none may be written in one.
        missed = [*filter(None, map(analyser.missed_by_bm25s, documents))]
        are_stray = len(missed) <= STRAY_SHARE * len(documents) and max(missed, default=0) <= 0.5
        return None if are_stray else analyser

    def label(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> str:
        """Such as `de` or `en-ru`, with `*` after a language that gives no stop words."""
        if not (analyser := self.analyser(training, everything)):
            return ""
        found = [own for own in analyser.languages.values() if own.name]
        names = "-".join(own.name + "*" * own.has_rival for own in found) or "scripts"
        return names if self.stop_words == AUTO else f"{names}/{self.stop_words}"

    def terms_of_bm25s(self, texts: list[str]) -> list[list[str]]:
        import bm25s
        from Stemmer import Stemmer

        stemmer, stop_words = ("english" if own == AUTO else own for own in astuple(self))
        return bm25s.tokenize(
            texts,
            stopwords=stop_words,
            stemmer=stemmer and Stemmer(stemmer),
            return_ids=False,
            show_progress=False,
        )


def documents_among(sentences: Iterable[Sentence]) -> list[str]:
    return [as_text(one) for one in sentences if role_of(one) != "query"]


def _ngrams(run: str, longest: int) -> list[str]:
    own = letters(run)
    spans = ((start, start + n) for n in range(1, longest + 1) for start in range(len(own) - n + 1))
    return ["".join(own[start:end]) for start, end in spans]


@cache
def stop_list(language: str | None) -> frozenset[str]:
    """Empty if bm25s has none for the language."""
    from bm25s.tokenization import Tokenizer  # slow to import

    with suppress(ValueError):
        return frozenset(Tokenizer(stopwords=language).stopwords or ())
    return frozenset()


def _stemmer(language: str | None) -> Callable[[str], Any]:
    """It changes nothing if Snowball has none for the language."""
    from Stemmer import Stemmer

    with suppress(KeyError):
        return Stemmer(language, 0).stemWord if language else str
    return str
