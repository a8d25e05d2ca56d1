"""An encoder as one safetensors file: its settings, weights and fitted statistics.

The metadata's entry "untrained" is JSON with the format, the encoder's name and settings, the
identity of its word vectors and the keys that name them, and any word counts and projection.
Weights are stored, not drawn again, because a seed's numbers may change with PyTorch.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.encoders.lexical.sif import SIF
from untrained.encoders.lexical.tfidf import TFIDF
from untrained.encoders.lexical.weighted import Frequencies, WeightedAverage
from untrained.encoders.random.boe import BOE
from untrained.encoders.random.borep import BOREP
from untrained.encoders.random.dan import DAN
from untrained.encoders.random.esn import ESN
from untrained.encoders.random.randlstm import RandLSTM
from untrained.encoders.random.randtransformer import RandTransformer
from untrained.encoders.random.recurrent import RecurrentEncoder
from untrained.errors import InputError
from untrained.io.files import replacing
from untrained.settings import build, setting_names
from untrained.vectors.base import WordVectors
from untrained.vectors.keys import as_keys

FORMAT = 1  # every earlier format must go on loading, with the same vectors


def _directions(encoder: RecurrentEncoder) -> dict[str, Tensor]:
    return {
        f"{direction}/{name}": tensor
        for direction, weights in zip(("forward", "backward"), encoder._weights, strict=True)
        for name, tensor in weights._asdict().items()
        if tensor is not None
    }


# The tensors that each encoder computes with, under their names in the file.
_TENSORS: dict[type[Encoder], Callable[[Any], dict[str, Tensor]]] = {
    BOE: lambda encoder: {},
    TFIDF: lambda encoder: {},
    SIF: lambda encoder: {"common": encoder._common},
    BOREP: lambda encoder: {"input": encoder._projection},
    DAN: lambda encoder: {str(layer): weight for layer, weight in enumerate(encoder._weights)},
    RandLSTM: _directions,
    ESN: _directions,
    RandTransformer: lambda encoder: encoder._weights,
}
_KINDS = {kind.name: kind for kind in _TENSORS}


def _tensors(encoder: Encoder) -> dict[str, Tensor]:
    if isinstance(encoder, Projected):
        return {**_tensors(encoder.encoder), "projection": encoder._matrix}
    return _TENSORS[type(encoder)](encoder)


def _identity_of(vectors: WordVectors) -> dict[str, Any]:
    return {name: value for name, value in vectors.identity.items() if name != "model"}


def save_encoder(encoder: Encoder, path: str | os.PathLike[str]) -> None:
    """Writes all but the word vectors, which may be gigabytes; loading checks their content."""
    inner: Any = encoder.encoder if isinstance(encoder, Projected) else encoder
    if type(inner) not in _TENSORS:
        raise InputError(f"{type(inner).__name__} cannot be saved; {', '.join(_KINDS)} can.")
    if "content" not in inner.vectors.identity:
        raise InputError("An encoder on random word vectors cannot be saved: they have no file.")
    names = [name for name in setting_names(type(inner)) if name not in ("vectors", "device")]
    about = {
        "format": FORMAT,
        "encoder": inner.name,
        "settings": {name: getattr(inner, name) for name in names},
        "vectors": _identity_of(inner.vectors),
        "vectors_keys": as_keys(inner.vectors, lambda file: f".../{file.name}"),
    }
    if isinstance(inner, WeightedAverage):
        about["frequencies"] = inner._fitted._asdict()
    if isinstance(encoder, Projected):
        about["projection"] = {"dim": encoder.dim, "seed": encoder.seed}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in _tensors(encoder).items()}
    with replacing(Path(path).expanduser()) as draft:
        draft.write_bytes(save(tensors, {"untrained": json.dumps(about)}))


def load_encoder(
    path: str | os.PathLike[str], vectors: WordVectors, *, device: str = "auto"
) -> Encoder:
    """The encoder that `save_encoder` wrote, on the word vectors that it had."""
    path = Path(path).expanduser()
    if not isinstance(vectors, WordVectors):
        raise InputError(f"Expected word vectors from load_vectors, but got {vectors!r:.80}.")
    with _opened(path) as (file, about):
        encoder = _described(about, path, vectors, device)
        for name, tensor in _tensors(encoder).items():
            tensor.copy_(file.get_tensor(name).view(tensor.shape))
    return encoder


def saved_vectors(path: Path) -> tuple[dict[str, Any], str | None]:
    """The identity of a saved encoder's word vectors, and their keys if the file has them."""
    with _opened(path.expanduser()) as (_, about):
        return about["vectors"], about.get("vectors_keys")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["untrained"])
            if about["format"] > FORMAT or about["encoder"] not in _KINDS:
                raise InputError(f"{path} needs a newer version of untrained.")
            yield file, about
    except InputError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as why:
        raise InputError(f"{path} is damaged, or was not written by save_encoder.") from why


def _described(about: dict[str, Any], path: Path, vectors: WordVectors, device: str) -> Encoder:
    if about["vectors"] != _identity_of(vectors):
        raise InputError(
            f"{path} was saved with the word vectors {about['vectors']}, "
            f"but these are {_identity_of(vectors)}. Load the same ones."
        )
    settings = {**about["settings"], "vectors": vectors, "device": device}
    encoder = build(_KINDS[about["encoder"]], settings, "encoder")
    if isinstance(encoder, WeightedAverage):
        encoder._frequencies = Frequencies(**about["frequencies"])
    return Projected(encoder, **about["projection"]) if "projection" in about else encoder
