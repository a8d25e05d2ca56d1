"""Finds the texts that are copies of each other, or nearly, in time linear in their number."""

import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from untrained.progress import progress

_GRAM = 4  # characters
LEAST_SHARED = 0.7  # of two near copies' n-grams (Jaccard)
# Texts that share 70% of their n-grams agree in one of these bands 999 times in 1,000.
_BANDS, _BAND_WIDTH = 25, 4
_MOST_COMPARED = 4  # earlier texts in one bucket; a template would otherwise take quadratic time
_MOST_TEMPLATES = 3  # within one another
_UNSEEN = regex.compile(r"[\p{P}\p{Z}\p{C}]+")
_SYLLABLE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


def copy_numbers(texts: Sequence[str], largest_family: int) -> np.ndarray:
    """A number for each text: the same for copies, and independent of the texts' order.

    Near copies form families. A family of more than `largest_family` different texts is taken to
    come from a template, and its texts are compared again without the n-grams of the template.
    """
    folded = [*map(_folded, texts)]
    different = sorted(set(folded))
    with progress("Looking for copies", None):
        grams = [*map(_grams, different)]
        numbers = np.arange(len(different))
        for family in _families(grams, numbers.copy(), largest_family, _MOST_TEMPLATES):
            numbers[family] = family[0]
    number_of = dict(zip(different, numbers.tolist(), strict=True))
    return np.array([number_of[text] for text in folded], np.int64)


def _folded(text: str) -> str:
    """Without case, punctuation and spacing, unless it is nothing else, like a smiley."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _UNSEEN.sub("", text) or "".join(text.split())


def _grams(text: str) -> np.ndarray:
    """The hashes of its different n-grams, ascending. A sign for a syllable counts as two."""
    text = text if text.isascii() else _SYLLABLE.sub(r"\g<0>\g<0>", text)
    wide = text.encode("utf-32-le", "surrogatepass")
    starts = range(0, max(1, len(wide) - 4 * (_GRAM - 1)), 4)
    return np.array(sorted({zlib.crc32(wide[at : at + 4 * _GRAM]) for at in starts}), np.uint32)


def _families(
    grams: Sequence[np.ndarray], members: np.ndarray, largest: int, templates: int
) -> Iterator[np.ndarray]:
    """The families of two or more among `members`, whose n-grams are `grams`."""
    for family in _linked(grams):
        if len(family) <= largest:
            yield members[family]
        elif templates:
            own = [grams[place].tolist() for place in family]
            counts = Counter(gram for one in own for gram in one)
            common = max(largest, len(family) // 20)
            rest = [np.array([g for g in one if counts[g] <= common], np.uint32) for one in own]
            yield from _families(rest, members[family], largest, templates - 1)


def _linked(grams: Sequence[np.ndarray]) -> list[list[int]]:
    """The places of texts that a chain of near copies joins.

    Only texts whose MinHash values agree in a band, and in half of all, are compared.
    """
    from datasketch import MinHash  # slow to import
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    places = [place for place, own in enumerate(grams) if len(own)]
    sketches = MinHash.generator(
        (grams[place].tolist() for place in places), num_perm=_BANDS * _BAND_WIDTH, hashfunc=int
    )
    signatures = np.array([sketch.hashvalues for sketch in sketches], np.uint32)
    signatures = signatures.reshape(len(places), _BANDS * _BAND_WIDTH)
    family_of = np.arange(len(places))
    for pairs in _candidates(signatures):
        pairs = pairs[family_of[pairs[:, 0]] != family_of[pairs[:, 1]]]
        pairs = pairs[(signatures[pairs[:, 0]] == signatures[pairs[:, 1]]).mean(1) >= 0.5]
        near = [
            _are_near(grams[places[one]], grams[places[other]]) for one, other in pairs.tolist()
        ]
        if any(near):
            links = coo_array(
                (np.ones(sum(near)), tuple(family_of[pairs[near]].T)), (len(places),) * 2
            )
            family_of = connected_components(links)[1][family_of]
    families = defaultdict(list)
    for place, family in zip(places, family_of.tolist(), strict=True):
        families[family].append(place)
    return [family for family in families.values() if len(family) > 1]


def _candidates(signatures: np.ndarray) -> Iterator[np.ndarray]:
    """Pairs of rows [pairs, 2] that agree in a whole band."""
    for start in range(0, signatures.shape[1], _BAND_WIDTH):
        # A bucket is sorted by the next bands, so that neighbours are the likeliest copies.
        keys = np.take(signatures, range(start, start + 3 * _BAND_WIDTH), axis=1, mode="wrap")
        order = np.lexsort(keys.T[::-1])
        bands = keys[order, :_BAND_WIDTH]
        for gap in range(1, _MOST_COMPARED + 1):
            alike = np.flatnonzero((bands[gap:] == bands[:-gap]).all(1))
            yield np.stack([order[alike], order[alike + gap]], 1)


def _are_near(first: np.ndarray, second: np.ndarray) -> bool:
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared >= LEAST_SHARED * (len(first) + len(second) - shared)
