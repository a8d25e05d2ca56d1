"""What a test row is like, whatever the encoder: its length and its word overlap."""

from typing import TYPE_CHECKING

import numpy as np

from untrained.text import as_text

if TYPE_CHECKING:
    from untrained.evaluation.kinds.base import Kind

LENGTH, OVERLAP = "length", "overlap"


def traits_of(kind: "Kind") -> dict[str, np.ndarray]:
    """A value for each tested row. Only rows whose text is matched with another have an overlap."""
    rows = [[*map(as_text, row)] for row in kind.task.tested_texts]
    traits = {LENGTH: _lengths(rows)}
    if counterparts := kind.counterparts():
        others = [[*map(as_text, own)] for own in counterparts]
        traits[OVERLAP] = _overlaps([row[0] for row in rows], others)
    return traits


def _lengths(rows: list[list[str]]) -> np.ndarray:
    """In words. In a script without spaces, each letter counts as one."""
    from untrained.encoders.scripts import words_and_signs  # a saved audit's pages need no torch

    each = (words_and_signs(" ".join(row)) for row in rows)
    return np.array([sum(word[0].isalnum() for word in words) for words in each])


def _overlaps(firsts: list[str], others: list[list[str]]) -> np.ndarray:
    """|A ∩ B| / min(|A|, |B|) of BM25's terms, with the other text that gives the most."""
    from untrained.encoders.lexical.languages import languages_of
    from untrained.encoders.lexical.terms import AUTO, Analyser

    texts = [*dict.fromkeys([*firsts, *(text for own in others for text in own)])]
    terms = Analyser(AUTO, AUTO, languages_of(texts)).terms(texts)
    terms_of = dict(zip(texts, map(frozenset, terms), strict=True))

    def shared(first: str, second: str) -> float:
        a, b = terms_of[first], terms_of[second]
        return len(a & b) / max(1, min(len(a), len(b)))

    each = zip(firsts, others, strict=True)
    return np.array([max((shared(first, o) for o in own), default=0.0) for first, own in each])
