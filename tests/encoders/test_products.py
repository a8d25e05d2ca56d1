import pytest
import torch

from untrained.encoders.random import products


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize("rows", [1, 600])
def test_onednn_gives_the_plain_product(rows, add, monkeypatch):
    monkeypatch.setattr(products, "_onednn_is_fast", lambda: True)
    monkeypatch.setattr(products, "_RESULT_BYTES", 1)  # so that 600 rows are three parts
    draw = torch.Generator().manual_seed(0)
    shapes = (rows, 300), (1001, 300), (rows, 1001)
    inputs, weight, out = (torch.randn(shape, generator=draw) for shape in shapes)
    expected = inputs.double() @ weight.double().T + add * out
    products.multiply(inputs, weight, out, add=add)
    torch.testing.assert_close(out.double(), expected, atol=1e-4, rtol=0)


def test_the_fast_linear_layer_is_pytorchs():
    layer, inputs = products.FastLinear(512, 384), torch.rand(3, 5, 1024)[..., ::2]
    with torch.no_grad():
        expected = torch.nn.functional.linear(inputs, layer.weight, layer.bias)
        torch.testing.assert_close(layer(inputs), expected)
