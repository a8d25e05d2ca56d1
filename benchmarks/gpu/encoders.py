"""Every encoder that computes on a GPU: its features and its speed beside the CPU's."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

import untrained
from benchmarks.backends import CPU, timed
from benchmarks.gpu.report import Report
from untrained.vectors.base import WordVectors

TOLERANCE = 1e-4  # of the largest feature. Rounding to TF32 is five times that.
HALF_TOLERANCE = 0.05  # bfloat16 has 8 bits of precision, and the errors of the layers add up
_LONG = "A hub model on long texts"
WORDS = [f"w{number}" for number in range(20_000)]
_SMALL_ELMO = {
    "lstm": {"projection_dim": 8, "dim": 16, "n_layers": 2, "cell_clip": 3, "proj_clip": 3}
    | {"use_skip_connections": True},
    "char_cnn": {"activation": "relu", "filters": [[1, 4], [2, 8]], "n_highway": 1}
    | {"embedding": {"dim": 4}, "n_characters": 262, "max_characters_per_token": 50},
}

Make = Callable[..., Any]  # takes `device`


class _Table(WordVectors):
    """Random vectors that are drawn beforehand, so that looking one up is as quick as in GloVe."""

    def __init__(self, dim: int) -> None:
        self.dim = dim
        self._rows = {word: row for row, word in enumerate([*WORDS, "<s>", "</s>"])}
        draws = np.random.default_rng(0).standard_normal((len(self._rows), dim), np.float32)
        self._matrix = np.pad(draws / 3, [(0, 1), (0, 0)])  # the last row is for unknown words

    @property
    def identity(self) -> dict[str, Any]:
        return {"dim": self.dim}

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array([self._rows.get(word, -1) for word in words], np.int64)
        return self._matrix[rows], rows >= 0


def check(report: Report, device: torch.device, small: bool) -> None:
    on_cpu, on_gpu, dim = (10, 30, 16) if small else (200, 10_000, 4096)
    sentences = _sentences(on_gpu)
    report.table(
        "Encoders",
        f"Random weights and word vectors. The GPU encodes {on_gpu:,} generated sentences, and the "
        f"CPU the first {on_cpu}. The difference is a share of the largest feature.",
        *("encoder", "features", "GPU, tokens/s", "CPU, tokens/s", "largest difference"),
    )
    for name, make in _encoders(dim, small).items():
        with report.trying(name):
            _compare(report, name, make, device, sentences, on_cpu)
    if not find_spec("transformers") or not find_spec("sentence_transformers"):
        report.left_out.add("HubEncoder, which needs the extra `hub`")
        return
    with report.trying("HubEncoder"), tempfile.TemporaryDirectory() as folder:
        _save_bert(Path(folder), 64 if small else 384)
        make = partial(untrained.HubEncoder, folder)
        _compare(report, "HubEncoder", make, device, sentences, on_cpu)
    with report.trying(_LONG), tempfile.TemporaryDirectory() as folder:
        _check_long_texts(report, Path(folder), device, small)


def _check_long_texts(report: Report, folder: Path, device: torch.device, small: bool) -> None:
    width, longest = (16, 64) if small else (512, 8192)
    save_decoder(folder, width, longest)
    draw = np.random.default_rng(0)
    texts = [" ".join(draw.choice(WORDS, longest // part)) for part in (1, 1, 2, 4, 8, 8)]
    expected = untrained.HubEncoder(folder, device="cpu").encode(texts)
    report.table(
        _LONG,
        f"A decoder with grouped queries and random weights, on up to {longest:,} tokens. The "
        "difference is from float32 on the CPU. Memory must stay within the estimate.",
        *("dtype", "tokens/s", "estimate, GB", "peak, GB", "largest difference"),
    )
    half: Any = "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    for dtype, tolerance in {"float32": TOLERANCE, half: HALF_TOLERANCE}.items():
        encoder = untrained.HubEncoder(folder, dtype=dtype, device=str(device))  # type: ignore[arg-type]
        estimate = sum(encoder.memory([(text,) for text in texts]))
        encoder.encode(["w0"])  # the libraries set up their own working space at first use
        encoder.release()
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        seconds, found = timed(partial(encoder.encode, texts), device)
        peak = torch.cuda.max_memory_allocated(device) - before
        encoder.release()
        difference = float(np.abs(found - expected).max() / np.abs(expected).max())
        rate = sum(len(text.split()) for text in texts) / seconds
        sizes = f"{estimate / 1e9:.2f}", f"{peak / 1e9:.2f}"
        report.row(dtype, f"{rate:,.0f}", *sizes, f"{difference:.0e}")
        report.at_most(tolerance, difference, f"{_LONG}, {dtype}")
        report.at_most(0, peak / estimate - 1, f"{_LONG}, {dtype}: memory above the estimate")


def _encoders(dim: int, small: bool) -> dict[str, Make]:
    vectors = _Table(8 if small else 300)
    made: dict[str, Make] = {
        name: partial(getattr(untrained, name), vectors) for name in ("BOE", "TFIDF", "SIF")
    }
    for name in ("BOREP", "DAN", "ESN", "RandLSTM", "RandTransformer"):
        made[name] = partial(getattr(untrained, name), vectors, dim=dim)
    return made | {
        "Projected": lambda device: untrained.Projected(made["BOE"](device=device), dim=dim),
        "InferSent": partial(untrained.InferSent, vectors, dim=dim, weights="random"),
        "ELMo": partial(untrained.ELMo, weights="random", options=_SMALL_ELMO if small else None),
    }


def _sentences(count: int) -> list[list[str]]:
    """Words as frequent as in text (Zipf's law), so that sentences share prefixes as they do."""
    draw, weights = np.random.default_rng(0), 1 / np.arange(1, len(WORDS) + 1)
    lengths = draw.integers(3, 40, count)
    words = draw.choice(WORDS, lengths.sum(), p=weights / weights.sum())
    return [sentence.tolist() for sentence in np.split(words, lengths.cumsum()[:-1])]


def _save_bert(folder: Path, width: int) -> None:
    import transformers

    transformers.logging.disable_progress_bar()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": width // 64}
    config = transformers.BertConfig(vocab_size=len(pieces), num_attention_heads=4, **sizes)
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)


def save_decoder(folder: Path, width: int, positions: int) -> None:
    """Built as today's large embedding models are, with a token for each of `WORDS`."""
    import tokenizers
    import transformers

    transformers.logging.disable_progress_bar()
    pieces = {piece: number for number, piece in enumerate(["[UNK]", *WORDS])}
    sizes = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(pieces), max_position_embeddings=positions, **sizes, **heads
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.LlamaModel(config).save_pretrained(folder)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(pieces, "[UNK]"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[UNK]")
    tokeniser.save_pretrained(folder)


def _compare(
    report: Report,
    name: str,
    make: Make,
    device: torch.device,
    sentences: list[list[str]],
    on_cpu: int,
) -> None:
    def encode(place: torch.device, some: list[list[str]]) -> tuple[str, np.ndarray]:
        encoder = make(device=str(place)).fit(sentences[:on_cpu])
        encoder.encode(some[:2])  # weights are drawn outside the clock
        seconds, features = timed(lambda: encoder.encode(some), place)
        return f"{sum(map(len, some)) / seconds:,.0f}", features[:on_cpu]

    gpu_rate, found = encode(device, sentences)
    cpu_rate, expected = encode(CPU, sentences[:on_cpu])
    difference = float(np.abs(found - expected).max() / np.abs(expected).max())
    report.row(name, f"{found.shape[1]:,}", gpu_rate, cpu_rate, f"{difference:.0e}")
    report.at_most(TOLERANCE, difference, name)
