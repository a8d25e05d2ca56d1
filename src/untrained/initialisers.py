"""Random matrices. Each has its own CPU generator, so a seed means the same on any device."""

import hashlib
import math
from typing import Literal

import torch
from torch import Tensor, nn

Init = Literal["heuristic", "uniform", "normal", "orthogonal", "he", "xavier"]


def generator_for(seed: int, name: str) -> torch.Generator:
    """The generator of one named matrix, independent of all others and of global state."""
    key = hashlib.sha256(f"{seed}/{name}".encode(errors="surrogatepass")).digest()
    return torch.Generator().manual_seed(int.from_bytes(key[:8], "little"))


def uniform(shape: tuple[int, ...], bound: float, generator: torch.Generator) -> Tensor:
    return torch.empty(shape, dtype=torch.float32).uniform_(-bound, bound, generator=generator)


def random_matrix(
    init: Init,
    rows: int,
    columns: int,
    generator: torch.Generator,
    *,
    normal_std: float = 1.0,
    heuristic_size: int | None = None,
) -> Tensor:
    """A [rows, columns] matrix that maps `columns` inputs to `rows` outputs.

    heuristic   U(±1/sqrt(heuristic_size)), by default of `columns`
    uniform     U(±0.1)
    normal      N(0, normal_std²)
    orthogonal  orthonormal rows or columns, whichever are fewer
    he          U(±sqrt(6/columns))
    xavier      U(±sqrt(6/(rows + columns)))
    """
    bounds = {
        "heuristic": 1 / math.sqrt(heuristic_size or columns),
        "uniform": 0.1,
        "he": math.sqrt(6 / columns),
        "xavier": math.sqrt(6 / (rows + columns)),
    }
    if init in bounds:
        return uniform((rows, columns), bounds[init], generator)
    matrix = torch.empty(rows, columns, dtype=torch.float32)
    if init == "normal":
        return matrix.normal_(std=normal_std, generator=generator)
    return nn.init.orthogonal_(matrix, generator=generator)
