"""Sentences as tuples of tokens."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import regex

from untrained.errors import InputError

Sentence = tuple[str, ...]

# Moses makes a token of each character that it does not know as a letter or digit, which cuts
# Korean words into syllables and others at their marks. It is shown a stand-in for these:
_INSIDE_WORDS = regex.compile(
    r"""[[\p{L}\p{Nd}]--\p{ASCII}]
    | (?<=\p{L}[\p{M}\u200c\u200d]{0,30}) [[\p{M}\u200c\u200d\u180e]--[\ufe0e\ufe0f]]  # no emoji
    | (?<=\p{Cyrillic}) ['\u2019] (?=\p{Cyrillic})  # Ukrainian
    | (?<=\p{Armenian}) [\u055b\u055c\u055e] (?=\p{Armenian})
    | (?<=\p{Hebrew}) [\u05f3\u05f4]
    | (?<=[lL]) \u00b7 (?=[lL])  # Catalan
    """,
    regex.VERBOSE | regex.VERSION1,
)
_STAND_IN = "\u01c2"  # a letter without case
_CJK = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]"
_CJK_LETTER = regex.compile(rf"(?=\p{{L}}){_CJK}")
_CJK_SPACE = regex.compile(f"{_CJK_LETTER.pattern} {_CJK_LETTER.pattern}")
_CJK_CLAUSE = regex.compile(r"[\p{Han}\p{Hiragana}]{9}")  # longer than words are


class TokenisedText(tuple[str, ...]):
    """Tokens that remember their raw text, for encoders with a tokeniser of their own."""

    text: str

    def __eq__(self, other: object) -> bool:
        """Two texts with the same tokens may still get different vectors from such an encoder."""
        same_text = not isinstance(other, TokenisedText) or self.text == other.text
        return same_text and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


@cache
def _moses() -> Any:
    from sacremoses import MosesTokenizer

    return MosesTokenizer(lang="en")


@cache
def _letters_of_moses() -> frozenset[str]:
    jamo = map(chr, range(0x1100, 0x1200))  # hidden all the same, to be composed into syllables
    return frozenset(_moses().IsAlnum) - {_STAND_IN, *jamo}


def _disguised(text: str) -> tuple[str, list[str]]:
    """The text with stand-ins, and the characters that they stand for."""
    if text.isascii():
        return text, []
    # Chinese and Japanese that no one has split into words are best read a character at a time.
    is_segmented = _CJK_SPACE.search(text) and not _CJK_CLAUSE.search(text)
    hidden = []

    def hide(match: regex.Match[str]) -> str:
        character = match[0]
        if character in _letters_of_moses() or (not is_segmented and _CJK_LETTER.match(character)):
            return character
        hidden.append(character)
        return _STAND_IN

    return _INSIDE_WORDS.sub(hide, text), hidden


def _split_by_moses(text: str) -> list[str]:
    return _moses().tokenize(text, escape=False)


def tokenise(text: str) -> TokenisedText:
    """Splits raw text with the Moses rules, unescaped, as SentEval prepares SICK.

    Words stay whole in every script, with their marks and joiners.
    """
    disguised, hidden = _disguised(text)
    words = _split_by_moses(disguised)
    if hidden:
        parts = " ".join(words).split(_STAND_IN)
        restored = "".join(part + own for part, own in zip(parts, [*hidden, ""], strict=True))
        words = unicodedata.normalize("NFC", restored).split()  # as word vectors spell accents
    tokens = TokenisedText(words)
    tokens.text = text
    return tokens


def as_text(sentence: Sentence) -> str:
    return sentence.text if isinstance(sentence, TokenisedText) else " ".join(sentence)


def is_plain_moses(sentence: Sentence) -> bool:
    """Whether Moses alone makes these tokens of the sentence's text, which then identifies them."""
    if isinstance(sentence, TokenisedText) and not _disguised(sentence.text)[1]:
        return True
    return _split_by_moses(as_text(sentence)) == list(sentence)


def as_sentences(sentences: Iterable[str | Sequence[str]]) -> list[Sentence]:
    """Tokenises raw strings, and takes token lists as they are."""
    if isinstance(sentences, str):
        raise InputError("Expected a list of sentences but got one string; put it in a list.")
    return [_as_sentence(sentence, index) for index, sentence in enumerate(sentences)]


def _as_sentence(sentence: str | Sequence[str], index: int) -> Sentence:
    if isinstance(sentence, str):
        return tokenise(sentence)
    if isinstance(sentence, Iterable):
        tokens = sentence if isinstance(sentence, tuple) else tuple(sentence)
        if all(isinstance(token, str) for token in tokens):
            return tokens
    raise InputError(f"Sentence {index} is neither text nor a list of tokens: {sentence!r:.80}")


def distinct(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[int]]:
    """The distinct sentences in sorted order, and the place of each given one among them."""
    unique = sorted(dict.fromkeys(sentences))
    place = {sentence: index for index, sentence in enumerate(unique)}
    return unique, [place[sentence] for sentence in sentences]
