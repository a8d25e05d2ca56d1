"""The bytes of a file, whether it is plain, gz, bz2 or zip."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from untrained.errors import InputError, unknown
from untrained.progress import Advance

CHUNK_BYTES = 4 << 20
MAX_UNPACKED_BYTES = 64 << 30
MAX_EXPANSION = 200  # vectors and text shrink far less, so this stops a zip bomb early

# What the standard library raises for a damaged, encrypted or unsupported archive.
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, OverflowError)
_BAD_PACKING = (zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def unpacked_chunks(path: Path, member: str | None, advance: Advance) -> Iterator[bytes]:
    """Yields the content piece by piece, and tells `advance` how much of the file each took."""
    file = path.open("rb")
    try:
        with file, _unpacked(file, path, member) as content:
            limit = min(MAX_UNPACKED_BYTES, 8 * CHUNK_BYTES + MAX_EXPANSION * path.stat().st_size)
            size = position = 0
            while chunk := content.read(CHUNK_BYTES):
                if (size := size + len(chunk)) > limit:
                    raise InputError(f"{path} unpacks to over {limit:,} bytes, which is the limit.")
                advance(file.tell() - position)
                position = file.tell()
                yield chunk
    except InputError:
        raise
    except (*_DAMAGE, *_BAD_PACKING) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Get it again.") from None


def _unpacked(file: IO[bytes], path: Path, member: str | None) -> Any:
    start = file.read(10)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        archive = zipfile.ZipFile(file)
        return archive.open(_choose(archive, path, member))
    if member is not None:
        raise InputError(f"member={member!r} is for zip files, and {path} is not one.")
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if re.match(rb"BZh\d(1AY&SY|\x17rE8P)", start):
        return bz2.open(file)
    return file


def _choose(archive: zipfile.ZipFile, path: Path, member: str | None) -> str:
    # macOS adds hidden files to every zip that it makes.
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    if member is not None:
        if member not in names:
            raise unknown(f"member of {path}:", member, names)
        return member
    if not names:
        raise InputError(f"{path} is empty.")
    if len(names) > 1:
        raise InputError(
            f"{path} holds {len(names)} files: {', '.join(names[:10])}. "
            "Unpack it or, for word vectors, choose one with vectors.member=NAME (member=NAME in "
            "Python)."
        )
    return names[0]
