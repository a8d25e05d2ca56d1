"""Tensors and JSON in one safetensors file, so that a kill leaves either both old or both new.

The metadata has one entry, named after the `kind` of file. Its JSON holds the "format" version.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from untrained.errors import InputError, check_format
from untrained.io.files import write_bytes

if TYPE_CHECKING:
    from torch import Tensor


def write_tensors(
    path: Path, kind: str, tensors: Mapping[str, "Tensor"], about: Mapping[str, Any], version: int
) -> None:
    from safetensors.torch import save

    # Copied because safetensors refuses tensors that share memory, as cuDNN's do.
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    write_bytes(path, save(copies, {kind: json.dumps({**about, "format": version})}))


@contextmanager
def open_tensors(
    path: Path, kind: str, newest: int, writer: str
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yields the open file and its JSON. What the block finds missing or misshapen is damage."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads(file.metadata()[kind])
            check_format(path, about.pop("format"), newest)
            yield file, about
    except InputError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as why:
        raise InputError(f"{path} is damaged, or was not written by {writer}.") from why


def read_tensors(
    path: Path, kind: str, newest: int, writer: str
) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    with open_tensors(path, kind, newest, writer) as (file, about):
        return {name: file.get_tensor(name) for name in file.keys()}, about  # noqa: SIM118
