from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch

from untrained import BM25, BOE, NGrams, UntrainedError
from untrained.devices import find_device, float32_products, synchronise, working_bytes
from untrained.evaluation import memory
from untrained.evaluation.loop import Machine
from untrained.probes.protocol import Protocol
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.sources import data_source, load_tasks
from untrained.vectors.random import RandomVectors

backends = torch.backends
CUDA = torch.device("cuda")


def test_a_gpu_whose_driver_is_too_old_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert find_device("auto").type == "cpu"
    with pytest.raises(UntrainedError, match="driver may be too old"):
        find_device("cuda")


def test_a_gpu_that_works_is_chosen(pretend_gpu):
    pretend_gpu(gpus=2)
    assert (find_device("auto"), find_device("cuda:1").index) == (CUDA, 1)
    with pytest.raises(UntrainedError, match="sees 2 GPUs"):
        find_device("cuda:2")


def test_a_gpu_without_kernels_is_passed_over(pretend_gpu, capsys):
    card = pretend_gpu(gpus=2)
    card.without_kernels = (0,)
    assert find_device("auto") == torch.device("cuda:1")
    card.without_kernels = (0, 1)
    assert find_device("auto").type == "cpu"
    assert "built for compute capability 7.0" in capsys.readouterr().err
    with pytest.raises(UntrainedError, match="no kernel image"):
        find_device("cuda")


def test_a_full_gpu_is_still_chosen(pretend_gpu):
    pretend_gpu(gigabytes=0)
    assert find_device("auto") == CUDA


@pytest.mark.parametrize("probe_device", ["cpu", "cuda"])
def test_sparse_encoders_leave_the_gpu_to_others(pretend_gpu, probe_device, monkeypatch):
    pretend_gpu()
    locked = []
    monkeypatch.setattr(memory, "_gpu_lock", lambda path: locked.append(path) or nullcontext())
    tasks = load_tasks(["STSB-cosine"], data_source("demo"))
    machine = Machine(probe_device=probe_device)
    request = Request([BM25(), NGrams()], tasks, [Protocol()], [1], machine=machine)
    assert len(score_here(request)[0]) == 2 and not locked
    score_here(replace(request, encoders=[BOE(RandomVectors(dim=4))]))
    assert locked


def test_working_space_does_not_follow_free_memory(pretend_gpu):
    pretend_gpu(gigabytes=0.064)
    before = working_bytes(CUDA)
    held = torch.empty(10**7, device=CUDA)
    assert working_bytes(held.device) == before == 10**6


def test_only_a_gpu_is_waited_for(pretend_gpu):
    card = pretend_gpu()
    synchronise(torch.device("cpu"))
    synchronise(CUDA)
    assert card.waits.total() == 1


def newer_switches():
    if not hasattr(backends.cudnn, "conv"):
        return []
    return [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul]


def switches():
    values = [holder.fp32_precision for holder in newer_switches()]
    for read in (
        torch.get_float32_matmul_precision,
        lambda: backends.cuda.matmul.allow_tf32,
        lambda: backends.cudnn.allow_tf32,
    ):
        try:
            values.append(read())
        except RuntimeError:
            values.append("raises")
    return values


CHOICES = {
    "none": lambda: None,
    "matmul": lambda: setattr(backends.cuda.matmul, "allow_tf32", True),
    "cudnn": lambda: setattr(backends.cudnn, "allow_tf32", False),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
    "newer matmul": lambda: [setattr(h, "fp32_precision", "tf32") for h in newer_switches()[:1]],
    "newer conv": lambda: [setattr(h, "fp32_precision", "ieee") for h in newer_switches()[1:2]],
}


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("tf32", [False, True])
def test_tf32_is_as_asked_and_the_callers_choice_returns(choice, tf32, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # the switches work without one
    at_first = switches()
    try:
        CHOICES[choice]()
        chosen = switches()
        with float32_products(tf32):
            assert switches()[-3:] == ["high" if tf32 else "highest", tf32, tf32]
            assert all((h.fp32_precision == "tf32") == tf32 for h in newer_switches()[:3])
            with backends.cudnn.flags(enabled=False):  # as models on the hub do
                assert not backends.cudnn.enabled
            assert backends.cudnn.allow_tf32 == tf32
        assert switches() == chosen
    finally:
        torch.set_float32_matmul_precision("highest")
        backends.cudnn.allow_tf32 = True
        for holder, value in zip(newer_switches(), at_first, strict=False):
            holder.fp32_precision = value
