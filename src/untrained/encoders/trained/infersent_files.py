"""InferSent's checkpoints: the published state dicts, and what `untrained train` writes."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from untrained.errors import InputError
from untrained.io import tensors as tensor_files
from untrained.io.reading import read_once

FORMAT = 1
SUFFIXES = {"forward": "_l0", "backward": "_l0_reverse"}  # of torch.nn.LSTM's parameters
_PREFIX = "enc_lstm."
_KIND = "infersent"
# For a training's checkpoint and its state alike.
read_tensors = partial(tensor_files.read_tensors, newest=FORMAT, writer="`untrained train`")
write_tensors = partial(tensor_files.write_tensors, version=FORMAT)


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
    tensors = {_PREFIX + name: tensor for name, tensor in lstm.items()}
    write_tensors(path, _KIND, tensors, about)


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
