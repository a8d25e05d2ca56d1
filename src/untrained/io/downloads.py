"""Fetches a file from the first of its addresses that gives the right bytes."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from untrained.credentials import without_secrets
from untrained.errors import InputError, UntrainedError
from untrained.io.files import cache_folder, digest, filling_cache, write_text
from untrained.io.reading import file_hash

T = TypeVar("T")


class DownloadError(UntrainedError):
    """No address gave a usable file."""


@dataclass(frozen=True)
class Download:
    name: str  # its path in the cache's `downloads` folder, and on a site mirror
    url: str
    checksum: str | None = None  # "sha256:HEX", "md5:HEX", or "git:HEX" for a blob's id

    @property
    def path(self) -> Path:
        return cache_folder("downloads", self.name)


def is_offline() -> bool:
    switches = (os.environ.get(name, "") for name in ("UNTRAINED_OFFLINE", "HF_HUB_OFFLINE"))
    return any(switch.lower() in ("1", "true", "yes", "on") for switch in switches)


def exclusively(name: str) -> AbstractContextManager[None]:
    return filling_cache(cache_folder("downloads", f".{name}.lock"))


def fetch(what: str, name: str, choices: Sequence[Download], use: Callable[[Download], T]) -> T:
    """Returns `use(choice)` for the first choice that arrives and that `use` does not refuse.

    Files on disk come first, then the site mirror's, then the publishers'. `use` refuses a file
    by raising InputError. `name` is what `untrained data fetch` calls it. Call this inside
    `exclusively`.
    """
    failures = {}
    for choice, url in _places(choices):
        try:
            if url is None:
                _verify(choice.path, choice.checksum)
                return use(choice)
            with _downloaded(choice, url):
                return use(choice)
        except InputError as error:
            failures[url or str(choice.path)] = error
    state = "Offline mode is on, and the cache lacks" if is_offline() else "Could not download"
    reasons = "".join(f"\n  {place}: {error}" for place, error in failures.items())
    raise DownloadError(
        f"{state} {what}.{reasons}\n"
        f"On a machine with a network, run `untrained data fetch {name}` and copy its cache to "
        f"{cache_folder()}. Or download {choices[0].url} and save it as {choices[0].path}."
    )


def _places(choices: Sequence[Download]) -> Iterator[tuple[Download, str | None]]:
    yield from [(choice, None) for choice in choices if choice.path.is_file()]
    if is_offline():
        return
    if mirror := os.environ.get("UNTRAINED_MIRROR", "").rstrip("/"):
        copies = {(choice.name, choice.checksum): choice for choice in choices}
        yield from ((choice, f"{mirror}/{choice.name}") for choice in copies.values())
    yield from ((choice, choice.url) for choice in choices)


@contextmanager
def _downloaded(choice: Download, url: str) -> Iterator[None]:
    """Puts the file in place and records what arrived, unless the block refuses it."""
    from untrained.io.transfer import transfer  # slow to import, and most files are in the cache

    path = choice.path
    path.parent.mkdir(parents=True, exist_ok=True)
    # One draft for each address. It outlives a failure or a kill, for the next run to complete.
    draft = path.with_name(f"{path.name}.{digest(without_secrets(url))[:8]}.part")
    try:
        transfer(url, draft, choice.name, is_checked=choice.checksum is not None)
    finally:
        if draft.exists() and not draft.stat().st_size:
            _remove(draft.parent, draft.name)
    try:
        _verify(draft, choice.checksum)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _remove(path.parent, f"{path.name}.*part")
    try:
        yield
    except InputError:
        path.unlink()
        raise
    receipt = {"url": without_secrets(url), "sha256": file_hash(path, "sha256")}
    write_text(path.with_name(f"{path.name}.json"), json.dumps(receipt) + "\n")


def _remove(folder: Path, drafts: str) -> None:
    for file in folder.glob(f"{drafts}*"):
        file.unlink()


def _verify(path: Path, checksum: str | None) -> None:
    if checksum is not None:
        algorithm, _, expected = checksum.partition(":")
        if (found := file_hash(path, algorithm)) != expected:
            raise InputError(f"wrong content: its {algorithm} hash is {found}, not {expected}.")
