"""Choosing a device, and how much of its memory one step of work may use."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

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
    backends: Any = torch.backends
    holders = [backends.cuda.matmul, backends.cudnn]
    name, wanted = "allow_tf32", cast(object, tf32)
    if hasattr(backends.cudnn, "conv"):  # from PyTorch 2.9; the older switch may then raise
        holders[1:] = [backends.cudnn.conv, backends.cudnn.rnn]
        name, wanted = "fp32_precision", "tf32" if tf32 else "ieee"
    with ExitStack() as stack:
        for holder in holders if torch.cuda.is_available() else ():
            stack.callback(setattr, holder, name, getattr(holder, name))
            setattr(holder, name, wanted)
        yield
