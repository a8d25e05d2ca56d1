"""A pretend CUDA device: tensors compute on the CPU, but a mark on their storage names a GPU.

It raises where CUDA would (mixed devices, `.numpy()`, a generator of the wrong device, a full
card), and counts live bytes and waits for the host. It cannot see cuDNN, a GPU's rounding or the
real allocator.
"""

import json
import os
import sys
import threading
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "lstm", "module_load"}
LENGTHS_ON_HOST = {"_pack_padded_sequence", "_pad_packed_sequence"}
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "equal", "allclose"}
READS |= {"nonzero", "masked_select", "unique", "unique_consecutive", "bincount"}


@dataclass
class Card:
    """What has happened on the pretend GPUs, which share one memory."""

    total: int
    log: str | None = None
    without_kernels: tuple = ()  # the GPUs for which PyTorch was not built
    live: int = 0
    peak: int = 0
    waits: Counter = field(default_factory=Counter)  # by reason, and place in the package
    logged: int | None = None  # the process that last wrote to the log

    def mark(self, x, device):
        if not isinstance(x, torch.Tensor) or x.is_meta or device_of(x) != CPU:
            return x
        if device.index in self.without_kernels:
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        holder = holder_of(x)
        size = holder.nbytes() if x.layout == torch.strided else 0
        if self.live + size > self.total:
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.")
        holder.pretend_device = device
        self.live += size
        self.peak = max(self.peak, self.live)
        weakref.finalize(holder, self.free, size)
        if holder is not x:  # or older versions of torch lose the mark to the garbage collector
            weakref.finalize(x, id, holder)
        if self.log and self.logged != os.getpid():
            self.logged = os.getpid()
            with Path(self.log).open("a") as log:
                print(os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES", "all"), file=log)
        return x

    def free(self, size):
        self.live -= size

    def wait(self, reason):
        frame = sys._getframe()
        while frame and not frame.f_globals.get("__name__", "").startswith("untrained."):
            frame = frame.f_back
        self.waits[reason, frame and f"{frame.f_globals['__name__']}:{frame.f_lineno}"] += 1

    def move(self, x, device, dtype=None, copy=False):
        device = numbered(device)
        crosses = device != device_of(x)
        if crosses:
            self.wait(f"to {device.type}")
        moved = x.to(dtype or x.dtype, copy=copy or crosses)
        return moved if device == CPU else self.mark(moved, device)


def holder_of(x):
    return x.untyped_storage() if x.layout == torch.strided else x


def device_of(x):
    return getattr(holder_of(x), "pretend_device", CPU) if isinstance(x, torch.Tensor) else CPU


def numbered(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type != "cuda":
        return torch.device(device.type)
    if (device.index or 0) >= torch.cuda.device_count():
        raise RuntimeError("CUDA error: invalid device ordinal")
    return torch.device("cuda", device.index or 0)


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        made = super().__new__(cls)
        made.kind = torch.device(device).type
        return made


class Mode(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, func, types, args=(), kwargs=None):
        card, kwargs, name = self.card, dict(kwargs or {}), getattr(func, "__name__", "")
        own = device_of(args[0]) if args else CPU
        if name == "__get__" and own != CPU:
            faked = {"device": own, "is_cuda": True, "is_cpu": False}
            if (attribute := getattr(func.__self__, "__name__", "")) in faked:
                return faked[attribute]
        if name in ("cpu", "cuda"):
            return card.move(args[0], name)
        if name == "to" and not args[0].is_meta:
            copy = kwargs.pop("copy", False)
            device, dtype, *_ = torch._C._nn._parse_to(*args[1:], **kwargs)
            if args[1:] and device_of(args[1]) != CPU:
                device = device_of(args[1])
            if device and device.type != "meta":
                return card.move(args[0], device, dtype, copy)
            kwargs["copy"] = copy
        if name in ("numpy", "__array__") and own != CPU:
            raise TypeError(f"can't convert {own} device type tensor to numpy.")

        if kwargs.get("device") is not None and name != "_parse_to":
            device = numbered(kwargs["device"])
            kwargs["device"] = CPU if device.type == "cuda" else device
            if name in ("tensor", "as_tensor") and device.type != "meta":
                return card.move(func(*args, **kwargs), device)
        elif name in ("__getitem__", "__setitem__"):
            device = own
            self.check_indexing(own, *args[1:])
        elif name in MAY_MIX:
            device = CPU if name == "__set__" else own
            if name == "copy_" and device_of(args[1]) != own:
                card.wait(f"to {own.type}")
        else:
            device = common_device(name, tree_leaves((args, kwargs)))
        on_gpu = device.type == "cuda"
        drawn = kwargs.get("generator")
        if drawn and (getattr(drawn, "kind", "cpu") == "cuda") != on_gpu:
            raise RuntimeError(f"{name}: the generator is on another device")
        if on_gpu and name in READS:
            card.wait(name)
        result = func(*args, **kwargs)
        if on_gpu:
            for x in tree_leaves(result[:1] if name in LENGTHS_ON_HOST else result):
                card.mark(x, device)
        return result

    def check_indexing(self, own, index, value=None):
        parts = index if isinstance(index, tuple) else [index]
        arrays = [part for part in parts if hasattr(part, "__len__")]
        if any(device_of(array) not in (own, CPU) for array in arrays):
            raise RuntimeError("indices should be either on cpu or on the same device")
        if any(device_of(array) != own for array in arrays):
            self.card.wait("host index")
        elif own != CPU and any(array.dtype == torch.bool for array in arrays):
            self.card.wait("mask")
        if isinstance(value, torch.Tensor) and value.dim() and device_of(value) != own:
            if arrays:
                raise RuntimeError("index_put_: expected all tensors on the same device")
            self.card.wait(f"to {own.type}")


def common_device(name, values):
    tensors = [x for x in values if isinstance(x, torch.Tensor)]
    gpus = {device_of(x) for x in tensors} - {CPU}
    on_host = any(x.dim() and device_of(x) == CPU for x in tensors)
    if len(gpus) > 1 or (gpus and on_host and name not in LENGTHS_ON_HOST):
        raise RuntimeError(f"{name}: expected all tensors on the same device")
    return gpus.pop() if gpus else CPU


@contextmanager
def pretending(gpus=1, gigabytes=84, capability=(7, 0), log=None):
    """Yields the `Card`. CUDA_VISIBLE_DEVICES hides GPUs as it does real ones.

    Triton needs capability 8.0, so by default classifiers use the batched trainer. With more, set
    TRITON_INTERPRET=1 before Triton is imported. Each process that uses a GPU adds a line to the
    file `log`: its id, and its CUDA_VISIBLE_DEVICES.
    """
    import torch._dynamo  # it lists torch's functions, so it must see the real ones

    card = Card(int(gigabytes * 1e9), log)
    numbers = [str(number) for number in range(gpus)]

    def visible():
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        return numbers if listed is None else [n for n in listed.split(",") if n in numbers]

    def properties(device=0):
        uuid = f"pretend-{visible()[numbered(device).index]}"
        return SimpleNamespace(name="Pretend GPU", total_memory=card.total, uuid=uuid)

    faked = {
        "is_available": lambda: bool(visible()),
        "device_count": lambda: len(visible()),
        "current_device": lambda: 0,
        "device": lambda device: nullcontext(),
        "is_current_stream_capturing": lambda: False,
        "synchronize": lambda device=None: card.wait("synchronize"),
        "get_device_properties": properties,
        "get_device_name": lambda device=0: properties(device).name,
        "get_device_capability": lambda device=None: tuple(capability),
        "get_arch_list": list,
        "mem_get_info": lambda device=None: (card.total - card.live, card.total),
        "memory_reserved": lambda device=None: card.live,
        "max_memory_allocated": lambda device=None: card.peak,
        "reset_peak_memory_stats": lambda device=None: setattr(card, "peak", card.live),
        "memory_allocated": lambda device=None: card.live,
    }
    start = threading.Thread.start

    def start_pretending(thread):  # a mode holds for one thread only
        run = thread.run

        def run_in_mode():
            with Mode(card):
                run()

        thread.run = run_in_mode
        start(thread)

    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **faked))
        # In a CUDA build of torch, optimisers would ask the driver through this.
        stack.enter_context(patch("torch.accelerator.current_accelerator", lambda **_: None))
        stack.enter_context(patch.object(torch, "Generator", Generator))
        stack.enter_context(patch("torch.backends.cudnn.is_acceptable", lambda tensor: False))
        stack.enter_context(patch.object(threading.Thread, "start", start_pretending))
        stack.enter_context(Mode(card))
        yield card


def environment(gpus=1, **options):
    """Variables under which each Python process is `pretending(gpus, **options)`."""
    here = Path(__file__).parent
    paths = [here / "site", here.parents[1], os.environ.get("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "PRETEND_GPU": json.dumps({"gpus": gpus, **options}, default=str),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(gpus))),
    }
