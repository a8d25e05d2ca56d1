"""What planning needs to know of a sentence-transformers model, and one pass through it."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

import torch
from torch import Tensor

from untrained.encoders.trained import loading, readers
from untrained.encoders.trained.prompts import prompts_of
from untrained.encoders.trained.readers import Reader
from untrained.errors import InputError
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.snapshots import Snapshot
from untrained.raw_text import SEARCH_ROLES

LIBRARIES = ("sentence-transformers", "transformers")
_SIZES_FORMAT = 4
_USUAL_NAMES = {"query": ["query"], "document": ["document", "passage", "corpus"]}

# From each layer's states [texts, tokens, width] to features [texts, some width].
Readout = Callable[[Sequence[Tensor]], Tensor]


class Sizes(NamedTuple):
    """What planning needs to know of a model. Pickles hold it, so a new field needs a default."""

    width: int  # of the model's own output
    layer_widths: list[int]  # from the embeddings up; empty unless it is one Transformer
    weight_bytes: int  # in float32
    prompt: str  # the default one in its files
    has_pooling: bool  # False where sentence-transformers would choose one, by its own version
    uses_chat_template: bool
    search_prompts: dict[str, str]  # those in its files under the library's usual names
    uses_dot_product: bool
    similarity: str = "cosine"
    saved_prompts: Mapping[str, str] | None = None  # all in its files, by name
    routes: Mapping[str, str] = {}  # by role
    readers: Mapping[str, Sequence[Any] | None] = {}  # the fields of a `Reader`, by role

    @property
    def every_reader(self) -> list[Reader]:
        return [Reader(*fields) for fields in self.readers.values() if fields]

    @property
    def usual_prompts(self) -> dict[str, str]:
        return {"": self.prompt, **self.search_prompts}

    def prompts(self, names: Sequence[str]) -> dict[str, str]:
        if self.saved_prompts is None:  # in a pickle, whose classifier was fitted without others
            return self.usual_prompts
        return prompts_of(self.saved_prompts, self.prompt, names)


def require_extra() -> None:
    if not find_spec("sentence_transformers"):
        raise InputError("encoder=hub needs an extra: pip install '.[hub]' in the checkout")


@cache
def sizes_of(snapshot: Snapshot) -> Sizes:
    """Kept on disk, so that a plan neither opens the model again nor imports its libraries."""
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
    layers: Sequence[Tensor] = ()
    with loading.in_use, loading.opening(snapshot.model), torch.no_grad():
        model = loading.load(snapshot)
        routes, is_for_chat = readers.routes_of(model), False
        if (transformer := loading.transformer_of(model)) is not None:
            inputs = model.tokenizer(["A sentence."], return_tensors="pt")
            layers = transformer(**inputs, output_hidden_states=True).hidden_states
            is_causal = "ForCausalLM" in str(transformer.config.architectures)
            is_for_chat = is_causal or bool(getattr(model.tokenizer, "chat_template", None))
        example = model.encode(["A sentence."], show_progress_bar=False, **task(routes.get("")))
        return Sizes(
            width=example.shape[1],
            layer_widths=[states.shape[2] for states in layers],
            weight_bytes=4 * sum(weight.numel() for weight in model.parameters()),
            prompt=model.prompts.get(model.default_prompt_name) or "",
            has_pooling=not (loading.is_plain(snapshot) and is_for_chat),
            uses_chat_template=readers.uses_chat_template(model),
            search_prompts={
                role: next(filter(None, map(model.prompts.get, names)), "")
                for role, names in _USUAL_NAMES.items()
            },
            uses_dot_product=model.similarity_fn_name == "dot",
            similarity=model.similarity_fn_name,
            saved_prompts=dict(model.prompts),
            routes=routes,
            readers={r: readers.reader_of(model, routes.get(r)) for r in ("", *SEARCH_ROLES)},
        )


def task(route: str | None) -> dict[str, Any]:
    """As keywords of `encode`, which versions without routes need not see."""
    return {"task": route} if route else {}


def read_out(
    model: Any,
    texts: list[str],
    prompt: str,
    route: str | None,
    max_length: int | None,
    width: int,
    readouts: Sequence[Readout | None],
) -> list[Tensor]:
    """The float32 features of each readout, from one pass. None is the model's own output."""
    found: list[Tensor] = []

    def of_layers(readout: Readout, outputs: dict[str, Any]) -> Tensor:
        layers, real = outputs["all_layer_embeddings"], outputs["attention_mask"].bool()
        if real.all():
            return readout(layers)
        # A chat template may give unequal lengths to texts with the same number of tokens.
        unpadded = ([layer[row, None, own] for layer in layers] for row, own in enumerate(real))
        return torch.cat([readout(own) for own in unpadded])

    def join(module: Any, inputs: Any, outputs: dict[str, Any]) -> None:
        own = outputs["sentence_embedding"][:, :width].float()
        found.extend(of_layers(readout, outputs) if readout else own for readout in readouts)
        outputs["sentence_embedding"] = torch.cat(found, dim=1)  # for `encode` to put in order

    with ExitStack() as restore:

        def change(holder: Any, name: str, value: Any) -> None:
            if hasattr(holder, name):
                restore.callback(setattr, holder, name, getattr(holder, name))
                setattr(holder, name, value)

        _, first = readers.first_module(model, route)
        for name in ("max_seq_length", "query_length", "document_length") if max_length else ():
            change(first, name, max_length)
        if any(readouts):
            change(first.auto_model.config, "output_hidden_states", True)
        restore.enter_context(model[-1].register_forward_hook(join))
        joined = _run(model, texts, prompt or None, task(route))
    return list(joined.split([part.shape[1] for part in found], dim=1))


@torch.no_grad()
def _run(model: Any, texts: list[str], prompt: str | None, task: dict[str, Any]) -> Tensor:
    """One batch. `encode` first walks through every layer, for longer than a small batch takes."""
    if not hasattr(model, "preprocess"):  # in older versions only `encode` applies a prompt
        whole = {"batch_size": len(texts), "show_progress_bar": False, "convert_to_tensor": True}
        return model.encode(texts, prompt=prompt, **whole, **task)
    inputs, device = dict(model.preprocess(texts, prompt=prompt, **task)), model.device
    inputs |= {name: own.to(device) for name, own in inputs.items() if isinstance(own, Tensor)}
    return model(inputs, **task)["sentence_embedding"]
