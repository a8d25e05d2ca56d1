"""Choosing a device, and how much of its memory one step of work may use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from untrained.errors import InputError, unknown

_CPU_WORKING_BYTES = 256 * 2**20


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])


def find_device(name: str | torch.device) -> torch.device:
    name = str(name)
    check_device_name(name)
    gpus = torch.cuda.device_count()
    if name == "auto":
        return torch.device("cuda" if gpus else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= gpus:
        raise InputError(f"device={name}, but PyTorch sees {gpus or 'no'} GPUs. Use device=cpu.")
    return device


def working_bytes(device: torch.device) -> int:
    """Room for temporary tensors: a sixteenth of what is free on a GPU, a fixed amount on a CPU."""
    if device.type != "cuda":
        return _CPU_WORKING_BYTES
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return (torch.cuda.mem_get_info(device)[0] + cached) // 16


@contextmanager
def float32_products(tf32: bool = False) -> Iterator[None]:
    """Sets whether CUDA may round a product's inputs to TF32, and restores the caller's choice."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.allow_tf32, cudnn.allow_tf32
    matmul.allow_tf32 = cudnn.allow_tf32 = tf32
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32 = before
