"""Sinusoidal position vectors."""

import torch
from torch import Tensor


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """p[i, 2k] = sin(i / 10000^(2k/width)) and p[i, 2k+1] = cos(the same): [positions, width]."""
    columns = torch.arange(width, device=positions.device, dtype=torch.float64)
    angles = positions[:, None] / 10000 ** ((columns - columns % 2) / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos()).float()
