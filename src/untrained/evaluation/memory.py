"""How much memory an evaluation needs, and where its features go when they do not fit."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
import psutil
import torch
from torch import Tensor

from untrained.errors import UntrainedError
from untrained.io.files import cache_folder
from untrained.io.locks import file_lock

GB = 10**9
_HOST = torch.device("cpu")
_RUNTIME_BYTES = 0.6 * GB  # Python, PyTorch and the task's text
_SHARE_FOR_FEATURES = 0.9  # of what is left, as the rest is an estimate


def available_bytes(root: Path = Path("/")) -> float:
    """What is free, within the limit of a container or a SLURM job."""
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return min([free, *_slurm_limits(), *_cgroup_limits(root)])


def _slurm_limits() -> Iterator[int]:
    for unit, count in (
        ("NODE", "1"),
        ("CPU", os.environ.get("SLURM_CPUS_ON_NODE", "1")),
        ("GPU", os.environ.get("SLURM_GPUS_ON_NODE", "1")),
    ):
        if megabytes := int(os.environ.get(f"SLURM_MEM_PER_{unit}") or 0):  # 0 is no limit
            yield megabytes * int(count) * 2**20


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's control group and of each above it, in versions 1 and 2."""
    for line in _text_or_nothing(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            limit = _text_or_nothing(root / "sys/fs/cgroup" / controllers / folder / name)
            if limit.isdigit():
                yield int(limit)


def _text_or_nothing(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


@contextmanager
def holding(device: torch.device) -> Iterator[None]:
    """Keeps the user's other jobs off a GPU while the block runs. A kill frees the lock."""
    if device.type != "cuda":
        yield
        return
    # Not by its index: each worker and each SLURM job sees its own GPU as number 0.
    name = f"{torch.cuda.get_device_properties(device).uuid}.lock"
    with _gpu_lock(cache_folder("gpus", name)):
        try:
            yield
        finally:
            torch.cuda.empty_cache()


_gpu_lock = cache(file_lock)  # one object for each GPU, so that `holding` can be nested


class Workspace:
    """Hands out feature matrices: on the GPU, else in the host's memory, else in a file."""

    def __init__(
        self,
        device: torch.device,
        working: float,
        limit_gb: float | None,
        probe_device: torch.device | None = None,
        host_working: float = 0,
    ) -> None:
        """Leaves `working` bytes free on `device`, and `host_working` more on the host.

        `limit_gb` limits the host's memory. Features stay on a GPU only if they are scored there.
        """
        host_working += _RUNTIME_BYTES
        self._room: dict[torch.device, float] = {}
        if device.type == "cuda":
            cached = torch.cuda.memory_reserved(device)
            room = _room_on(device, working, torch.cuda.mem_get_info(device)[0] + cached)
            if (probe_device or device).type == "cuda":
                self._room[device] = room
        else:
            host_working += working
        limit = available_bytes() if limit_gb is None else limit_gb * GB
        self._room[_HOST] = _room_on(_HOST, host_working, limit)

    def allocate(self, rows: int, columns: int) -> Tensor:
        size = 4 * rows * columns
        device = next((device for device, room in self._room.items() if size <= room), None)
        if device is None:
            return self._on_disk(rows, columns)
        if device == _HOST:  # NumPy asks for huge pages, which speed up random reads
            tensor = torch.from_numpy(_aligned(rows, columns))
        else:
            tensor = torch.empty(rows, columns, dtype=torch.float32, device=device)
        self._room[device] -= size
        weakref.finalize(tensor, self._release, device, size)
        return tensor

    def _release(self, device: torch.device, size: int) -> None:
        self._room[device] += size

    def _on_disk(self, rows: int, columns: int) -> Tensor:
        size = 4 * rows * columns
        folder = cache_folder("spill")
        folder.mkdir(parents=True, exist_ok=True)
        if size > (free := shutil.disk_usage(folder).free):
            raise UntrainedError(
                f"The features need {size / GB:,.1f} GB, but memory has room for "
                f"{self._room[_HOST] / GB:,.1f} GB and {folder} for {free / GB:,.1f} GB. "
                "Lower dim, or point UNTRAINED_CACHE at a larger disk."
            )
        # The file has no name, so it goes when the mapping does, even after a kill.
        with tempfile.TemporaryFile(dir=folder) as file:
            if hasattr(os, "posix_fallocate"):  # else a disk that fills later is a bus error
                os.posix_fallocate(file.fileno(), 0, size)
            return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=(rows, columns)))


def _room_on(device: torch.device, working: float, limit: float) -> float:
    if working > limit:
        raise UntrainedError(
            f"This needs about {working / GB:,.1f} GB on {device} for its weights and working "
            f"space, but may use only {limit / GB:,.1f} GB. Lower dim, or allow more memory."
        )
    return _SHARE_FOR_FEATURES * (limit - working)


def _aligned(rows: int, columns: int) -> np.ndarray:
    spare = np.empty(rows * columns + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)
