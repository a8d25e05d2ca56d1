import pytest
import torch

from untrained.devices import float32_products


@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize("wanted", [False, True])
def test_tf32_is_as_asked_and_the_callers_choice_returns(before, wanted, monkeypatch):
    matmul = torch.backends.cuda.matmul
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # the switches work without one
    matmul.allow_tf32 = before
    with float32_products(wanted):
        assert matmul.fp32_precision == torch.backends.cudnn.rnn.fp32_precision
        assert (matmul.fp32_precision == "tf32") == wanted
    after, matmul.allow_tf32 = matmul.allow_tf32, False
    assert after == before
