"""What a word is in every script, for the encoders that count or look up words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Protocol

import regex

from untrained.encoders.base import Encoder
from untrained.text import Sentence

# Chinese, Japanese and Yi; and Thai, Lao, Khmer, Burmese and their kin. Neither has spaces.
SYLLABIC = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Yi}]&&[\p{L}\p{Nl}]]"
SOUTHEAST_ASIAN = r"[\p{Line_Break=Complex_Context}&&\p{L}]"
UNSPACED = f"[{SYLLABIC}{SOUTHEAST_ASIAN}]"
MARK = r"[\p{M}--[\ufe0e\ufe0f\u20e3]]"  # those three make emoji
IN_WORD = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}]"
STRAY_SHARE = 0.02  # of English texts, which may quote other scripts and be split as English

_NOT_PLAIN = regex.compile(rf"(?V1)[{UNSPACED}{MARK}]")
_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(rf"(?V1).{MARK}*")
_WORD_OR_SIGN = regex.compile(rf"(?V1){UNSPACED}{MARK}*|{IN_WORD}[{IN_WORD}{MARK}]*|[^\s\x1c-\x1f]")
_ASCII_WORD_OR_SIGN = re.compile(r"\w+|[^\w\s]")  # the same, several times as fast
# Full and half widths, the shapes of Arabic letters, and the radicals that PDFs put for Han.
_VARIANTS = re.compile("[\uff01-\uffdc\ufb1d-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
_OPTIONAL = regex.compile(
    r"""[\u0640\u064b-\u065f\u0670]  # Arabic's vowel signs and stretches
    | [\p{Hebrew}&&\p{M}]
    | [\u0300\u0301] (?<=\p{Cyrillic}.)  # stress
    | [\u200c\u200d] (?<=[\p{M}--\p{Inherited}].)  # they choose a conjunct's shape in India
    | \u200b (?<=\p{Line_Break=Complex_Context}.)  # only some writers put it between words
    | \u00ad  # a soft hyphen
    | [\ufe00-\ufe0d\U000e0100-\U000e01ef]  # they choose a glyph
    """,
    regex.VERBOSE | regex.VERSION1,
)


class Splitter(Protocol):
    """An encoder's `_splitter`, if it has one. It is hashable, so that its labels can be kept."""

    def label(self, training: Sequence[Sentence], everything: Sequence[Sentence]) -> str:
        """Names how it splits a task's text, for the ids of cells. Empty if as in version 0.1."""


def splitter_of(encoder: Encoder) -> Splitter | None:
    return getattr(encoder.innermost, "_splitter", None)


def folded(text: str, turkish: bool = False) -> str:
    """In lower case, with one spelling for what readers take for the same word."""
    if not text.isascii():
        text = _VARIANTS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
        text = _OPTIONAL.sub("", unicodedata.normalize("NFC", text)).replace("İ", "i")
    return (text.replace("I", "\u0131") if turkish else text).lower()


def is_plain(text: str) -> bool:
    """Whether lower case and the pattern `\\w+` find its words."""
    return text.isascii() or (not _NOT_PLAIN.search(text) and folded(text) == text.lower())


def is_latin(text: str) -> bool:
    """Whether no more of its letters are in other scripts."""
    return 2 * len(_LATIN.findall(text)) >= sum(map(str.isalpha, text))


def letters(run: str) -> list[str]:
    """Each with its marks."""
    return _LETTER.findall(run)


def words_and_signs(text: str) -> list[str]:
    """Words keep their marks. In a script without spaces, each letter stands for a word."""
    return (_ASCII_WORD_OR_SIGN if text.isascii() else _WORD_OR_SIGN).findall(text)


def script_of(word: Iterable[str]) -> str:
    """Unicode's name for that of its first letter, such as CYRILLIC; LATIN for a number."""
    first = next(filter(str.isalpha, word), "a")
    return unicodedata.name(first, "").partition(" ")[0]
