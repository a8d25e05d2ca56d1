"""Brings one address's bytes into a file, patiently: it retries, and resumes where it stopped."""

import os
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from rich.filesize import decimal
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from untrained.errors import InputError
from untrained.io.files import write_text
from untrained.progress import progress, say

CONNECT_SECONDS = 3.1  # just past TCP's second try
SILENCE_SECONDS = 30.0
BACKOFF_SECONDS = 1.0  # pauses for a busy server are 0, 2, 4 and 8 times this
MAX_WAIT_SECONDS = 300
MAX_BYTES = 4 << 30
_FRUITLESS_ATTEMPTS = 3  # connections that break without getting further than an earlier one


class _Patience(Retry):
    def sleep(self, response: Any = None) -> None:
        seconds = self.get_retry_after(response) or self.get_backoff_time()
        if seconds > MAX_WAIT_SECONDS:
            raise InputError(f"the server is busy, and asks to wait {seconds / 60:,.0f} minutes.")
        if seconds:
            say(f"The server said {response.status}. Trying again in {seconds:.0f} s.")
        super().sleep(response)


def transfer(url: str, draft: Path, name: str, is_checked: bool) -> None:
    """Completes `draft`, whose bytes may be from an earlier run.

    They are kept if the server vouches that its file is still the same, or if `is_checked` says
    that a checksum will tell.
    """
    # An address that does not answer at all is given up at once, since there may be others.
    patience = _Patience(
        connect=0,
        read=False,
        other=0,
        status=4,
        status_forcelist=[408, 429, *range(500, 600)],
        backoff_factor=BACKOFF_SECONDS,
        raise_on_status=False,
    )
    version = draft.with_name(f"{draft.name}.version")
    draft.touch()
    furthest, failures, has_answered = draft.stat().st_size, 0, False
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=patience))
        while failures < _FRUITLESS_ATTEMPTS:
            known = version.read_text("utf-8") if version.exists() else ""
            start = draft.stat().st_size if known or is_checked else 0
            try:
                with _ask(session, url, start, known) as response:
                    has_answered = True
                    if response.status_code == 200:
                        draft.write_bytes(b"")
                        write_text(version, _version(response))
                    _append(response, draft, name)
                version.unlink(missing_ok=True)
                return
            except (ValueError, InvalidHeader) as error:  # a refusal, or a bad address or header
                raise InputError(str(error)) from None
            except requests.RequestException as error:
                if not has_answered:
                    raise InputError(f"no answer ({type(error).__name__}).") from None
            size = draft.stat().st_size
            failures = 0 if start and size > furthest else failures + 1
            furthest = max(furthest, size)
    raise InputError(f"the connection broke {_FRUITLESS_ATTEMPTS} times.")


def _ask(session: requests.Session, url: str, start: int, version: str) -> requests.Response:
    """An answer with the bytes from `start` on (206), or with all of them (200)."""
    headers = {"Accept-Encoding": "identity"}  # so that sizes and ranges are the file's
    if start:
        headers["Range"] = f"bytes={start}-"
    if start and version:
        headers["If-Range"] = version
    timeout = CONNECT_SECONDS, SILENCE_SECONDS
    response = session.get(url, headers=headers, timeout=timeout, stream=True)
    status, span = response.status_code, response.headers.get("Content-Range", "")
    # Some servers ignore If-Range, so the version is compared here too.
    fits = span.startswith(f"bytes {start}-") and version in ("", _version(response))
    if status == 200 or (status == 206 and start and fits):
        return response
    response.close()
    if start and status in (206, 416):
        return _ask(session, url, 0, "")
    raise InputError(f"the server said {status} {response.reason}.")


def _version(response: requests.Response) -> str:
    tag = response.headers.get("ETag", "")
    is_strong = tag.startswith('"')  # If-Range takes no other
    return tag if is_strong else response.headers.get("Last-Modified", "")


def _append(response: requests.Response, draft: Path, name: str) -> None:
    start = draft.stat().st_size
    total = response.headers.get("Content-Range", "").rpartition("/")[2]
    size = int(total if total.isdecimal() else response.headers.get("Content-Length", 0))
    amount, host = decimal(size) if size else "size unknown", urlsplit(response.url).hostname
    resuming = f", resuming after {decimal(start)}" if start else ""
    say(f"Downloading {name} ({amount}) from {host}{resuming}")
    with draft.open("ab") as file, progress(name, size or None) as advance:
        advance(start)
        for chunk in chain([b""], response.iter_content(1 << 16)):
            if max(size, file.tell() + len(chunk)) > MAX_BYTES:
                raise InputError(f"the file is larger than the limit, {MAX_BYTES:,} bytes.")
            advance(file.write(chunk))
        if file.tell() < size:  # a server may send a shorter range than was asked for
            raise requests.ConnectionError
        file.flush()
        os.fsync(file.fileno())
