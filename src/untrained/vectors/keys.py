"""How word vectors are asked for on the command line, for messages that give a command."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path

from untrained import defaults
from untrained.io.files import as_argument, cache_folder
from untrained.vectors.base import WordVectors
from untrained.vectors.cache import FileVectors
from untrained.vectors.published import PUBLICATIONS


def name_of(vectors: FileVectors) -> str | None:
    """The value of `vectors=` that opens this file, if it is one of ours."""
    for name, publication in PUBLICATIONS.items():
        if vectors.path == publication.downloads[0].path.absolute():
            return name
    return "demo" if vectors.path.is_relative_to(cache_folder("demo")) else None


def as_keys(vectors: WordVectors, spell: Callable[[Path], str] = as_argument) -> str | None:
    """None for vectors that come from neither a file nor a hub model."""
    if isinstance(vectors, FileVectors):
        if name := name_of(vectors):
            return f"vectors={name}"
        member = f" vectors.member={shlex.quote(vectors.member)}" if vectors.member else ""
        return f"vectors=file vectors.path={spell(vectors.path)}{member}"
    if not (hub := vectors.source):
        return None
    model = spell(Path(hub.model)) if Path(hub.model).is_absolute() else shlex.quote(hub.model)
    revision = f" vectors.revision={shlex.quote(hub.revision)}" if hub.revision else ""
    std = "" if hub.std == defaults.HUB_STD else f" vectors.std={json.dumps(hub.std)}"
    pieces = "" if hub.pieces == "mean" else f" vectors.pieces={hub.pieces}"
    return f"vectors=hub vectors.model={model}{revision}{std}{pieces}"
