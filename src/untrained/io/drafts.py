"""Names the hidden files that are being written, and clears those that a kill left behind."""

import os
import re
import shutil
import socket
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"\.[0-9a-f]{32}(?:\.([0-9a-f]{8})\.(\d+))?\.part")  # then machine and process
_ABANDONED_AFTER = 24 * 3600  # seconds without a change, where its process cannot be asked


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.{_machine()}.{os.getpid()}.part")


def remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


def clear_abandoned(folder: Path, within: str = ".") -> None:
    """`within` is a pattern for the folders below `folder` to look in."""
    for draft in folder.glob(f"{within}/.*.part"):
        with suppress(OSError):  # it has just been finished, or is someone else's
            if (parts := _NAME.fullmatch(draft.name)) and _is_abandoned(draft, *parts.groups()):
                remove(draft)


def _is_abandoned(draft: Path, machine: str | None, process: str | None) -> bool:
    if process and machine == _machine() and os.name == "posix":
        try:
            os.kill(int(process), 0)  # sends nothing
        except ProcessLookupError:
            return True
    return time.time() - draft.stat().st_mtime > _ABANDONED_AFTER


def _machine() -> str:
    """Containers can share a host's name and yet number their processes apart."""
    namespace = 0
    with suppress(OSError):
        namespace = Path("/proc/self/ns/pid").stat().st_ino
    return f"{zlib.crc32(f'{socket.gethostname()} {namespace}'.encode()):08x}"
