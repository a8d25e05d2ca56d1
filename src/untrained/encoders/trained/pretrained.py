"""Loads a model with sentence-transformers, quietly, and re-initialises it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import torch
from huggingface_hub import utils as hub

from untrained.errors import InputError
from untrained.initialisers import generator_for
from untrained.io.snapshots import Snapshot


class Sizes(NamedTuple):
    width: int  # of the model's own output
    layer_widths: tuple[int, ...]  # from the embeddings up; empty if it is no Transformer
    weight_bytes: int


def require_extra() -> None:
    if not find_spec("sentence_transformers"):
        raise InputError("encoder=hub needs an extra: pip install '.[hub]' in the checkout")


@contextmanager
def quietly() -> Iterator[None]:
    """Holds back the libraries' logs, warnings and download bars."""
    with ExitStack() as restore:
        restore.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        restore.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        if not hub.are_progress_bars_disabled():
            restore.callback(hub.enable_progress_bars)
            hub.disable_progress_bars()
        yield


@contextmanager
def opening(model: str) -> Iterator[None]:
    """Turns the libraries' failures, which share no base class, into one short message."""
    try:
        with quietly():
            yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the model {model!r}: {cause}\nencoder.model takes a name on the "
            "Hugging Face hub, or a folder. Code that comes with a model is never run."
        ) from error


@contextmanager
def _building(seed: int) -> Iterator[None]:
    """Transformers draws from the global generator, and has a switch of its own for bars."""
    from transformers.utils import logging as transformers_logging

    with ExitStack() as restore:
        restore.enter_context(torch.random.fork_rng(devices=[]))
        torch.default_generator.set_state(generator_for(seed, "hub").get_state())
        if transformers_logging.is_progress_bar_enabled():
            restore.callback(transformers_logging.enable_progress_bar)
            transformers_logging.disable_progress_bar()
        yield


def load(snapshot: Snapshot) -> Any:
    """A SentenceTransformer in float32 on the CPU. A plain Transformers model gets a pooling."""
    with opening(snapshot.model), _building(0):
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(
            str(snapshot.folder),
            device="cpu",
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
        if transformer_of(model) is not None and model.tokenizer.pad_token is None:
            model.tokenizer.pad_token = model.tokenizer.eos_token  # demanded, though never used
        return model.float().eval()


def transformer_of(model: Any) -> Any:
    """The Transformers model inside, or None for one of static embeddings, say."""
    return getattr(model[0], "auto_model", None)


@cache
def sizes_of(snapshot: Snapshot) -> Sizes:
    model = load(snapshot)
    transformer, widths = transformer_of(model), []
    with opening(snapshot.model), _building(0), torch.no_grad():
        if transformer is not None:
            _check_complete(transformer, snapshot)
            widths = [states.shape[2] for states in hidden_states(model, ["A sentence."])]
        width = model.encode(["A sentence."], show_progress_bar=False).shape[1]
    return Sizes(width, tuple(widths), 4 * sum(weight.numel() for weight in model.parameters()))


def _check_complete(transformer: Any, snapshot: Snapshot) -> None:
    """Transformers would fill missing weights with random ones, and say so only in its log."""
    _, report = type(transformer).from_pretrained(
        transformer.name_or_path,
        config=transformer.config,
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise InputError(
            f"The model {snapshot.model!r} lacks {len(missing)} of its weights, such as "
            f"{missing[0]}. Save it again with save_pretrained."
        )


def tokenised(model: Any, texts: list[str], **options: Any) -> Any:
    return model.tokenizer(texts, truncation=True, max_length=model.max_seq_length, **options)


def hidden_states(model: Any, texts: list[str]) -> tuple[torch.Tensor, ...]:
    """Each layer's [texts, tokens, width], for texts with the same number of tokens."""
    inputs = tokenised(model, texts, return_tensors="pt").to(model.device)
    return transformer_of(model)(**inputs, output_hidden_states=True).hidden_states


def reinitialise(model: Any, seed: int, keep_word_embeddings: bool) -> None:
    """Draws every weight as the architecture does before training."""
    transformer = transformer_of(model)
    words = transformer.get_input_embeddings().weight
    trained_words = words.detach().clone()
    with quietly(), _building(seed), torch.no_grad():
        transformer.load_state_dict(type(transformer)(transformer.config).state_dict())
        for head in list(model)[1:]:
            for layer in head.modules():
                if hasattr(layer, "reset_parameters"):
                    layer.reset_parameters()
        if keep_word_embeddings:
            words.copy_(trained_words)
