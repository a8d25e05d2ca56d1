"""Long texts and large weights, on the pretend device."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import untrained
from benchmarks.gpu.encoders import save_decoder
from untrained import HubEncoder
from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.trained import loading, readers
from untrained.encoders.trained.fitting import Need
from untrained.encoders.trained.readers import Reader
from untrained.errors import InputError

library = pytest.importorskip("sentence_transformers")

CUDA = torch.device("cuda")
# The sizes of Qwen3-Embedding-0.6B.
QWEN = Reader(None, 32768, 32768, 1, False, width=1024, layers=28, heads=16, attention="grouped")


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    save_decoder(folder := tmp_path_factory.mktemp("models") / "decoder", width=16, positions=2048)
    return folder


@pytest.fixture
def loads(monkeypatch):
    from transformers import AutoModel

    calls, usual = [], AutoModel.from_pretrained
    monkeypatch.setattr(
        AutoModel, "from_pretrained", lambda *a, **options: calls.append(a) or usual(*a, **options)
    )
    return calls


def search(words):
    documents = [f"w{number} " * words for number in range(3)]
    return pd.DataFrame({"query": ["w0", "w1", "w2"], "document": documents})


def test_attention_is_counted_where_its_scores_are_stored(pretend_gpu):
    pretend_gpu(capability=(8, 0))
    scores = 4 * 16 * 16_000**2
    assert QWEN.attention_bytes(16_000, torch.float32, CUDA) >= scores
    assert QWEN.attention_bytes(16_000, torch.bfloat16, CUDA) < scores / 16
    assert QWEN.rows_at_once(4096, torch.float32, CUDA) == 1
    assert QWEN.rows_at_once(4096, torch.bfloat16, CUDA) == 4
    need = Need(600 * 10**6, [(QWEN, 16_000)], CUDA, keeps_layers=False)
    ways = "fit with encoder.dtype=bfloat16, or with encoder.max_length=8192"
    with pytest.raises(InputError, match=ways):
        need.check("Qwen", torch.float32, 24e9)
    with pytest.raises(InputError, match=r"with encoder.dtype=bfloat16 encoder.max_length=8192"):
        need.check("Qwen", torch.float32, 2.1e9)
    with pytest.raises(InputError, match="device=cpu or a larger GPU"):
        need.check("Qwen", torch.float32, 1e9)


def test_a_model_that_does_not_fit_is_refused_with_settings_that_do(decoder, pretend_gpu):
    card = pretend_gpu(gigabytes=0.1)
    with pytest.raises(InputError, match="texts of up to 2,000 tokens") as refusal:
        untrained.evaluate(HubEncoder(decoder), search(2000))
    assert card.peak < 100
    length = int(re.search(r"or with encoder.max_length=(\d+)", str(refusal.value))[1])
    scores = untrained.evaluate(HubEncoder(decoder, max_length=length), search(2000))
    assert scores.test[0] == 100 and card.peak > 10**5


@pytest.mark.parametrize("as_object", [False, True])
def test_batches_are_bounded_by_tokens_and_by_attention(decoder, pretend_gpu, as_object):
    pretend_gpu(gigabytes=6)
    if as_object:
        encoder = as_encoder(model := library.SentenceTransformer(str(decoder), device="cuda"))
    else:
        model = (encoder := HubEncoder(decoder))._model
    shapes, table = [], model[0].auto_model.get_input_embeddings()
    texts = [f"w{number} " + "w0 " * (words - 1) for words in (3, 600) for number in range(8)]
    with table.register_forward_hook(lambda _, inputs, output: shapes.append(inputs[0].shape)):
        found = encoder.encode(texts)
    assert (8, 3) in shapes and sum(rows for rows, _ in shapes) == 16
    assert max(12 * 4 * rows * length**2 for rows, length in shapes) <= 6e9 / 64
    assert all(rows * length <= readers.TOKENS_AT_ONCE["cuda"] for rows, length in shapes)
    np.testing.assert_allclose(found[[0, 9]], encoder.encode([texts[0], texts[9]]), atol=1e-5)


def test_weights_are_loaded_once_and_leave_the_gpu_between_tasks(
    decoder, pretend_gpu, loads, tmp_path, monkeypatch
):
    folder = shutil.copytree(decoder, tmp_path / "new")
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path))
    card = pretend_gpu(gigabytes=0.05)  # the weights are above a 64th of it
    tasks = [{"frame": search(words), "name": f"task {words}"} for words in (2, 3)]
    for weights in "trained", "random", "trained":
        untrained.evaluate(encoder := HubEncoder(folder, weights=weights), tasks)
        assert card.peak >= encoder.memory([])[0] > 100 * card.live
    assert len(loads) == 1


def test_a_warm_cache_needs_no_weights_even_for_the_share_cut(decoder, loads, monkeypatch):
    first = untrained.evaluate(HubEncoder(decoder, max_length=8), search(9))
    monkeypatch.delattr(loading, "trained")
    loads.clear()
    again = HubEncoder(decoder, max_length=8)
    assert untrained.evaluate(again, search(9)).equals(first)
    assert again.share_cut([("w1 " * 9,), ("w1",)]) == 0.5 and not loads
