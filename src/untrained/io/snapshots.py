"""Finds the files of a whole hub model, and what identifies them."""

import json
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import snapshot_download, try_to_load_from_cache

from untrained.errors import InputError
from untrained.io.downloads import is_offline
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.reading import content_hash
from untrained.progress import progress

_NEEDED = ["*.json", "*.txt", "*.model", "*.safetensors"]  # neither code nor pickles
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]


class Snapshot(NamedTuple):
    folder: Path
    model: str  # the name on the hub, or the folder's own
    revision: str  # the commit, or a hash of the folder's content


def find_snapshot(model: str, revision: str | None) -> Snapshot:
    folder = Path(model).expanduser()
    if folder.is_dir():
        if revision is not None:
            raise InputError(f"encoder.revision is for hub models, and {model} is a folder.")
        _check(folder, model)
        return Snapshot(folder.resolve(), folder.resolve().name, _content(folder))
    if folder.is_absolute() or model.startswith("."):
        raise InputError(f"There is no folder {folder}.")
    # The cached copy comes first, so that a model cannot change in the middle of a sweep.
    folder = _cached(model, revision) or _downloaded(model, revision)
    _check(folder, model)
    return Snapshot(folder, model, folder.name)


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
    listing, config = (
        try_to_load_from_cache(model, name, revision=revision)
        for name in ("modules.json", "config.json")
    )
    folder = next((Path(path).parent for path in (listing, config) if isinstance(path, str)), None)
    if folder is None or not any(folder.rglob("*.safetensors")):
        return None
    # Offline, a copy that sentence-transformers itself fetched will do.
    whole = _receipt(model, folder.name).exists() or (is_offline() and listing is not None)
    return folder if whole else None


def _downloaded(model: str, revision: str | None) -> Path:
    if is_offline():
        raise InputError(
            f"Offline mode is on, and the model {model!r} is neither a folder nor in the cache. "
            f"With a network, run: untrained run --dry-run encoder=hub encoder.model={model}"
        )
    with progress(f"Fetching {model}", None):
        patterns = {"allow_patterns": _NEEDED, "ignore_patterns": _OTHER_RUNTIMES}
        folder = Path(snapshot_download(model, revision=revision, **patterns))  # type: ignore[call-overload]
    # When the hub cannot be reached, its client may return whatever part is in the cache.
    if not (folder / "config.json").exists() and not (folder / "modules.json").exists():
        raise InputError(f"Cannot fetch the config.json of {model!r}. Is the hub within reach?")
    write_text(_receipt(model, folder.name), model)
    return folder
