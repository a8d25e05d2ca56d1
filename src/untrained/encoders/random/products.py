"""Large matrix products, by the faster of PyTorch's two CPU libraries."""

from functools import cache

import torch
from torch import Tensor

_FEWEST_WEIGHTS = 2**18  # below this, oneDNN's set-up for each new shape outweighs its speed
_RESULT_BYTES = 2**24  # its results are new tensors, and the allocator reuses only small ones
_FEWEST_ROWS = 256


@cache
def _onednn_is_fast() -> bool:
    """`torch.mm` goes to MKL, which runs slower code on AMD's processors. oneDNN does not."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def multiply(inputs: Tensor, weight: Tensor, out: Tensor, *, add: bool = False) -> Tensor:
    """out = inputs [rows, in] @ weight [units, in].T, or with `add`, out += that."""
    if not (out.is_cpu and weight.numel() >= _FEWEST_WEIGHTS and _onednn_is_fast()):
        return out.addmm_(inputs, weight.T) if add else torch.mm(inputs, weight.T, out=out)
    parts = -(-len(out) // max(_FEWEST_ROWS, _RESULT_BYTES // (4 * len(weight))))
    for some, target in zip(inputs.tensor_split(parts), out.tensor_split(parts), strict=True):
        product = torch.ops.mkldnn._linear_pointwise(some, weight, None, "none", [], "")
        (target.add_ if add else target.copy_)(product)
    return out


class FastLinear(torch.nn.Linear):
    """For inference only."""

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_cpu and self.weight.numel() >= _FEWEST_WEIGHTS // 2 and _onednn_is_fast():
            return torch.ops.mkldnn._linear_pointwise(
                inputs, self.weight, self.bias, "none", [], ""
            )
        return super().forward(inputs)
