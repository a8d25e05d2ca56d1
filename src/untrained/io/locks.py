"""Locks between processes, also on a cluster's file systems."""

import errno
import sys
import tempfile
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # from Lustre, NFS and others


def file_lock(path: str | Path, timeout: float = -1) -> BaseFileLock:
    """The system's lock on `path`. Where there is none, the file's existence is the lock."""
    folder = Path(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    return (FileLock if _has_locks(folder) else SoftFileLock)(path, timeout)


def _has_locks(folder: Path) -> bool:
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in _NO_LOCKS
    return True
