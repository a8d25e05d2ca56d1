"""Choosing a device, and how much of its memory one step of work may use."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from untrained.errors import InputError, unknown
from untrained.progress import say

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
        return _first_that_works()
    device = torch.device(name)
    if device.type == "cpu":
        return device
    if (device.index or 0) < (gpus := gpu_count()):
        if fault := _fault_of(device):
            raise InputError(f"device={name}, but {fault} Or use device=cpu.")
        return device
    if not gpus and torch.cuda.device_count():
        raise InputError(
            f"device={name}, but PyTorch cannot use the GPU. Its driver may be too old for CUDA "
            f"{torch.version.cuda}. Install a PyTorch that suits the driver, or use device=cpu."
        )
    raise InputError(f"device={name}, but PyTorch sees {gpus or 'no'} GPUs. Use device=cpu.")


def _first_that_works() -> torch.device:
    for index in range(gpu_count()):
        device = torch.device(f"cuda:{index}" if index else "cuda")
        if not (fault := _fault_of(device)):
            return device
        _say_once(f"device=auto passes over a GPU: {fault}")
    return torch.device("cpu")


_say_once = cache(say)


def _fault_of(device: torch.device) -> str | None:
    """PyTorch lists a card even if it was built with no kernels for it."""
    major, minor = torch.cuda.get_device_capability(device)
    # A trial opens a context on the card, which the driver of a sweep should leave to its workers.
    if any(f"sm_{major}{older}" in torch.cuda.get_arch_list() for older in range(minor + 1)):
        return None
    try:
        torch.ones(1, device=device).add_(1)  # a missing kernel is reported at its launch
    except RuntimeError as error:
        if "out of memory" in str(error):  # it is only busy
            return None
        cause = str(error).partition("\n")[0].rstrip(".")
        return (
            f"PyTorch {torch.__version__} cannot run on the {torch.cuda.get_device_name(device)} "
            f"({cause}). Install a PyTorch that is built for compute capability {major}.{minor}."
        )
    return None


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
