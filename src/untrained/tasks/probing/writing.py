"""Copies built tasks out of the cache, into a data folder that SentEval can read."""

from collections.abc import Sequence
from pathlib import Path

from untrained.errors import InputError
from untrained.io.files import write_bytes
from untrained.tasks.catalogue import ENGLISH_PROBING
from untrained.tasks.probing.building import file_of
from untrained.tasks.probing.english import LICENCES
from untrained.tasks.task import Origin


def write_tasks(tasks: Sequence[Origin], folder: Path) -> list[Path]:
    """They have the names of SentEval's own files, so no file with other content is replaced."""
    contents = {}
    for origin in tasks:
        if origin.data != "probing":
            raise InputError(f"Only probing:PATH and {ENGLISH_PROBING} can be written out.")
        corpus, _, task = origin.location["name"].rpartition("/")
        file = file_of(task)
        contents[folder / file] = (origin.location["root"] / file).read_bytes()
        if corpus == ENGLISH_PROBING:
            contents[folder / file.with_name("LICENSE.txt")] = f"{LICENCES}\n".encode()
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and has other content. Choose another folder.")
    for path, content in contents.items():
        write_bytes(path, content)
    return list(contents)
