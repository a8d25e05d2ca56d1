"""InferSent's checkpoints: the published state dicts, and what `untrained train` writes."""

import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from untrained.errors import InputError
from untrained.io.files import canonical_json, replacing
from untrained.io.reading import read_once

FORMAT = 1
SUFFIXES = {"forward": "_l0", "backward": "_l0_reverse"}  # of torch.nn.LSTM's parameters
_PREFIX = "enc_lstm."
_KIND = "infersent"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    tensors: dict[str, Tensor]  # float32, under torch.nn.LSTM's names
    content: str  # a hash of the tensors
    vectors: dict[str, Any] | None  # the word vectors' identity; the published files have none
    units: int
    input_width: int


def lstm_shapes(units: int, input_width: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {
        "weight_ih": (4 * units, input_width),
        "weight_hh": (4 * units, units),
        "bias_ih": (4 * units,),
        "bias_hh": (4 * units,),
    }
    return {name + end: shape for end in SUFFIXES.values() for name, shape in shapes.items()}


@read_once
def read_checkpoint(path: Path) -> Checkpoint:
    with path.open("rb") as file:
        is_safetensors = file.read(9).endswith(b"{")  # a header's length, then its JSON
    if not is_safetensors:
        return _checked(path, _read_state_dict(path), None)
    tensors, about = read_tensors(path, _KIND)
    return _checked(path, tensors, about.get("vectors", {}))


def write_checkpoint(path: Path, lstm: Mapping[str, Tensor], about: dict[str, Any]) -> None:
    """`about` holds the word vectors' identity under `vectors`, and any other JSON values."""
    write_tensors(path, _KIND, {_PREFIX + name: tensor for name, tensor in lstm.items()}, about)


def write_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], about: dict[str, Any]
) -> None:
    """Tensors and JSON in one file, so that a kill leaves either both old or both new."""
    # Copied because safetensors refuses tensors that share memory, as cuDNN's do.
    copies = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(save(copies, {kind: canonical_json({**about, "format": FORMAT})}))
        file.flush()
        os.fsync(file.fileno())


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads(file.metadata()[kind])
            if (version := about.pop("format")) <= FORMAT:
                return {name: file.get_tensor(name) for name in file.keys()}, about  # noqa: SIM118
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged, or is not the {kind} file that `untrained train` writes."
        ) from None
    raise InputError(f"{path} has format {version}, which needs a newer version of untrained.")


def _read_state_dict(path: Path) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch's remarks on files that it then refuses
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # of any type, depending on where the bytes stop making sense
        raise InputError(
            f"{path} is damaged, or holds more than weights, and code is never loaded. "
            "Use a file saved as torch.save(model.state_dict(), FILE)."
        ) from None


def _checked(path: Path, found: Any, vectors: dict[str, Any] | None) -> Checkpoint:
    names = [_PREFIX + name for name in lstm_shapes(0, 0)]
    if not (
        isinstance(found, Mapping)
        and set(found) == set(names)
        and all(isinstance(value, Tensor) and value.is_floating_point() for value in found.values())
    ):
        raise InputError(
            f"{path} is not an InferSent checkpoint: it should hold the eight tensors of one "
            f"bidirectional LSTM, such as {names[0]}, and nothing else."
        )
    tensors = {name.removeprefix(_PREFIX): found[name].detach().float() for name in names}
    units, width = (torch.atleast_1d(tensors[f"weight_{to}_l0"]).shape[-1] for to in ("hh", "ih"))
    content = hashlib.sha256()
    for name, shape in lstm_shapes(units, width).items():
        tensor = tensors[name]
        if tensor.shape != shape:
            raise InputError(f"{path}: {name} has the shape {tuple(tensor.shape)}, not {shape}.")
        if not tensor.isfinite().all():
            raise InputError(f"{path}: {name} holds values that are NaN or infinite.")
        content.update(tensor.contiguous().numpy().data)
    return Checkpoint(tensors, content.hexdigest()[:20], vectors, units, width)
