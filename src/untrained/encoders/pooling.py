"""Pools states as they appear, so memory does not grow with a sentence's length."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Literal

import torch
from torch import Tensor

Pooling = Literal["mean", "max", "sum", "min", "last", "hier"]

_WINDOW = 5
_RUNNING = {
    "sum": torch.add,
    "max": torch.maximum,
    "min": torch.minimum,
    "last": lambda _, state, out: out.copy_(state),
}


def pool(
    steps: Iterable[Tensor], lengths: Tensor, poolings: Collection[Pooling]
) -> dict[Pooling, Tensor]:
    """Pools sentences that are sorted from longest to shortest, in several ways at once.

    Step t holds the states [sentences longer than t, width]; it may be overwritten after its turn.
    `hier` is the max over the means of every window of five; a shorter sentence gets its mean.
    """
    needed = {"sum" if pooling in ("mean", "hier") else pooling for pooling in poolings}
    pooled: dict[str, Tensor] = {}
    window: deque[Tensor] = deque(maxlen=_WINDOW)
    for states in steps:
        for name in needed:
            if name in pooled:
                so_far = pooled[name][: len(states)]
                _RUNNING[name](so_far, states, out=so_far)  # type: ignore[operator]
            else:
                pooled[name] = states.clone()
        if "hier" in poolings:
            window.append(states.clone())
            if len(window) == _WINDOW:
                mean = torch.stack([earlier[: len(states)] for earlier in window]).mean(0)
                best = pooled.setdefault("window", mean)[: len(states)]
                torch.maximum(best, mean, out=best)
    if "sum" in pooled:
        pooled["mean"] = pooled["hier"] = pooled["sum"] / lengths[:, None]
    if "window" in pooled:
        pooled["hier"] = torch.cat([pooled["window"], pooled["mean"][len(pooled["window"]) :]])
    return {pooling: pooled[pooling] for pooling in poolings}
