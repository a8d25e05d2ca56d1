"""Finds a model's files, in a folder, in Hugging Face's cache or on its hub.

A cached copy always comes first, so that a model cannot change in the middle of a sweep.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)

from untrained.errors import InputError
from untrained.io.downloads import is_offline
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.reading import content_hash
from untrained.progress import progress

_NEEDED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]  # neither code nor pickles
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_ADAPTER = "adapter_config.json"
ROUTES = "router_config.json"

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
    except GatedRepoError as error:
        raise InputError(
            f"The model {model!r} is gated. Accept its terms at https://huggingface.co/{model}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from error
    except RepositoryNotFoundError as error:
        raise InputError(
            f"{group}.model={model} is no folder, and the Hugging Face hub shows no such model. "
            "If it is private, run `hf auth login` or set HF_TOKEN."
        ) from error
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
        return Snapshot(folder, folder.name, content_of(folder))
    return Snapshot(folder, model, folder.name)


def check_unchanged(snapshot: Snapshot) -> None:
    """A commit's files are fixed, but a trainer may save into a folder at any time."""
    folder, _, revision = snapshot
    if revision != folder.name and content_of(folder) != revision:
        raise InputError(
            f"The files in {folder} changed while the model was in use, so the results would mix "
            "two models. Run it again, on a copy that nothing writes to."
        )


def tokeniser_folder(folder: Path, route: str | None) -> Path:
    """Where the model's first module lies, or in a Router the first on this route."""
    listing = folder / "modules.json"
    first = folder / json.loads(listing.read_bytes())[0]["path"] if listing.is_file() else folder
    if route is None:
        return first
    return first / json.loads((first / ROUTES).read_bytes())["structure"][route][0]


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


def _modules(folder: Path) -> list[dict[str, Any]]:
    """Those of sentence-transformers that the model lists, or a Router in it."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.is_file() else []
    for router in [
        Path(own["path"]) for own in modules if (folder / own["path"] / ROUTES).exists()
    ]:
        types = json.loads((folder / router / ROUTES).read_bytes())["types"]
        modules += [{"path": router / name, "type": kind} for name, kind in types.items()]
    return modules


def _folders_of(folder: Path, modules: list[dict[str, Any]]) -> list[Path]:
    return sorted({folder, *(folder / module["path"] for module in modules)})


def module_folders(folder: Path, model: str) -> list[Path]:
    for module in (modules := _modules(folder)):
        if not module["type"].startswith("sentence_transformers."):
            raise InputError(
                f"The model {model!r} needs code of its own ({module['type']}), which is never "
                "run. If you trust it, load it yourself and use encoder=custom."
            )
    return _folders_of(folder, modules)


def _check(folder: Path, model: str) -> None:
    folders = module_folders(folder, model)
    for adapter in (own / _ADAPTER for own in folders if (own / _ADAPTER).exists()):
        base = json.loads(adapter.read_bytes()).get("base_model_name_or_path")
        raise InputError(
            f"The model {model!r} is an adapter: it holds only changes to the weights of {base!r}. "
            "Merge them with the package peft, and save the whole model: "
            "AutoPeftModel.from_pretrained(ADAPTER).merge_and_unload().save_pretrained(FOLDER). "
            "Or load it yourself, and pass that object or use encoder=custom."
        )
    safe = [own for own in folders if any(own.glob("*.safetensors"))]
    if not safe and not any(folder.glob("*.json")):
        inner = sorted(file.parent.name for file in folder.glob("*/config.json"))
        hint = f" Did you mean {Path(model, inner[-1])}?" if inner else ""
        raise InputError(f"The folder {model!r} holds no saved model.{hint}")
    if not safe or any(any(own.glob("*.bin")) for own in folders if own not in safe):
        raise InputError(
            f"The model {model!r} lacks weights in safetensors files. Pickled weights are never "
            "opened; if you trust them, load the model yourself and call save_pretrained."
        )


def content_of(folder: Path) -> str:
    folders = _folders_of(folder, _modules(folder))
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
    config = _cached_file(model, revision, "config.json")
    found = (
        listing if isinstance(listing, str) else config or _cached_file(model, revision, _ADAPTER)
    )
    if found is None or not any((folder := Path(found).parent).rglob("*.safetensors")):
        return None
    receipt = _receipt(model, folder.name)
    if is_offline():  # a copy that sentence-transformers itself fetched will do
        # Neither a model with a classifier on top nor an adapter is used by its own pooling.
        needs_listing = config and b"ForSequenceClassification" not in config.read_bytes()
        if needs_listing and listing is None and not receipt.exists():
            raise InputError(
                f"Offline mode is on, and the cache holds {model!r} only in part: it does not say "
                f"how the model pools. With a network, run: {_fetching(model)}"
            )
        return folder
    return folder if receipt.exists() and receipt.read_text() == " ".join(_NEEDED) else None


def _fetching(model: str) -> str:
    return f"untrained run --dry-run encoder=hub encoder.model={model}"


def _downloaded(model: str, revision: str | None) -> Path:
    _require_network(model, _fetching(model))
    with progress(f"Fetching {model}", None):
        patterns = {"allow_patterns": _NEEDED, "ignore_patterns": _OTHER_RUNTIMES}
        folder = Path(snapshot_download(model, revision=revision, **patterns))  # type: ignore[call-overload]
    # When the hub cannot be reached, its client may return whatever part is in the cache.
    if not any((folder / name).exists() for name in ("config.json", "modules.json", _ADAPTER)):
        raise InputError(f"Cannot fetch the config.json of {model!r}. Is the hub within reach?")
    write_text(_receipt(model, folder.name), " ".join(_NEEDED))
    return folder
