"""Loads a model with sentence-transformers, quietly and once, and re-initialises it."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import torch
from huggingface_hub import utils as hub
from packaging.version import Version

from untrained.encoders.random.products import FastLinear
from untrained.errors import InputError
from untrained.initialisers import generator_for
from untrained.io import snapshots
from untrained.io.snapshots import Snapshot

# Encoders with the same weights share one model, and take turns with it.
in_use = threading.RLock()
_shared: WeakValueDictionary[tuple[Snapshot, torch.dtype], Any] = WeakValueDictionary()
_ready: WeakSet[Any] = WeakSet()
# The last one outlives its encoders, since each stage of an audit makes new ones; not on a GPU.
_last: list[Any] = []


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
    with snapshots.opening(model, "encoder"), quietly():
        yield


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


@contextmanager
def _refusing_gaps(name: str) -> Iterator[None]:
    """Transformers fills missing weights with random ones, and tells only a caller that asks."""
    from transformers import PreTrainedModel

    usual = vars(PreTrainedModel)["from_pretrained"]

    def asking(kind: Any, *arguments: Any, **options: Any) -> Any:
        model, report = usual.__func__(kind, *arguments, **options | {"output_loading_info": True})
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(
                f"The model {name!r} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "Save it again with save_pretrained."
            )
        return (model, report) if options.get("output_loading_info") else model

    PreTrainedModel.from_pretrained = classmethod(asking)  # type: ignore[assignment, method-assign]
    try:
        yield
    finally:
        PreTrainedModel.from_pretrained = usual  # type: ignore[method-assign]


def load(snapshot: Snapshot, dtype: torch.dtype | None = None) -> Any:
    """A SentenceTransformer on the CPU. A plain Transformers model gets a pooling.

    With no `dtype` the weights keep their files' type, so those are only mapped into memory.
    """
    with in_use, opening(snapshot.model), _building(0), _refusing_gaps(snapshot.model):
        from sentence_transformers import SentenceTransformer

        _last.clear()
        snapshots.check_unchanged(snapshot)
        key = "dtype" if Version(version("transformers")) >= Version("4.56") else "torch_dtype"
        model = SentenceTransformer(
            str(snapshot.folder),
            device="cpu",
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True, key: dtype or "auto"},
        )
        for module in readers_in(model):
            if module.tokenizer.pad_token is None:
                module.tokenizer.pad_token = module.tokenizer.eos_token  # demanded, never used
        if is_plain(snapshot):  # newer versions of the library would make each text a chat message
            getattr(model[0], "modality_config", {}).pop("message", None)
        if dtype and not readers_in(model):
            model.to(dtype)
        types = {weight.dtype for weight in model.parameters()}
        if dtype or len(types) == 1:
            _shared.setdefault((snapshot, dtype or types.pop()), model)
            _last.append(model)
        return model.eval()


def is_plain(snapshot: Snapshot) -> bool:
    return not (snapshot.folder / "modules.json").exists()


def readers_in(model: Any) -> list[Any]:
    """Its modules that hold a Transformers model: one, or one on each route, or none."""
    return [own for own in model.modules() if getattr(own, "auto_model", None) is not None]


def transformer_of(model: Any) -> Any:
    """The Transformers model inside, or None for a Router or static embeddings."""
    return getattr(model[0], "auto_model", None)


@lru_cache(maxsize=4)
def tokeniser_of(snapshot: Snapshot, folder: Path) -> Any:
    """Without the weights."""
    with opening(snapshot.model):
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)


def trained(snapshot: Snapshot, dtype: torch.dtype) -> Any:
    with in_use:
        model = _shared.get((snapshot, dtype)) or load(snapshot, dtype)
        if model not in _ready:
            snapshots.check_unchanged(snapshot)
            for weight in model.parameters():
                weight.data = weight.data.clone()  # or it would follow a file that is written anew
            snapshots.check_unchanged(snapshot)
            _ready.add(_made_ready(model))
        return model


def _made_ready(model: Any) -> Any:
    """For `read_out`, which applies prompts and cuts features short by itself."""
    model.default_prompt_name = model.truncate_dim = None
    for module in readers_in(model):
        module.auto_model.config.use_cache = False  # a decoder's keys and values, of every layer
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32:
            layer.__class__ = FastLinear
    return model.eval()


def move(model: Any, device: torch.device) -> None:
    with in_use:
        if model.device != torch.empty(0, device=device).device:  # which has a GPU's number
            model.to(device)
        if device.type != "cpu":
            _last[:] = [kept for kept in _last if kept is not model]
        elif model in _ready:
            _last[:] = [model]


def reinitialised(model: Any, dtype: torch.dtype, seed: int, keep_word_embeddings: bool) -> Any:
    """A copy, with every weight drawn as the architecture does before training."""
    old = transformer_of(model)
    with in_use, quietly(), _building(seed), torch.no_grad(), ExitStack() as restore:
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(dtype)
        new = type(old)(deepcopy(old.config))
        if keep_word_embeddings:
            new.get_input_embeddings().weight.copy_(old.get_input_embeddings().weight)
        twin = deepcopy(model, {id(old): new}).to("cpu")
        for head in list(twin)[1:]:
            for layer in head.modules():
                if hasattr(layer, "reset_parameters"):
                    layer.reset_parameters()
    return _made_ready(twin)
