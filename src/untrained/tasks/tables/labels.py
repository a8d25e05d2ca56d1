"""Finds labels that are probably no classes: marks of unlabelled rows, slips and combinations."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median

from untrained.tasks.tables.lists import labels_listed

_NO_LABEL = re.compile(
    r"[-–—]+|-99+|-100|\?+|n/?a|n\.a\.?|<na>|nan|null|\\n|tbd|\(blank\)"
    r"|(un|not[ _])(labell?ed|annotated)|#(n/a|nv|[a-z/0]+[!?])"
)
_ORDINARY_WORDS = ("none", "unknown", "missing", "-1")  # classes in many data sets
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,9}")
SEPARATORS = ",;|\u3001"
_JOINERS = tuple(map(re.compile, (r"[/+&#]| and ", " ")))  # single labels hold these too


def unlabelled_marks(keys: Collection[str]) -> list[str]:
    """Those that usually stand for no label, among the classes as `class_key` spells them."""
    if len(keys) < 3:
        return []
    numbers = {int(key) for key in keys if _WHOLE_NUMBER.fullmatch(key)}

    def is_mark(key: str) -> bool:
        if _NO_LABEL.fullmatch(key):
            return key != "-" or "+" not in keys
        if key == "-1":  # -1, 0 and 1 are a scale, but -1, 0, 1 and 2 are three classes and a gap
            return min(numbers) == -1 and max(numbers) != 1
        return key in _ORDINARY_WORDS and len(numbers) == len(keys) - 1

    return [*filter(is_mark, keys)]


def unscored_mark(scores: Collection[float]) -> float | None:
    """A code such as -1 or 999 that lies outside the scale of all the other scores."""
    if len(values := sorted(set(scores))) < 3:
        return None
    low, second, *_ = values
    *_, next_to_last, high = values
    if second >= 0 and ((low == -1 and 1 < high <= 10) or low in (-99, -100, -999, -9999)):
        return low
    return high if high in (99, 999, 9999) and next_to_last <= 10 else None


def slips(keys: Sequence[str]) -> list[str]:
    """The rare labels that may be mistakes, among the rows' labels as `class_key` spells them."""
    counts = Counter(keys)
    if len(counts) < 3:
        return []
    usual = median(counts[key] for key in keys)  # the size of a typical row's class
    numbers = {int(key) for key in counts if _WHOLE_NUMBER.fullmatch(key)}
    longest = _most_words_of_repeated(counts)

    def is_slip(key: str, count: int) -> bool:
        is_odd = key in _ORDINARY_WORDS or (len(numbers) > 1 and not _WHOLE_NUMBER.fullmatch(key))
        if is_odd and (count == 1 < usual or 10 * count <= usual):
            return True
        # An unquoted delimiter makes a label of the end of a sentence.
        return count == 1 and (usual >= 4 or len(key.split()) > longest + 1)

    return [key for key, count in counts.items() if is_slip(key, count)]


def _most_words_of_repeated(counts: Mapping[str, int]) -> int:
    repeated = [key for key, count in counts.items() if count > 1]
    return max(len(key.split()) for key in repeated or counts)


def combinations(keys: Collection[str]) -> dict[str, list[str]]:
    """The parts of each label, if the column puts several labels in one field; else nothing.

    "Paris, France" and "Phones|Cases" are single labels: their parts keep their places.
    """
    lists = {key: listed for key in keys if (listed := labels_listed(key)) is not None}
    if any(len(own) > 1 for own in lists.values()):
        return lists
    parts, places = _split(keys, re.compile(f"[{SEPARATORS}]")), defaultdict[str, set[int]](set)
    for own in parts.values():
        for place, part in enumerate(own):
            places[part].add(place)
    several = [own for own in parts.values() if len(own) > 1]
    moving = sum(any(len(places[part]) > 1 for part in own) for own in several)
    if moving and 2 * moving >= len(several):
        return parts
    return _split(keys, joiner) if (joiner := joiner_of(keys)) else {}


def joiner_of(keys: Collection[str]) -> re.Pattern[str] | None:
    """A mark or word that mostly joins labels which also occur alone."""
    for joiner in _JOINERS:
        several = [own for own in _split(keys, joiner).values() if len(own) > 1]
        joined = sum(all(part in keys for part in own) for own in several)
        if joined > 1 and 2 * joined > len(several):
            return joiner
    return None


def _split(keys: Collection[str], separator: re.Pattern[str]) -> dict[str, list[str]]:
    return {key: [*filter(None, map(str.strip, separator.split(key)))] for key in keys}
