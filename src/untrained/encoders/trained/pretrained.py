"""Loads a model with sentence-transformers, quietly, and re-initialises it."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

import torch
from huggingface_hub import utils as hub
from torch import Tensor

from untrained.encoders.random.products import FastLinear
from untrained.errors import InputError
from untrained.initialisers import generator_for
from untrained.io import snapshots
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.snapshots import Snapshot

LIBRARIES = ("sentence-transformers", "transformers")
_SIZES_FORMAT = 3
_PROMPT_NAMES = {"query": ["query"], "document": ["document", "passage", "corpus"]}

# From each layer's states [texts, tokens, width] to features [texts, some width].
Readout = Callable[[Sequence[Tensor]], Tensor]


class Sizes(NamedTuple):
    """What planning needs to know of a model."""

    width: int  # of the model's own output
    layer_widths: list[int]  # from the embeddings up; empty if it is no Transformer
    weight_bytes: int
    prompt: str  # what it puts before each text by default
    has_pooling: bool  # False where sentence-transformers would choose one, by its own version
    uses_chat_template: bool
    search_prompts: dict[str, str]  # for a query and a document; the default prompt is for neither
    uses_dot_product: bool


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
        if _is_plain(snapshot):  # newer versions of the library would make each text a chat message
            _modalities(model).pop("message", None)
        return model.float().eval()


def _is_plain(snapshot: Snapshot) -> bool:
    return not (snapshot.folder / "modules.json").exists()


def _modalities(model: Any) -> dict[str, Any]:
    return getattr(model[0], "modality_config", {})


def transformer_of(model: Any) -> Any:
    """The Transformers model inside, or None for one of static embeddings, say."""
    return getattr(model[0], "auto_model", None)


@cache
def sizes_of(snapshot: Snapshot) -> Sizes:
    """Kept on disk, so that a plan neither loads the model again nor imports its libraries."""
    files = sorted(path.name for path in snapshot.folder.iterdir())
    key = _SIZES_FORMAT, snapshot.revision, files, [version(library) for library in LIBRARIES]
    path = cache_folder("hub", f"sizes-{digest(key)}.json")
    with suppress(OSError, ValueError, TypeError):
        return Sizes(**json.loads(path.read_bytes()))
    sizes = _measure(snapshot)
    with suppress(OSError):  # the cache may be read-only
        write_text(path, json.dumps(sizes._asdict()))
    return sizes


def _measure(snapshot: Snapshot) -> Sizes:
    model = load(snapshot)
    transformer, is_for_chat = transformer_of(model), False
    layers: Sequence[Tensor] = ()
    with opening(snapshot.model), _building(0), torch.no_grad():
        if transformer is not None:
            _check_complete(transformer, snapshot)
            inputs = tokenised(model, ["A sentence."], return_tensors="pt")
            layers = transformer(**inputs, output_hidden_states=True).hidden_states
            is_causal = "ForCausalLM" in str(transformer.config.architectures)
            is_for_chat = is_causal or bool(getattr(model.tokenizer, "chat_template", None))
        return Sizes(
            width=model.encode(["A sentence."], show_progress_bar=False).shape[1],
            layer_widths=[states.shape[2] for states in layers],
            weight_bytes=4 * sum(weight.numel() for weight in model.parameters()),
            prompt=model.prompts.get(model.default_prompt_name) or "",
            has_pooling=not (_is_plain(snapshot) and is_for_chat),
            uses_chat_template="message" in _modalities(model),
            search_prompts={
                role: next(filter(None, map(model.prompts.get, names)), "")
                for role, names in _PROMPT_NAMES.items()
            },
            uses_dot_product=model.similarity_fn_name == "dot",
        )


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


def make_ready(model: Any, device: torch.device) -> Any:
    """For `read_out`, which applies prompts and cuts features short by itself."""
    model.default_prompt_name = model.truncate_dim = None
    if (transformer := transformer_of(model)) is not None:
        transformer.config.output_hidden_states = True
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            layer.__class__ = FastLinear
    return model.to(device)


def read_out(
    model: Any, texts: list[str], prompt: str, width: int, readouts: Sequence[Readout | None]
) -> Tensor:
    """The features of each readout side by side, from one pass. None is the model's own output."""

    def of_layers(readout: Readout, outputs: dict[str, Any]) -> Tensor:
        layers, real = outputs["all_layer_embeddings"], outputs["attention_mask"].bool()
        if real.all():
            return readout(layers)
        # A chat template may give unequal lengths to texts with the same number of tokens.
        unpadded = ([layer[row, None, own] for layer in layers] for row, own in enumerate(real))
        return torch.cat([readout(own) for own in unpadded])

    def join(module: Any, inputs: Any, outputs: dict[str, Any]) -> None:
        own = outputs["sentence_embedding"][:, :width]
        parts = [of_layers(readout, outputs) if readout else own for readout in readouts]
        outputs["sentence_embedding"] = torch.cat(parts, dim=1)

    with model[-1].register_forward_hook(join):
        return model.encode(
            texts,
            prompt=prompt or None,
            batch_size=len(texts),
            show_progress_bar=False,
            convert_to_tensor=True,
        )


def reinitialise(model: Any, seed: int, keep_word_embeddings: bool) -> None:
    """Draws every weight as the architecture does before training."""
    transformer = transformer_of(model)
    words = transformer.get_input_embeddings().weight
    trained_words = words.detach().clone() if keep_word_embeddings else None
    with quietly(), _building(seed), torch.no_grad():
        transformer.load_state_dict(type(transformer)(transformer.config).state_dict())
        for head in list(model)[1:]:
            for layer in head.modules():
                if hasattr(layer, "reset_parameters"):
                    layer.reset_parameters()
        if trained_words is not None:
            words.copy_(trained_words)
