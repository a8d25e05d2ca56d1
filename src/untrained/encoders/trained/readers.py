"""The Transformer at the start of a model: how much of a text it reads, and in how much memory."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import torch

from untrained.devices import working_bytes
from untrained.raw_text import SEARCH_ROLES

TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 16384}
_NO_LIMIT = 10**9
_TEXTS_AT_ONCE = 512  # bounds the tokeniser's output
_STATES_IN_A_LAYER = 16  # about so many tensors of the model's width are alive at once
_COPIES_OF_SCORES = 3  # attention's, before and after the softmax, in float32


class Reader(NamedTuple):
    route: str | None  # in a Router
    limit: int  # in tokens, as are the next two
    positions: int  # the most that it could read
    added: int  # to each text: special tokens, or a chat template's
    lower_case: bool
    width: int
    layers: int
    heads: int
    attention: Literal["fused", "grouped", "plain"]

    def lengths(self, tokeniser: Any, texts: Sequence[str]) -> list[int]:
        """In tokens, before any is cut."""
        texts = [text.lower() for text in texts] if self.lower_case else list(texts)
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        return [
            len(pieces) + self.added
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
            for pieces in tokeniser(texts[start : start + _TEXTS_AT_ONCE], **options)["input_ids"]
        ]

    def most_tokens(self, text: str) -> int:
        """A token takes up a byte at least, but for a mark at the start of the text."""
        return len(text.encode()) + self.added + 1

    def count_cut(self, tokeniser: Callable[[], Any], texts: Sequence[str]) -> int:
        """Short texts need no tokeniser, whose library is slow to import."""
        long = [text for text in texts if self.most_tokens(text) > self.limit]
        return sum(n > self.limit for n in self.lengths(tokeniser(), long)) if long else 0

    def attention_bytes(self, length: int, dtype: torch.dtype, device: torch.device) -> int:
        """For one text. A fused kernel stores a mask at most; any other, heads × length² scores.

        On a GPU only FlashAttention takes grouped queries, and it needs 16 bits and an A100.
        """
        is_fused = self.attention == "fused"
        if self.attention == "grouped":
            is_fused = device.type == "cpu" or (dtype != torch.float32 and has_ampere(device))
        return length**2 * (dtype.itemsize if is_fused else 4 * _COPIES_OF_SCORES * self.heads)

    def rows_at_once(self, length: int, dtype: torch.dtype, device: torch.device) -> int:
        length = max(1, length)
        by_attention = working_bytes(device) // self.attention_bytes(length, dtype, device)
        return max(1, min(TOKENS_AT_ONCE[device.type] // length, by_attention))

    def batch_bytes(
        self, length: int, dtype: torch.dtype, device: torch.device, keeps_layers: bool
    ) -> int:
        """For texts of up to `length` tokens."""
        tokens = max(TOKENS_AT_ONCE[device.type], length)
        states = _STATES_IN_A_LAYER + (self.layers + 1 if keeps_layers else 0)
        rows = self.rows_at_once(length, dtype, device)
        attention = rows * self.attention_bytes(length, dtype, device)
        return dtype.itemsize * tokens * states * self.width + attention


def has_ampere(device: torch.device) -> bool:
    return torch.cuda.get_device_capability(device) >= (8, 0)


def routes_of(model: Any) -> dict[str, str]:
    """The `task` to give a SentenceTransformer for each role, if it makes a difference."""
    modules = list(model.modules())
    routers = [module for module in modules if hasattr(module, "sub_modules")]
    marks = ("query_length", "document_length", "query_expansion")
    reads_task = any(getattr(module, mark, None) for module in modules for mark in marks)
    if not (routers or reads_task or uses_chat_template(model)):
        return {}
    routes: dict[str, str] = {role: role for role in SEARCH_ROLES}
    has_default = all(getattr(router, "default_route", None) for router in routers)
    return routes if has_default else routes | {"": "document"}


def uses_chat_template(model: Any) -> bool:
    return "message" in getattr(model[0], "modality_config", {})


def first_module(model: Any, task: str | None) -> tuple[str | None, Any]:
    """The module that tokenises texts for this task, and its route if it is in a Router."""
    if not hasattr(first := model[0], "sub_modules"):
        return None, first
    route = task if task in first.sub_modules else first.default_route
    if hasattr(first, "_resolve_route"):  # which also knows its mappings
        route = first._resolve_route(task=task, modality="text")
    return route, first.sub_modules[route][0]


def reader_of(model: Any, task: str | None) -> Reader | None:
    """None where no Transformer reads the texts, as with static embeddings."""
    route, module = first_module(model, task)
    if (transformer := getattr(module, "auto_model", None)) is None:
        return None
    config = transformer.config.get_text_config()
    positions = max(0, getattr(config, "max_position_embeddings", 0) or 0) or _NO_LIMIT
    table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa and its kin count from there
    limit = min(getattr(module, f"{task}_length", None) or module.max_seq_length, _NO_LIMIT)
    prepared = (getattr(module, "preprocess", None) or module.tokenize)(["a"])["input_ids"]
    heads = getattr(config, "num_attention_heads", 0) or 1
    is_grouped = (getattr(config, "num_key_value_heads", None) or heads) < heads
    is_plain = config._attn_implementation == "eager"
    return Reader(
        route,
        limit,
        positions,
        added=prepared.shape[1] - len(module.tokenizer("a", add_special_tokens=False)["input_ids"]),
        lower_case=bool(getattr(module, "do_lower_case", False)),
        width=getattr(config, "hidden_size", 0),
        layers=getattr(config, "num_hidden_layers", 0),
        heads=heads,
        attention="plain" if is_plain else "grouped" if is_grouped else "fused",
    )


def readable(text: str) -> str:
    return text.strip().encode(errors="replace").decode()  # the tokenisers refuse lone surrogates
