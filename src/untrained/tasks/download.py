"""Builds a data folder in the cache, a task at a time."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from untrained.errors import InputError
from untrained.io.downloads import Download, exclusively, fetch
from untrained.io.files import cache_folder, write_bytes
from untrained.io.reading import read_once, text_checksum
from untrained.progress import progress
from untrained.tasks.catalogue import SUITES, CatalogueEntry
from untrained.tasks.download_catalogue import FileOrigin, TaskFile, task_files

MAX_MEMBER_BYTES = 1 << 30  # the largest is SNLI's training set, under 400 MB

_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError)
_checksum_of = read_once(lambda path: text_checksum(path.read_bytes()), keep=None)


def data_folder() -> Path:
    return cache_folder("senteval")


def fetch_task(entry: CatalogueEntry) -> Path:
    """Downloads and prepares what the cache lacks of this task. Returns the data folder."""
    if _lacking(entry):
        with exclusively("tasks"):
            for file in _lacking(entry):
                _fetch_file(entry.name, file)
    return data_folder()


def task_state(entry: CatalogueEntry) -> str:
    lacking = _lacking(entry)
    if not lacking:
        return "whole"
    if not any((data_folder() / file.path).exists() for file in _files(entry)):
        return "absent"
    return f"incomplete: {', '.join(file.path.name for file in lacking)}"


def is_other_probing_data(entry: CatalogueEntry, root: Path) -> bool:
    """Whether a file has the name of one of SentEval's probing tasks, but other content.

    The other tasks are prepared by scripts whose output varies, so no checksum can tell.
    """
    return entry.name in SUITES["probing"] and any(
        path.is_file() and _checksum_of(path) != file.checksum
        for file in _files(entry)
        for path in [root / file.path]
    )


def _files(entry: CatalogueEntry) -> list[TaskFile]:
    return [task_files()[f"{entry.folder}/{name}"] for name in entry.layout.files]


def _lacking(entry: CatalogueEntry) -> list[TaskFile]:
    return [file for file in _files(entry) if not _is_whole(file)]


def _is_whole(file: TaskFile) -> bool:
    try:
        lines = (data_folder() / file.path).read_bytes().count(b"\n")
    except OSError:
        return False
    return file.fewest_lines <= lines <= file.most_lines


def _fetch_file(task: str, file: TaskFile) -> None:
    origins = {origin.download: origin for origin in file.origins}

    def install(download: Download) -> None:
        with progress(f"Preparing {file.path.name}", None):
            lines = _prepared_lines(origins[download])
        if not file.fewest_lines <= len(lines) <= file.most_lines:
            expected = " to ".join(f"{n:,}" for n in sorted({file.fewest_lines, file.most_lines}))
            raise InputError(f"it gives {len(lines):,} lines, not {expected}.")
        write_bytes(data_folder() / file.path, b"\n".join([*lines, b""]))

    fetch(f"{file.path.name} of the task {task}", task, list(origins), install)


def _prepared_lines(origin: FileOrigin) -> list[bytes]:
    try:
        with _opened(origin.download.path, origin.member) as content:
            return list(origin.prepare(line.removesuffix(b"\n") for line in content))
    except _DAMAGE:
        raise InputError("it is damaged, or not the archive that was expected.") from None
    except (IndexError, UnicodeDecodeError):
        raise InputError("its rows are not in the format that was expected.") from None


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    """A member is read as a stream and never extracted, so no archive can name a place on disk."""
    if member is None:
        with path.open("rb") as file:
            yield file
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            sizes = {info.filename: info.file_size for info in archive.infolist()}
            with archive.open(_find(member, sizes)) as content:
                yield content
    else:
        with tarfile.open(path) as tar:
            name = _find(member, {info.name: info.size for info in tar if info.isfile()})
            if (stream := tar.extractfile(name)) is None:
                raise tarfile.TarError(name)
            yield stream


def _find(member: str, sizes: Mapping[str, int]) -> str:
    for name, size in sizes.items():
        if f"/{name}".endswith(f"/{member}"):
            if size > MAX_MEMBER_BYTES:
                raise InputError(f"{name} is larger than the limit, {MAX_MEMBER_BYTES:,} bytes.")
            return name
    raise InputError(f"it holds no {member}.")
