"""Finds a model's files, in a folder, in Hugging Face's cache or on its hub.

A cached copy always comes first, so that a model cannot change in the middle of a sweep.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from untrained.errors import InputError
from untrained.io.downloads import is_offline
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.reading import content_hash
from untrained.progress import progress

_NEEDED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]  # neither code nor pickles
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]

T = TypeVar("T")
Find = Callable[[str], Path | None]  # a model's file by its name, if the model has it


class Snapshot(NamedTuple):
    folder: Path
    model: str  # the name on the hub, or the folder's own
    revision: str  # the commit, or a hash of the folder's content


@contextmanager
def opening(model: str, group: str) -> Iterator[None]:
    """Turns the libraries' failures, which share no base class, into one short message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the model {model!r}: {cause}\n{group}.model takes a name on the "
            "Hugging Face hub, or a folder. Code that comes with a model is never run."
        ) from error


def find_snapshot(model: str, revision: str | None) -> Snapshot:
    """The whole model."""
    local = _local_folder(model, revision, "encoder")
    folder = local or _cached(model, revision) or _downloaded(model, revision)
    _check(folder, model)
    if local:
        return Snapshot(folder, folder.name, _content(folder))
    return Snapshot(folder, model, folder.name)


def find_files(model: str, revision: str | None, choose: Callable[[Find], T]) -> tuple[str, T]:
    """The model's name and the files that `choose` asks for. It raises InputError if one lacks."""
    if folder := _local_folder(model, revision, "vectors"):
        return folder.name, choose(lambda name: folder / name if (folder / name).exists() else None)
    with suppress(InputError):
        return model, choose(partial(_cached_file, model, revision))
    _require_network(model, f"untrained data fetch --model {model}")
    return model, choose(partial(_downloaded_file, model, revision))


def _local_folder(model: str, revision: str | None, group: str) -> Path | None:
    folder = Path(model).expanduser()
    if folder.is_dir():
        if revision is not None:
            raise InputError(f"{group}.revision is for hub models, and {model} is a folder.")
        return folder.resolve()
    if folder.is_absolute() or model.startswith("."):
        raise InputError(f"There is no folder {folder}.")
    return None


def _require_network(model: str, command: str) -> None:
    if is_offline():
        raise InputError(
            f"Offline mode is on, and the model {model!r} is neither a folder nor in the cache. "
            f"With a network, run: {command}"
        )


def _cached_file(model: str, revision: str | None, name: str) -> Path | None:
    # Not hf_hub_download(local_files_only=True), which may still open a socket.
    path = try_to_load_from_cache(model, name, revision=revision)
    return Path(path) if isinstance(path, str) else None


def _downloaded_file(model: str, revision: str | None, name: str) -> Path | None:
    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except LocalEntryNotFoundError:
        raise  # the hub cannot be reached, which says nothing about the file
    except EntryNotFoundError:
        return None


def _module_folders(folder: Path, model: str) -> list[Path]:
    """The folder, and those of the sentence-transformers modules that it lists."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.is_file() else []
    for module in modules:
        if not module["type"].startswith("sentence_transformers."):
            raise InputError(
                f"The model {model!r} needs code of its own ({module['type']}), which is never "
                "run. If you trust it, load it yourself and use encoder=custom."
            )
    return sorted({folder, *(folder / module["path"] for module in modules)})


def _check(folder: Path, model: str) -> None:
    folders = _module_folders(folder, model)
    safe = [own for own in folders if any(own.glob("*.safetensors"))]
    if not safe or any(any(own.glob("*.bin")) for own in folders if own not in safe):
        raise InputError(
            f"The model {model!r} lacks weights in safetensors files. Pickled weights are never "
            "opened; if you trust them, load the model yourself and call save_pretrained."
        )


def _content(folder: Path) -> str:
    folders = _module_folders(folder, str(folder))
    # Other subfolders, such as a trainer's checkpoints, are no part of the model.
    files = [file for kind in _NEEDED for file in folder.glob(kind)]
    files += [f for own in folders if own != folder for kind in _NEEDED for f in own.rglob(kind)]
    return digest({file.relative_to(folder).as_posix(): content_hash(file) for file in files})


def _receipt(model: str, commit: str) -> Path:
    """Marks a download as whole. `vectors=hub` leaves two files of a model in the same cache."""
    return cache_folder("hub", digest([model, commit]))


def _cached(model: str, revision: str | None) -> Path | None:
    # A path, a marker for a file that the model lacks, or None if the hub was never asked.
    listing = try_to_load_from_cache(model, "modules.json", revision=revision)
    found = listing if isinstance(listing, str) else _cached_file(model, revision, "config.json")
    if found is None or not any((folder := Path(found).parent).rglob("*.safetensors")):
        return None
    receipt = _receipt(model, folder.name)
    if is_offline():  # a copy that sentence-transformers itself fetched will do
        return folder if receipt.exists() or listing is not None else None
    if not receipt.exists():
        return None
    if receipt.read_text() != " ".join(_NEEDED):  # from when fewer kinds of file were needed
        with suppress(OSError):
            return _downloaded(model, folder.name)
    return folder


def _downloaded(model: str, revision: str | None) -> Path:
    _require_network(model, f"untrained run --dry-run encoder=hub encoder.model={model}")
    with progress(f"Fetching {model}", None):
        patterns = {"allow_patterns": _NEEDED, "ignore_patterns": _OTHER_RUNTIMES}
        folder = Path(snapshot_download(model, revision=revision, **patterns))  # type: ignore[call-overload]
    # When the hub cannot be reached, its client may return whatever part is in the cache.
    if not (folder / "config.json").exists() and not (folder / "modules.json").exists():
        raise InputError(f"Cannot fetch the config.json of {model!r}. Is the hub within reach?")
    write_text(_receipt(model, folder.name), " ".join(_NEEDED))
    return folder
