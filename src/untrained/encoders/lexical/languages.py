"""The language that a corpus has in each script, as py3langid finds it."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import regex

from untrained.encoders.scripts import MARK, UNSPACED, script_of

LATIN = "LATIN"

_SAMPLE = 300  # documents
_CHARACTERS = 1000  # of each
_LEAST_SHARE = 0.01  # of the documents, for a script to have a language
_RIVAL_SHARE = 0.1
_WORD = regex.compile(rf"(?V1)[\p{{L}}--{UNSPACED}][[\p{{L}}--{UNSPACED}]{MARK}']+")
_UNSPACED = regex.compile(rf"(?V1)[{UNSPACED}\p{{Hangul}}]")
# Close relatives share a stemmer. What passes for Latin is the jargon of medicine and biology.
_COUNTS_AS = {"bs": "sr", "hr": "sr", "nn": "no", "ms": "id", "la": "en"}


class Language(NamedTuple):
    name: str  # a code of ISO 639-1, or the name of a stemmer
    has_rival: bool = False  # whether many documents are in another language of its script


ENGLISH = Language("en")


def languages_of(texts: Iterable[str]) -> dict[str, Language]:
    """By script, the commonest first. Scripts that get no stemmer for want of spaces are `""`.

    Each document of a sample votes with its probabilities, so that codes, names and single words,
    which are slightly like many languages, carry little weight. Latin script is English unless
    another language has most of the vote. The order of the texts plays no part.
    """
    by_script = defaultdict(list)
    sample = heapq.nsmallest(_SAMPLE, (text[:_CHARACTERS] for text in texts), key=_lot)
    for text in sample:
        words = defaultdict(list, {"": _UNSPACED.findall(text)})
        for word in _WORD.findall(_UNSPACED.sub(" ", text)):
            words[script_of(word)].append(word)
        if words[script := max(words, key=lambda script: len(words[script]))]:
            by_script[script].append(" ".join(words[script]))
    return {
        script: _elected(own, script) if script else Language("")
        for script, own in sorted(by_script.items(), key=lambda item: -len(item[1]))
        if len(own) >= _LEAST_SHARE * len(sample)
    }


def _lot(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode(errors="replace")), text


def _elected(texts: list[str], script: str) -> Language:
    votes, sure = defaultdict[str, float](float), Counter[str]()
    for text in texts:
        for code, probability in _identifier().rank(text):
            votes[_COUNTS_AS.get(code, code)] += probability / len(texts)
            sure[_COUNTS_AS.get(code, code)] += probability > 0.5
    winner = max(votes, key=votes.__getitem__)
    if winner == ENGLISH.name or (script == LATIN and votes[winner] <= 0.5):
        return ENGLISH
    return Language(winner, sure.total() - sure[winner] >= _RIVAL_SHARE * len(texts))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # The longer codes are mostly dialects, which would split their language's vote.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier
