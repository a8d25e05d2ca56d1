"""Choosing a device, and how much of its memory one step of work may use."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from untrained.errors import InputError, unknown

_CPU_WORKING_BYTES = 256 * 2**20
_MOST_GPU_WORKING_BYTES = 2**30


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])


def gpu_count() -> int:
    """The GPUs that can be used. `device_count` also counts those whose driver is too old."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def find_device(name: str | torch.device) -> torch.device:
    name = str(name)
    check_device_name(name)
    if name == "auto":
        return torch.device("cuda" if gpu_count() else "cpu")
    device = torch.device(name)
    if device.type == "cpu" or (device.index or 0) < (gpus := gpu_count()):
        return device
    if not gpus and torch.cuda.device_count():
        raise InputError(
            f"device={name}, but PyTorch cannot use the GPU. Its driver may be too old for CUDA "
            f"{torch.version.cuda}. Install a PyTorch that suits the driver, or use device=cpu."
        )
    raise InputError(f"device={name}, but PyTorch sees {gpus or 'no'} GPUs. Use device=cpu.")


def working_bytes(device: torch.device) -> int:
    """Room for temporary tensors: a fixed amount on a CPU, and 1/64 of a GPU up to 1 GiB.

    It sets the sizes of chunks and so the rounding, which must not follow what happens to be free.
    """
    if device.type != "cuda":
        return _CPU_WORKING_BYTES
    return min(torch.cuda.get_device_properties(device).total_memory // 64, _MOST_GPU_WORKING_BYTES)


def synchronise(device: torch.device) -> None:
    """Waits for the work queued on a GPU. Call it before reading a clock."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)


@contextmanager
def float32_products(tf32: bool = False) -> Iterator[None]:
    """Sets whether CUDA may round a product's inputs to TF32, and restores the caller's choice.

    From 2.9 PyTorch has two sets of switches, and reading the older raises unless both agree.
    """
    if not torch.cuda.is_available():
        yield
        return
    backends: Any = torch.backends
    newer = []
    if hasattr(backends.cudnn, "conv"):
        newer = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    with ExitStack() as restore:
        # The older switches move the newer ones, so they are set first and restored first.
        for holder in [*newer, backends.mkldnn.matmul] if newer else []:
            restore.callback(setattr, holder, "fp32_precision", holder.fp32_precision)
        precision = _older_switch(torch.get_float32_matmul_precision, "highest")
        allowed = _older_switch(lambda: backends.cudnn.allow_tf32, True)
        restore.callback(torch.set_float32_matmul_precision, precision)
        restore.callback(setattr, backends.cudnn, "allow_tf32", allowed)
        torch.set_float32_matmul_precision("highest")
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = tf32
        for holder in newer:
            holder.fp32_precision = "tf32" if tf32 else "ieee"
        yield


def _older_switch(read: Callable[[], Any], default: Any) -> Any:
    try:
        return read()
    except RuntimeError:  # the caller uses the newer switches
        return default
