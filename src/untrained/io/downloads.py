"""Fetches a file from the first of its addresses that gives the right bytes."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

from filelock import FileLock
from rich.filesize import decimal

from untrained.errors import InputError, UntrainedError
from untrained.io.files import cache_folder, write_text
from untrained.progress import Advance, progress, say

CONNECT_SECONDS = 3.1  # just past TCP's second try
SILENCE_SECONDS = 30.0
MAX_BYTES = 4 << 30
_ATTEMPTS = 3  # at an address that answers but then drops the connection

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


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Lets one job at a time fetch the files of this kind. The others wait, then find them."""
    folder = cache_folder("downloads")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f".{name}.lock"):
            yield
    except OSError as error:
        raise DownloadError(
            f"Cannot write to {cache_folder()}: {error.strerror}. "
            "Set UNTRAINED_CACHE to a folder with room for the data."
        ) from None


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
    path = choice.path
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")  # a fixed name, so killed jobs pile nothing up
    try:
        _transfer(url, draft, choice.name)
        _verify(draft, choice.checksum)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    try:
        yield
    except InputError:
        path.unlink()
        raise
    receipt = {"url": url, "sha256": _file_hash(path, "sha256")}
    write_text(path.with_name(f"{path.name}.json"), json.dumps(receipt) + "\n")


class _Sink:
    """The file that pooch writes to: it announces the size, moves the bar and sets a limit."""

    def __init__(self, file: IO[bytes], name: str, bars: ExitStack) -> None:
        self.started = False
        self.flush = file.flush
        self._file, self._name, self._bars = file, name, bars
        self._advance: Advance = lambda amount: None

    def announce(self, response: Any, **_: Any) -> None:
        if response.status_code != 200:
            return
        size = int(response.headers.get("content-length", 0))
        self._check(size)
        amount, host = decimal(size) if size else "size unknown", urlsplit(response.url).hostname
        say(f"Downloading {self._name} ({amount}) from {host}")
        self._advance = self._bars.enter_context(progress(self._name, size or None))
        self.started = True

    def write(self, chunk: bytes) -> None:
        self._check(self._file.tell() + len(chunk))
        self._advance(self._file.write(chunk))

    def _check(self, size: int) -> None:
        if size > MAX_BYTES:
            raise InputError(f"the file is larger than the limit, {MAX_BYTES:,} bytes.")


def _transfer(url: str, draft: Path, name: str) -> None:
    import pooch  # slow to import, and most runs find their files in the cache
    import requests

    for _ in range(_ATTEMPTS):
        with draft.open("wb") as file, ExitStack() as bars:
            sink = _Sink(file, name, bars)
            downloader = pooch.HTTPDownloader(
                chunk_size=1 << 20,
                timeout=(CONNECT_SECONDS, SILENCE_SECONDS),
                headers={"Accept-Encoding": "identity"},  # so the announced size is the file's
                hooks={"response": sink.announce},
            )
            try:
                downloader(url, sink, None)
                os.fsync(file.fileno())
                return
            except requests.HTTPError as error:
                raise InputError(
                    f"the server said {str(error).partition(' for url')[0]}."
                ) from None
            except ValueError as error:  # a malformed address or header
                raise InputError(str(error)) from None
            except requests.RequestException as error:
                if not sink.started:
                    raise InputError(f"no answer ({type(error).__name__}).") from None
    raise InputError(f"the connection broke {_ATTEMPTS} times.")


def _verify(path: Path, checksum: str | None) -> None:
    if checksum is not None:
        algorithm, _, expected = checksum.partition(":")
        if (found := _file_hash(path, algorithm)) != expected:
            raise InputError(f"wrong content: its {algorithm} hash is {found}, not {expected}.")


def _file_hash(path: Path, algorithm: str) -> str:
    import pooch

    if algorithm != "git":
        return pooch.file_hash(str(path), algorithm)
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
