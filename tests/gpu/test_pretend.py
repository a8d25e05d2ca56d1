"""Faults that a real GPU would show, planted to see that the pretend one shows them too."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.gpu.pretend import environment

ERRORS = {
    "a sum across devices": lambda x: x + torch.ones(3),
    "a sum across GPUs": lambda x: x + x.to("cuda:1"),
    "a GPU that is not there": lambda x: x.to("cuda:2"),
    "a result stays on the GPU": lambda x: (2 * x)[1:].numpy(),
    "NumPy reads it": lambda x: np.asarray(x),
    "a module left on the host": lambda x: torch.nn.Linear(3, 1)(x),
    "an output on the host": lambda x: torch.neg(x, out=torch.empty(3)),
    "a GPU's index into the host": lambda x: torch.ones(3)[x.long()],
    "host values put by index": lambda x: x.__setitem__([0, 1], torch.ones(2)),
    "a host's generator": lambda x: x.uniform_(generator=torch.Generator()),
    "a GPU's generator": lambda x: torch.rand(1, generator=torch.Generator("cuda")),
    "too large": lambda x: x.new_empty(10**6),
    "in another thread": lambda x: ThreadPoolExecutor(1).submit(lambda: x.numpy()).result(),
}
WAITS = {
    "item": lambda x: x[0].item(),
    "a condition": lambda x: bool(x.any()),
    "to the host": lambda x: x.cpu(),
    "to the GPU": lambda x: torch.as_tensor(np.ones(3), device=x.device),
    "a copy": lambda x: torch.empty(3).copy_(x),
    "a host's index": lambda x: x[np.arange(2)],
    "a mask": lambda x: x[x > 0],
}


@pytest.mark.parametrize("fault", ERRORS)
def test_it_raises_where_cuda_would(pretend_gpu, fault):
    pretend_gpu(gpus=2, gigabytes=0.001)
    with pytest.raises((RuntimeError, TypeError), match=r"device|out of memory"):
        ERRORS[fault](torch.ones(3, device="cuda"))


@pytest.mark.parametrize("fault", WAITS)
def test_it_counts_waits_for_the_host(pretend_gpu, fault):
    card = pretend_gpu()
    x = torch.ones(3, device="cuda") * torch.tensor(2.0)
    assert not card.waits
    WAITS[fault](x)
    assert card.waits.total() == 1


def test_it_counts_memory_until_it_is_freed(pretend_gpu):
    card = pretend_gpu()
    view = torch.ones(100, device="cuda")[:1]
    assert card.live == 400
    del view
    assert (card.live, card.peak) == (0, 400)


def test_it_reaches_other_processes_once_they_import_torch(tmp_path):
    program = """
import importlib.util, sys
assert importlib.util.find_spec("torch") and "torch" not in sys.modules
import torch
print(torch.cuda.device_count(), torch.ones(1).cuda().device)
"""
    variables = environment(gpus=3, log=tmp_path / "log") | {"CUDA_VISIBLE_DEVICES": "1,2"}
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables)
    assert output.split() == [b"2", b"cuda:0"]
    assert (tmp_path / "log").read_text().split()[1:] == ["1,2"]
