"""The optimisers that the CPU's and the GPU's kernels have built in."""

from typing import NamedTuple

import torch

from untrained.probes.protocol import parse_optimiser


class Optimiser(NamedTuple):
    """Adam. RMSprop is the same with beta1 = 0 and no bias correction."""

    lr: float
    beta1: float
    beta2: float
    eps: float
    corrects_bias: bool


# PyTorch's defaults.
_BUILT_IN = {
    torch.optim.Adam: Optimiser(1e-3, 0.9, 0.999, 1e-8, corrects_bias=True),
    torch.optim.RMSprop: Optimiser(1e-2, 0.0, 0.99, 1e-8, corrects_bias=False),
}


def is_built_in(optim: str) -> bool:
    kind, options = parse_optimiser(optim)
    return kind in _BUILT_IN and options.keys() <= {"lr", "eps"}


def built_in(optim: str) -> Optimiser:
    kind, options = parse_optimiser(optim)
    return _BUILT_IN[kind]._replace(**options)  # type: ignore[arg-type]
