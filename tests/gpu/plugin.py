"""Tests marked `gpu` get the machine's GPU, or else a pretend one. The other tests see none.

So `device="auto"` means the CPU in those, on any machine. Without a GPU, Triton's kernels run in
its interpreter. The marker's keywords go to `pretending`.
"""

import os
from contextlib import ExitStack

import pytest


def pytest_configure():
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # it is read when Triton is imported


@pytest.fixture(scope="session", autouse=True)
def gpus_hidden():
    """Hides real GPUs. Gives the function that shows them again, or None if there are none."""
    import torch

    if not torch.cuda.is_available():
        yield None
        return
    real = {name: getattr(torch.cuda, name) for name in ("is_available", "device_count")}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")

    def show(patch):
        patch.delenv("CUDA_VISIBLE_DEVICES")
        if visible is not None:
            patch.setenv("CUDA_VISIBLE_DEVICES", visible)
        for name, function in real.items():
            patch.setattr(torch.cuda, name, function)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(torch.cuda, "device_count", lambda: 0)
        yield show


@pytest.fixture
def pretend_gpu():
    """`pretend_gpu(**options)` is `pretending` for the rest of the test, and returns the card."""
    from tests.gpu.pretend import pretending

    with ExitStack() as stack:

        def start(**options):
            stack.enter_context(pytest.MonkeyPatch.context()).delenv("CUDA_VISIBLE_DEVICES", False)
            return stack.enter_context(pretending(**options))

        yield start


@pytest.fixture(autouse=True)
def gpu_if_marked(request, gpus_hidden):
    if not (marker := request.node.get_closest_marker("gpu")):
        return
    if gpus_hidden:
        gpus_hidden(request.getfixturevalue("monkeypatch"))
    else:
        request.getfixturevalue("pretend_gpu")(**marker.kwargs)
        request.node.user_properties.append(("gpu", "pretend"))


def pytest_terminal_summary(terminalreporter):
    passed = terminalreporter.stats.get("passed", [])
    if count := sum(("gpu", "pretend") in report.user_properties for report in passed):
        terminalreporter.line(f"PyTorch found no GPU: {count} tests passed on a pretend one.")
