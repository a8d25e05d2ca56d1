"""How much memory an evaluation needs, and where its features go when they do not fit."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

import numpy as np
import psutil
import torch
from torch import Tensor

from untrained.errors import UntrainedError
from untrained.io.files import cache_folder

GB = 10**9
_RUNTIME_BYTES = 0.6 * GB  # Python, PyTorch and the task's text
_SHARE_FOR_FEATURES = 0.9  # of what is left, as the rest is an estimate


def available_bytes() -> float:
    """What is free, within the limit of a container or a SLURM job."""
    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes * 2**20)
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        limits.append(int(limit))
    return min(limits)


class Workspace:
    """Hands out feature matrices: in memory within the limit, and past it in temporary files."""

    def __init__(self, device: torch.device, working: float, limit_gb: float | None) -> None:
        """`working` is what must be in the device's memory besides the features."""
        self._device = device
        if device.type == "cuda":
            limit = float(torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device))
        else:
            working += _RUNTIME_BYTES
            limit = available_bytes() if limit_gb is None else limit_gb * GB
        if working > limit:
            raise UntrainedError(
                f"This needs about {working / GB:,.1f} GB on {device} for its weights and working "
                f"space, but may use only {limit / GB:,.1f} GB. Lower dim, or allow more memory."
            )
        self._room = _SHARE_FOR_FEATURES * (limit - working)

    def allocate(self, rows: int, columns: int) -> Tensor:
        size = 4 * rows * columns
        if size > self._room:
            return self._on_disk(rows, columns)
        if self._device.type == "cpu":  # NumPy asks for huge pages, which speed up random reads
            tensor = torch.from_numpy(_aligned(rows, columns))
        else:
            tensor = torch.empty(rows, columns, dtype=torch.float32, device=self._device)
        self._room -= size
        weakref.finalize(tensor, self._release, size)
        return tensor

    def _release(self, size: int) -> None:
        self._room += size

    def _on_disk(self, rows: int, columns: int) -> Tensor:
        size = 4 * rows * columns
        if self._device.type != "cpu":
            raise UntrainedError(
                f"The features need {size / GB:,.1f} GB, but {self._device} has room for "
                f"{self._room / GB:,.1f} GB. With device=cpu they can go to disk."
            )
        folder = cache_folder("spill")
        folder.mkdir(parents=True, exist_ok=True)
        if size > (free := shutil.disk_usage(folder).free):
            raise UntrainedError(
                f"The features need {size / GB:,.1f} GB, but memory has room for "
                f"{self._room / GB:,.1f} GB and {folder} for {free / GB:,.1f} GB. "
                "Lower dim, or point UNTRAINED_CACHE at a larger disk."
            )
        # The file has no name, so it goes when the mapping does, even after a kill.
        with tempfile.TemporaryFile(dir=folder) as file:
            if hasattr(os, "posix_fallocate"):  # else a disk that fills later is a bus error
                os.posix_fallocate(file.fileno(), 0, size)
            return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=(rows, columns)))


def _aligned(rows: int, columns: int) -> np.ndarray:
    spare = np.empty(rows * columns + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)
