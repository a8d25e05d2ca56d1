"""Hashes of a user's code and weights, which take the place of a version that it does not state.

They should be the same on another machine. So paths, device names and other settings stay out of
them, and so do the encoder's vectors, whose rounding differs.
"""

import ast
import hashlib
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from untrained.credentials import known_secrets
from untrained.io.reading import content_hash

_INSTALLED = {"site-packages", "dist-packages"}
_WEIGHT_FILES = {".bin", ".ckpt", ".h5", ".joblib", ".model", ".npy", ".npz", ".onnx", ".pkl"}
_WEIGHT_FILES |= {".pt", ".pth", ".safetensors", ".vec"}


@cache  # like the imported code itself; a plan asks at each point
def code_hashes(modules: tuple[str, ...]) -> dict[str, str]:
    """Of these modules, and of the user's own that they import. Comments and layout don't count."""
    hashes, waiting = {}, list(modules)
    while waiting:
        if (spec := _source_of(waiting.pop())) and spec.name not in hashes:
            tree = ast.parse(Path(str(spec.origin)).read_bytes())
            hashes[spec.name] = _hash(ast.unparse(_without_docstrings(tree)))
            waiting += [name for name in _imports(tree, spec.parent or "") if _is_users(name)]
    return hashes


def file_hashes(arguments: Mapping[str, Any]) -> dict[str, list[str]]:
    """Of the weights in the files and folders that arguments name, which may be read late."""
    hashes = {}
    for name, value in arguments.items():
        with suppress(OSError, RuntimeError, TypeError, ValueError):  # it is no path
            path = Path(value).expanduser()
            files = sorted(path.iterdir()) if value and path.is_dir() else [path]
            if weights := [f for f in files if f.suffix in _WEIGHT_FILES and f.is_file()]:
                hashes[name] = [content_hash(file) for file in weights]
    return hashes


def weight_hashes(model: Any, modules: Iterable[str]) -> set[str]:
    """Of each array that the model or its modules hold, and of the tables of the user's objects."""
    shared = [value for name in modules for value in vars(sys.modules[name]).values()]
    arrays = [value for value in shared if isinstance(value, np.ndarray | Tensor | torch.nn.Module)]
    is_own = cache(_is_users)
    hashes, seen, secrets = set(), {}, known_secrets()
    waiting: list[tuple[str, bool, Any]] = [("", True, [model, *arrays])]
    while waiting:
        place, is_users, value = waiting.pop()
        if id(value) in seen or isinstance(value, type | ModuleType | logging.Logger):
            continue
        seen[id(value)] = value  # kept, so that its id is not used again
        if isinstance(value, np.ndarray | Tensor):
            hashes.add(_hash(place, _content(value)))
            continue
        parts = _parts(value)
        if isinstance(value, dict | list | tuple | set | frozenset):
            plain: Any = str | int | float
        else:
            # An object's own strings and integers are settings, such as a device or a core count.
            is_users, plain = is_own(str(type(value).__module__)), float
        values = [
            repr(part)
            for part in parts
            if is_users and isinstance(part[1], plain) and not _holds_secret(*part, secrets)
        ]
        if plain is float:  # one by one, so that a time stamp does not hide the others
            hashes.update(_hash(place, one) for one in values)
        elif values:
            hashes.add(_hash(place, *values))
        waiting += [
            (f"{place}/{key}", is_users, part)
            for key, part in reversed(parts)
            if not isinstance(part, str | int | float | None)
        ]
    return hashes


def _holds_secret(name: Any, value: Any, secrets: list[str]) -> bool:
    """As a dict of headers does. A new key must not make a new model."""
    if not isinstance(value, str):
        return False
    return name == "'Authorization'" or any(secret in value for secret in secrets)


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, set | frozenset):
        return [("", item) for item in sorted(item for item in value if isinstance(item, str))]
    if isinstance(value, list | tuple):
        return list(enumerate(value))
    if isinstance(value, FunctionType):
        with suppress(ValueError):  # a variable that has no value yet
            return list(enumerate(cell.cell_contents for cell in value.__closure__ or ()))
    named = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    # Sorted, because the order of a dict that was made from a set differs between processes.
    items = [(repr(key), part) for key, part in named.items() if " at 0x" not in repr(key)]
    return sorted(items, key=lambda item: item[0])


def _content(array: np.ndarray | Tensor) -> Any:
    if isinstance(array, np.ndarray):
        return repr(array.shape) if array.dtype.hasobject else array.tobytes()
    if torch.nn.parameter.is_lazy(array) or array.is_meta:
        return ""
    dense = array.dequantize() if array.is_quantized else array.detach().to_dense()
    return dense.cpu().flatten().contiguous().view(torch.uint8).numpy().data


def _hash(*parts: Any) -> str:
    content = hashlib.sha256()
    for part in parts:
        content.update(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
    return content.hexdigest()


def _is_users(module: str) -> bool:
    if module.partition(".")[0] in {*sys.stdlib_module_names, "untrained"}:
        return False
    spec = _source_of(module)
    return bool(spec and _INSTALLED.isdisjoint(Path(str(spec.origin)).parts))


def _source_of(module: str) -> ModuleSpec | None:
    """Finds a module's .py file without importing anything."""
    spec = _find(module)
    return spec if spec and str(spec.origin).endswith(".py") else None


def _find(module: str) -> ModuleSpec | None:
    if spec := getattr(sys.modules.get(module), "__spec__", None):
        return spec
    if not (package := module.rpartition(".")[0]):
        return PathFinder.find_spec(module)
    folders = getattr(_find(package), "submodule_search_locations", None)
    try:
        return PathFinder.find_spec(module, list(folders)) if folders else None
    except KeyError:  # a folder without code, in a package that is not imported
        return None


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _without_docstrings(tree: ast.Module) -> ast.Module:
    documented = ast.Module | ast.ClassDef | ast.FunctionDef
    for node in ast.walk(tree):
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree
