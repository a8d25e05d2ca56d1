"""ELMo's weights, under the names and in the [inputs, outputs] layout of its HDF5 files."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.encoders.trained.elmo.options import Options
from untrained.errors import InputError, UntrainedError
from untrained.initialisers import generator_for, random_matrix, uniform

Tensors = dict[str, Tensor]
_CHARACTERS = 261  # the bytes, and five markers


def lstm_name(backward: bool, layer: int) -> str:
    return f"RNN_{backward:d}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def weight_shapes(options: Options) -> dict[str, tuple[int, ...]]:
    cnn, units, width = options.char_cnn, options.lstm.dim, options.lstm.projection_dim
    filters = sum(count for _, count in cnn.filters)
    shapes: dict[str, tuple[int, ...]] = {"char_embed": (_CHARACTERS, cnn.embedding.dim)}
    for index, (span, count) in enumerate(cnn.filters):
        shapes[f"CNN/W_cnn_{index}"] = 1, span, cnn.embedding.dim, count
        shapes[f"CNN/b_cnn_{index}"] = (count,)
    for index in range(cnn.n_highway):
        for part in ("carry", "transform"):
            shapes[f"CNN_high_{index}/W_{part}"] = filters, filters
            shapes[f"CNN_high_{index}/b_{part}"] = (filters,)
    shapes |= {"CNN_proj/W_proj": (filters, width), "CNN_proj/b_proj": (width,)}
    for backward in (False, True):
        for layer in range(options.lstm.n_layers):
            lstm = lstm_name(backward, layer)
            shapes[f"{lstm}/W_0"] = 2 * width, 4 * units
            shapes[f"{lstm}/B"] = (4 * units,)
            shapes[f"{lstm}/W_P_0"] = units, width
    return shapes


def random_weights(options: Options, seed: int) -> Tensors:
    """Characters are U(±1), matrices Xavier, and biases zero."""

    def draw(name: str, shape: tuple[int, ...]) -> Tensor:
        generator = generator_for(seed, f"elmo/{name}")
        if name == "char_embed":
            return uniform(shape, 1.0, generator)
        if len(shape) == 1:
            return torch.zeros(shape, dtype=torch.float32)
        return random_matrix("xavier", math.prod(shape[:-1]), shape[-1], generator).view(shape)

    return {name: draw(name, shape) for name, shape in weight_shapes(options).items()}


def import_h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise UntrainedError(
            "Reading ELMo's weights needs h5py: pip install '.[elmo]' in the checkout"
        ) from None
    return h5py


def check_weights(path: Path, options: Options) -> Path:
    """Compares shapes without reading any values, and returns `path`."""
    with _opened(path) as file:
        for name, shape in weight_shapes(options).items():
            if (found := getattr(file.get(name), "shape", None)) != shape:
                state = f"has the shape {found}, not {shape}" if found else "is missing"
                raise InputError(f"{path} does not fit ELMo's options: {name} {state}.")
        beyond = lstm_name(False, options.lstm.n_layers), f"CNN_high_{options.char_cnn.n_highway}"
        if any(name in file for name in beyond):
            raise InputError(f"{path} does not fit ELMo's options: it has more layers.")
    return path


def read_weights(path: Path, options: Options) -> Tensors:
    with _opened(path) as file:
        return {
            name: torch.from_numpy(np.asarray(file[name], np.float32))
            for name in weight_shapes(options)
        }


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with import_h5py().File(path, "r", locking=False) as file:  # cluster disks may lack locks
            yield file
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {path}: there is no such file.") from error
    except OSError as error:
        raise InputError(f"{path} is damaged, or is not ELMo's HDF5 file of weights.") from error
