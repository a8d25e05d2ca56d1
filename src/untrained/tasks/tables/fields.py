"""From fields to sentences, labels, scores and splits."""

import math
import re
import sys
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from untrained.errors import InputError, unknown
from untrained.tasks.tables import limits
from untrained.text import Sentence, TokenisedText, tokenise

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "tr"], "train"),
    **dict.fromkeys(["dev", "development", "valid", "validation", "val", "va", "trial"], "dev"),
    **dict.fromkeys(["eval", "evaluation"], "dev"),
    **dict.fromkeys(["test", "testing", "te", "holdout"], "test"),
}

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_FRACTION = re.compile(r"[-+−]?\d*[.,]\d+")
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


@dataclass(frozen=True)
class FormulaError:
    """Such as #NAME?, which Excel makes of text that starts with = or -. It is not text."""

    code: str


def as_plain_text(field: Any) -> str:
    """Text without the differences that nobody sees: spacing, line breaks, Unicode forms."""
    if not isinstance(field, str | int | float | Decimal):
        raise InputError(f"expected text or a number, found {field!r:.60}.")
    text = str(field)
    limits.SENTENCE.check(len(text), "the field")
    if not text.isascii():
        if _SURROGATE.search(text):
            raise InputError("the field holds half of a Unicode character.")
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


class SentenceParser:
    """Tokenises each distinct text once."""

    def __init__(self, tokenised: bool) -> None:
        self._tokenised = tokenised
        self._known: dict[str, Sentence] = {}

    def __call__(self, field: Any) -> Sentence:
        if isinstance(field, list | tuple) and all(isinstance(token, str) for token in field):
            sentence = tuple(unicodedata.normalize("NFC", token) for token in field)
        elif (text := as_plain_text(field)) in self._known:
            return self._known[text]
        else:
            sentence = self._known[text] = self._tokens(text)
        limits.TOKENS.check(len(sentence), "the sentence")
        return sentence

    def _tokens(self, text: str) -> Sentence:
        words = text.split()
        limits.WORD.check(max(map(len, words), default=0), "the sentence")
        if self._tokenised:
            return tuple(map(sys.intern, words))
        tokens = TokenisedText(map(sys.intern, tokenise(text)))  # interning halves the memory
        tokens.text = text
        return tokens


def parse_label(field: Any) -> str:
    """Labels are text. Only 1.0 becomes 1, which is what pandas makes of a column with a gap."""
    if isinstance(field, list | tuple):
        texts = [*map(as_plain_text, field)]
        return parse_label(texts[0]) if len(texts) == 1 else str(texts)
    text = as_plain_text(field)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def class_key(label: str) -> str:
    """Letter case and full-width letters tell no classes apart."""
    return unicodedata.normalize("NFKC", label).casefold()


def look_like_scores(labels: Iterable[str]) -> bool:
    fractions = [label for label in labels if not label.lstrip("-").isdecimal()]
    return bool(fractions) and all(map(_FRACTION.fullmatch, fractions))


def parse_split(field: Any) -> str:
    name = as_plain_text(field).casefold()
    if name not in SPLIT_NAMES:
        error = unknown("split", name[:40], ["train", "dev", "test"])
        raise InputError(f"{error} To ignore this column, set `split: false`.")
    return SPLIT_NAMES[name]


def find_decimal(fields: Iterable[Any], delimiter: str | None) -> str:
    """The decimal mark of a column of scores, which one unmistakable number settles."""
    texts = [field.strip() for field in fields if isinstance(field, str)]
    marked = {  # by the last mark, since 1,234.5 has both
        mark: [text for text in texts if text.rfind(mark) > text.rfind(other)]
        for mark, other in (".,", ",.")
    }
    if marked["."] and marked[","]:
        raise InputError(
            f"the scores have both points and commas, as in {marked['.'][0][:20]!r} "
            f"and {marked[','][0][:20]!r}. Set `decimal`."
        )
    mark = "," if marked[","] else "."
    # Semicolons come from countries where a point groups thousands.
    doubtful = marked[mark] if mark == "," or delimiter == ";" else []
    if doubtful and all(map(_COULD_BE_THOUSANDS.fullmatch, doubtful)):
        raise InputError(f"{doubtful[0]!r} could be a fraction or thousands. Set `decimal`.")
    return mark


def parse_score(field: Any, decimal: str) -> float:
    text = as_plain_text(field).replace("−", "-")
    mark = decimal if isinstance(field, str) else "."
    digits = re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", ".")
    try:
        score = float(digits) if _NUMBER[mark].fullmatch(text) else math.nan
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(
            f"the score {text[:40]!r} is not a finite number with the decimal mark {mark!r}."
        )
    return score
