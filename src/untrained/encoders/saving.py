"""An encoder as one safetensors file: its settings, weights and fitted statistics.

The metadata's entry "untrained" is JSON with the format, the encoder's name and settings, the
identity of its word vectors and the keys that name them, any projection, and the part of its
`state()` that is no tensor. Weights are stored, because a seed's numbers may change with PyTorch.
"""

import os
import pkgutil
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor

from untrained import encoders
from untrained.credentials import without_secrets
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder, is_ours
from untrained.encoders.words import WordEncoder
from untrained.errors import InputError
from untrained.io.tensors import open_tensors, write_tensors
from untrained.settings import build, setting_names
from untrained.vectors.base import WordVectors, content_of
from untrained.vectors.keys import as_keys

FORMAT = 2  # every earlier format must go on loading, with the same vectors
_SEGMENTS = "_segments"  # whether it fits raw text to its word vectors; never in format 1
_opened = partial(open_tensors, kind="untrained", newest=FORMAT, writer="save_encoder")


def save_encoder(encoder: Encoder, path: str | os.PathLike[str]) -> None:
    """Writes all but the word vectors, which may be gigabytes; loading checks their content."""
    if not isinstance(encoder, Encoder):
        raise InputError(f"{type(encoder).__name__} cannot be saved: it is none of our encoders.")
    inner, vectors, state = encoder.wrapped or encoder, encoder.word_vectors, encoder.state()
    _check_loadable(inner)
    seed = {"seed": vars(inner)["seed"]} if "seed" in setting_names(type(inner)) else {}
    about = {
        "encoder": inner.name,
        "settings": without_secrets(inner.settings) | seed,
        "vectors": _identity_of(vectors),
        "vectors_keys": vectors and as_keys(vectors, lambda file: f".../{file.name}"),
    }
    if isinstance(inner, WordEncoder):
        about[_SEGMENTS] = vars(inner).get(_SEGMENTS, False)
    if isinstance(encoder, Projected):
        about["projection"] = {"dim": encoder.dim, "seed": encoder.seed}
    tensors = {name: value for name, value in state.items() if isinstance(value, Tensor)}
    statistics = {name: value for name, value in state.items() if name not in tensors}
    if taken := statistics.keys() & {*about, "projection", "format"}:
        raise InputError(f"{inner.title}.state() must choose another name than {min(taken)!r}.")
    write_tensors(Path(path).expanduser(), "untrained", tensors, about | statistics, FORMAT)


def is_saved_encoder(path: Path) -> bool:
    with suppress(InputError), _opened(path):
        return True
    return False


def load_encoder(
    path: str | os.PathLike[str], vectors: WordVectors | None = None, *, device: str = "auto"
) -> Encoder:
    """The encoder that `save_encoder` wrote, on the word vectors that it had, if any."""
    if not isinstance(vectors, WordVectors | None):
        raise InputError(f"Expected word vectors from load_vectors, but got {vectors!r:.80}.")
    with _opened(Path(path).expanduser()) as (file, about):
        if not (kind := _class_named(about["encoder"])):
            raise InputError(
                f"{path} holds the encoder {about['encoder']!r}. If that is your own, import its "
                "module first; otherwise the file needs a newer version of untrained."
            )
        if about["vectors"] and about["vectors"] != _identity_of(vectors):
            raise InputError(
                f"{path} was saved with the word vectors {about['vectors']}, "
                f"but is given {_identity_of(vectors) or 'none'}. Load the same ones."
            )
        given = {"vectors": vectors, "device": device} if about["vectors"] else {"device": device}
        encoder = build(kind, about["settings"] | given, "encoder")
        if isinstance(encoder, WordEncoder):
            vars(encoder)[_SEGMENTS] = bool(about.get(_SEGMENTS))
        if "projection" in about:
            encoder = Projected(encoder, **about["projection"])
        names = file.keys()
        encoder.restore(about | {name: file.get_tensor(name) for name in names})
    return encoder


def saved_vectors(path: Path) -> tuple[dict[str, Any], str | None]:
    """The identity of a saved encoder's word vectors ({} for none), and their keys if known."""
    with _opened(path.expanduser()) as (_, about):
        return about["vectors"], about.get("vectors_keys")


def _identity_of(vectors: WordVectors | None) -> dict[str, Any]:
    return content_of(vectors.identity) if vectors else {}


def _check_loadable(encoder: Encoder) -> None:
    own, named = type(encoder), _class_named(getattr(encoder, "name", ""))
    written = {name for base in own.__mro__ if not is_ours(base) for name in vars(base)}
    if not named or (named.__module__, named.__name__) != (own.__module__, own.__name__):
        raise InputError(f"{own.__name__} cannot be saved: its class needs a `name` of its own.")
    if "prepare" in written and "state" not in written:
        raise InputError(f"{own.__name__} cannot be saved: it is fitted, but has no state().")
    if encoder.word_vectors and "content" not in encoder.word_vectors.identity:
        raise InputError("An encoder on random word vectors cannot be saved: they have no file.")


def _class_named(name: str) -> type[Encoder] | None:
    """Ours, or else the latest that the program has defined. A file never chooses an import."""
    for module in pkgutil.walk_packages(encoders.__path__, f"{encoders.__name__}."):
        if any(is_ours(kind) for kind in _named(name)):
            break
        import_module(module.name)
    return max(reversed(_named(name)), key=is_ours, default=None)


def _named(name: str, base: Any = Encoder) -> list[type[Encoder]]:
    below = [kind for subclass in base.__subclasses__() for kind in _named(name, subclass)]
    return [base, *below] if vars(base).get("name") == name else below
