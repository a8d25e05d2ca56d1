"""Whether an encoder still gives the vectors that it gave, as far as a few texts can tell."""

import heapq
import zlib
from collections.abc import Iterable

import numpy as np
import torch

from untrained.encoders import optional
from untrained.encoders.base import Encoder
from untrained.raw_text import role_of
from untrained.text import Sentence, as_text

_OF_EACH_ROLE = 6
_TOLERANCE, _TOLERANCE_IN_HALF_PRECISION = 0.01, 0.05


def may_change_unseen(encoder: Encoder) -> bool:
    """Whether it is someone else's code or service, and has no version that would show a change."""
    versions = {"version", "own_version"}
    each = optional.behind(encoder)
    return any(optional.is_opaque(one) and not one.identity.keys() & versions for one in each)


def serves_every_seed(encoder: Encoder) -> bool:
    """Whether one pass gives the features for all seeds. A seed may shuffle the batches too."""
    return not (encoder.depends_on_seed or encoder.batch_dependent)


def telling_sample(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The two longest, which show where texts are cut, and others by lot, in any order."""
    by_role: dict[str, dict[str, Sentence]] = {}
    for sentence in sentences:
        by_role.setdefault(role_of(sentence), {})[as_text(sentence)] = sentence
    sample = []
    for _, own in sorted(by_role.items()):
        longest = heapq.nlargest(2, own, key=lambda text: (len(text), text))
        others = heapq.nsmallest(_OF_EACH_ROLE - 2, own.keys() - longest, key=_lot)
        sample += [own[text] for text in (*longest, *others)]
    return sample


def _lot(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode(errors="surrogatepass")), text


def agree(encoder: Encoder, earlier: np.ndarray, now: np.ndarray) -> bool:
    """Whether no row [texts, width] has moved by more than another machine's rounding would.

    The yardstick is how far the rows lie apart, since a large constant would hide a change.
    """
    if earlier.shape != now.shape:
        return False
    earlier, now = (np.nan_to_num(x.astype(float), posinf=0, neginf=0) for x in (earlier, now))
    spread, length = (np.sqrt(np.mean(x**2) * x.shape[1]) for x in (now - now.mean(0), now))
    is_half = encoder.weight_types & {torch.float16, torch.bfloat16}
    tolerance = _TOLERANCE_IN_HALF_PRECISION if is_half else _TOLERANCE
    moved = np.linalg.norm(earlier - now, axis=1).max()
    return bool(moved <= tolerance * max(spread, length / 20))
