"""Makes code that draws from the global generators repeatable."""

import random
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def globally_seeded(seed: int, step: object) -> Iterator[None]:
    """Seeds PyTorch, NumPy and `random` for the block, with other numbers for each `step`."""
    own = zlib.crc32(repr((seed, step)).encode())
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with ExitStack() as restore:
        restore.enter_context(torch.random.fork_rng(devices=gpus))
        restore.callback(np.random.set_state, np.random.get_state())
        restore.callback(random.setstate, random.getstate())
        torch.manual_seed(own)
        np.random.seed(own)
        random.seed(own)
        yield
