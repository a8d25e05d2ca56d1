"""How much memory an evaluation needs, and where its features go when they do not fit."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
def holding(*devices: torch.device) -> Iterator[None]:
    """Keeps the user's other jobs off these GPUs while the block runs. A kill frees the locks."""
    # Not by their numbers: each worker and each SLURM job sees its own GPU as number 0.
    gpus = {str(torch.cuda.get_device_properties(d).uuid) for d in devices if d.type == "cuda"}
    with ExitStack() as stack:
        for gpu in sorted(gpus):  # in one order, or two jobs could wait for each other
            stack.enter_context(_gpu_lock(cache_folder("gpus", f"{gpu}.lock")))
        if gpus:
            stack.callback(torch.cuda.empty_cache)
        yield


_gpu_lock = cache(file_lock)  # one object for each GPU, so that `holding` can be nested


def room_for_a_model(device: torch.device, limit_gb: float | None) -> float:
    """In bytes, for its weights and one batch."""
    return _limit_of(device, limit_gb) - (_RUNTIME_BYTES if device == _HOST else 0)


def host_bytes(working: float, features: float) -> float:
    """The least limit under which a `Workspace` on the host keeps `features` bytes in memory."""
    return _RUNTIME_BYTES + working + features / _SHARE_FOR_FEATURES


class Workspace:
    """Hands out feature matrices: on the GPU, else in the host's memory, else in a file."""

    def __init__(
        self,
        device: torch.device,
        weights: float,
        limit_gb: float | None,
        probe_device: torch.device | None = None,
        encoding: float = 0,
        scoring: float = 0,
    ) -> None:
        """Features go to `probe_device`, by default `device`. `limit_gb` limits the host.

        It leaves the bytes of `weights` and `encoding` free on the one, and `scoring` on the other.
        """
        device, probe_device = _numbered(device), _numbered(probe_device or device)
        needs = {probe_device: 0.0, _HOST: _RUNTIME_BYTES}
        needs[device] = needs.get(device, 0) + weights + encoding
        needs[probe_device] += max(0, scoring - encoding) if probe_device == device else scoring
        room = {own: _room_on(own, need, _limit_of(own, limit_gb)) for own, need in needs.items()}
        self._room = {own: room[own] for own in (probe_device, _HOST)}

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


def _numbered(device: torch.device) -> torch.device:
    """`cuda` and `cuda:0` may be one GPU."""
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device


def _limit_of(device: torch.device, limit_gb: float | None) -> float:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    return available_bytes() if limit_gb is None else limit_gb * GB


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
