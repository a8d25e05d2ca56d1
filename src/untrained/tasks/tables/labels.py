"""Finds labels that are probably no classes: marks of unlabelled rows, and slips."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median

_NO_LABEL = re.compile(r"-+|-99+|-100|\?+|n/?a|<na>|nan|null|\\n|unlabell?ed|#(n/a|[a-z/0]+[!?])")
_ORDINARY_WORDS = ("none", "unknown", "missing", "-1")  # classes in many data sets
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,9}")


def stray_labels(keys: Sequence[str]) -> list[str]:
    """Those that deserve a warning, among the rows' labels as `class_key` spells them."""
    counts = Counter(keys)
    if len(counts) < 3:
        return []
    usual = median(counts[key] for key in keys)  # the size of a typical row's class
    numbers = {int(key) for key in counts if _WHOLE_NUMBER.fullmatch(key)}
    longest = _most_words_of_repeated(counts)

    def is_stray(key: str, count: int) -> bool:
        if _NO_LABEL.fullmatch(key):
            return key != "-" or "+" not in counts
        # -1, 0 and 1 may be a scale, but -1, 0, 1 and 2 are three classes and a gap.
        if key == "-1" and numbers and min(numbers) == -1 and max(numbers) != 1:
            return True
        is_odd = key in _ORDINARY_WORDS or (len(numbers) > 1 and not _WHOLE_NUMBER.fullmatch(key))
        if is_odd and (count == 1 < usual or 10 * count <= usual):
            return True
        # An unquoted delimiter makes a label of the end of a sentence.
        return count == 1 and (usual >= 4 or len(key.split()) > longest + 1)

    return [key for key, count in counts.items() if is_stray(key, count)]


def _most_words_of_repeated(counts: Mapping[str, int]) -> int:
    repeated = [key for key, count in counts.items() if count > 1]
    return max(len(key.split()) for key in repeated or counts)
