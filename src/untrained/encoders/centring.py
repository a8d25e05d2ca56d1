"""The mean of an encoder's features over a corpus."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor

from untrained.text import Sentence

_SENTENCES_AT_ONCE = 4096


def mean_over(
    corpus: Iterable[Sentence],
    sentences: Sequence[Sentence],
    features: Tensor,
    encode: Callable[[Sequence[Sentence]], Tensor],
) -> Tensor:
    """[width], on the CPU. `sentences` have `features`, and only the others are encoded."""
    counts = Counter(corpus)
    size, total = counts.total(), torch.zeros(features.shape[1], dtype=torch.float64)

    def add(some: Sequence[Sentence], rows: Tensor) -> None:
        times = rows.new_tensor([counts.pop(one, 0) for one in some], dtype=torch.float64)
        total.add_((times @ rows.double()).cpu())

    for start in range(0, len(sentences), _SENTENCES_AT_ONCE):
        span = slice(start, start + _SENTENCES_AT_ONCE)
        add(sentences[span], features[span])
    while some := [*islice(counts, _SENTENCES_AT_ONCE)]:
        add(some, encode(some))
    return (total / size).float()
