import hashlib
import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.loopback import server_fixture  # noqa: F401
from untrained.errors import InputError, UntrainedError
from untrained.io import transfer
from untrained.io.downloads import Download, DownloadError, exclusively, fetch

CONTENT = b"hello\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
FIRST = Download("a/file.txt", "https://first.test/file.txt", f"sha256:{SHA256}")
SECOND = Download("a/file.txt", "https://second.test/file.txt", f"sha256:{SHA256}")


def get(*choices, use=lambda download: download.path.read_bytes()):
    with exclusively("test"):
        return fetch("the file", "SNLI", choices, use)


def drop(handler):
    handler.send(CONTENT[:3], claimed=len(CONTENT))


def test_a_file_is_announced_downloaded_once_and_recorded(server, capsys):
    server.files[FIRST.url] = CONTENT
    assert get(FIRST, SECOND) == get(FIRST, SECOND) == CONTENT
    assert server.asked == [FIRST.url]
    assert "Downloading a/file.txt (6 bytes)" in capsys.readouterr().err
    receipt = json.loads(FIRST.path.with_name("file.txt.json").read_text())
    assert receipt == {"url": FIRST.url, "sha256": SHA256}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (None, "404"),
        (b"jello\n", "wrong content"),
        (drop, "the connection broke 3 times"),
        (lambda handler: None, "no answer"),
        (lambda handler: handler.send(b"", claimed=1 << 40), "larger than the limit"),
    ],
)
def test_a_bad_address_leaves_nothing_and_the_next_is_tried(server, answer, reason):
    server.files = {FIRST.url: answer, SECOND.url: CONTENT}
    with pytest.raises(DownloadError, match=reason) as failure:
        get(FIRST)
    assert f"download {FIRST.url} and save it as {FIRST.path}" in str(failure.value)
    assert list(FIRST.path.parent.iterdir()) == []
    assert get(FIRST, SECOND) == CONTENT


def test_a_dropped_connection_is_tried_again(server):
    def drop_once(handler):
        server.files[FIRST.url] = CONTENT
        drop(handler)

    server.files[FIRST.url] = drop_once
    assert get(FIRST) == CONTENT


@pytest.fixture
def pauses(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def busy(statuses, headers=()):
    left = list(statuses)

    def answer(handler):
        status = left.pop(0) if left else 200
        handler.send(CONTENT, status=status, headers=headers)

    return answer


def test_a_busy_server_is_asked_again_after_growing_pauses(server, pauses):
    server.files[FIRST.url] = busy([429, 500, 502, 503])
    assert get(FIRST) == CONTENT
    assert pauses == [2, 4, 8]


def test_retry_after_is_obeyed_and_announced(server, pauses, capsys):
    server.files[FIRST.url] = busy([429], {"Retry-After": "7"})
    assert get(FIRST) == CONTENT
    assert pauses == [7]
    assert "said 429. Trying again in 7 s" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("statuses", "headers", "reason", "requests"),
    [
        ([503] * 9, {}, "said 503", 5),
        ([403], {}, "said 403", 1),
        ([429], {"Retry-After": "3600"}, "asks to wait 60 minutes", 1),
        ([429], {"Retry-After": "soon"}, "Retry-After", 1),
    ],
)
def test_a_server_that_will_not_help_is_given_up(
    server, pauses, statuses, headers, reason, requests
):
    server.files[FIRST.url] = busy(statuses, headers)
    with pytest.raises(DownloadError, match=reason):
        get(FIRST)
    assert len(server.asked) == requests


LARGE = random.Random(0).randbytes(1 << 20)
UNCHECKED = Download("large", FIRST.url)


class Flaky:
    """Serves ranges, and hangs up after `most` bytes of each."""

    def __init__(self, most, headers=(("ETag", '"1"'),)):
        self.content, self.most, self.headers, self.starts = LARGE, most, dict(headers), []

    def __call__(self, handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        self.starts.append(start)
        size, rest = len(self.content), self.content[start:]
        span = {"Content-Range": f"bytes {start}-{size - 1}/{size}"} if start else {}
        status = 200 if not start else 206 if rest else 416
        handler.send(rest[: self.most], len(rest), status, self.headers | span)


@pytest.mark.parametrize(
    ("headers", "checksum"),
    [
        ({"ETag": '"1"'}, None),
        ({"ETag": 'W/"1"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, None),
        ({}, f"sha256:{hashlib.sha256(LARGE).hexdigest()}"),
    ],
)
def test_a_broken_transfer_resumes_as_long_as_it_gets_further(server, headers, checksum):
    server.files[FIRST.url] = host = Flaky(1 << 17, headers)
    assert get(Download("large", FIRST.url, checksum)) == LARGE
    assert host.starts == list(range(0, 1 << 20, 1 << 17))


def test_bytes_that_nothing_vouches_for_are_not_resumed(server):
    server.files[FIRST.url] = host = Flaky(1 << 17, {})
    with pytest.raises(DownloadError, match="broke 3 times"):
        get(UNCHECKED)
    assert host.starts == [0, 0, 0]


@pytest.fixture
def interrupted(server, monkeypatch):
    """A host whose first half of a file had arrived when the user pressed Ctrl-C."""
    server.files[FIRST.url] = host = Flaky(1 << 19)

    def interrupt(message):
        if "resuming" in message:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(transfer, "say", interrupt)
        get(UNCHECKED)
    assert not UNCHECKED.path.exists()
    host.most, host.starts = None, []
    return host


def test_the_next_run_completes_an_interrupted_download(interrupted):
    assert get(UNCHECKED) == LARGE
    assert interrupted.starts == [1 << 19]


@pytest.mark.parametrize("content", [LARGE[::-1], CONTENT], ids=["as long", "shorter"])
def test_a_file_that_has_changed_since_starts_again(interrupted, content):
    interrupted.content, interrupted.headers = content, {"ETag": '"2"'}
    assert get(UNCHECKED) == content


@pytest.mark.parametrize("download", [UNCHECKED, Download("large", SECOND.url)])
def test_a_whole_answer_replaces_the_part(server, interrupted, download):
    server.files[download.url] = CONTENT
    assert get(download) == CONTENT
    assert {path.name for path in download.path.parent.glob("large*")} == {"large", "large.json"}


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(transfer, "SILENCE_SECONDS", 0.05)
    released = threading.Event()
    server.files[FIRST.url] = lambda handler: released.wait(20)
    with pytest.raises(DownloadError, match="ReadTimeout"):
        get(FIRST)
    released.set()


def test_a_stream_of_no_stated_size_stops_at_the_limit(server, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_BYTES", 5)
    server.files[FIRST.url] = lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\n\n" + CONTENT)
    with pytest.raises(DownloadError, match="larger than the limit"):
        get(FIRST)


@pytest.mark.parametrize(
    "checksum",
    ["md5:b1946ac92492d2347c6235b4d2611184", "git:ce013625030ba8dba906f756967f9e9ca394464a"],
)
def test_other_kinds_of_checksum(server, checksum):
    download = Download("file", FIRST.url, checksum)
    server.files[FIRST.url] = b"jello\n"
    with pytest.raises(DownloadError, match="wrong content"):
        get(download)
    server.files[FIRST.url] = CONTENT
    assert get(download) == CONTENT


def test_a_refused_download_is_removed(server):
    def refuse(download):
        raise InputError("too few rows.")

    server.files[FIRST.url] = CONTENT
    with pytest.raises(DownloadError, match="too few rows"):
        get(FIRST, use=refuse)
    assert not FIRST.path.exists()


def test_the_site_mirror_is_asked_first_and_checked(server, monkeypatch):
    monkeypatch.setenv("UNTRAINED_MIRROR", "http://mirror.test/copy/")
    server.files = {"http://mirror.test/copy/a/file.txt": b"stale", FIRST.url: CONTENT}
    assert get(FIRST, SECOND) == CONTENT
    assert server.asked == ["http://mirror.test/copy/a/file.txt", FIRST.url]


def test_a_mirror_that_is_no_address_is_named(server, monkeypatch):
    monkeypatch.setenv("UNTRAINED_MIRROR", "nonsense")
    with pytest.raises(DownloadError, match=r"nonsense/a/file\.txt: Invalid URL"):
        get(FIRST)


@pytest.mark.parametrize("switch", ["UNTRAINED_OFFLINE", "HF_HUB_OFFLINE"])
def test_offline_mode_opens_no_socket_and_takes_a_file_put_by_hand(server, monkeypatch, switch):
    monkeypatch.setenv(switch, "1")
    monkeypatch.setenv("UNTRAINED_MIRROR", "http://mirror.test")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a socket"))
    with pytest.raises(DownloadError, match=r"(?s)Offline mode is on.*`untrained data fetch SNLI`"):
        get(FIRST)
    FIRST.path.parent.mkdir()
    FIRST.path.write_bytes(b"hel")
    with pytest.raises(DownloadError, match="wrong content"):
        get(FIRST)
    FIRST.path.write_bytes(CONTENT)
    assert get(FIRST) == CONTENT


def test_concurrent_jobs_share_one_download(server):
    server.files[FIRST.url] = CONTENT
    with ThreadPoolExecutor(4) as jobs:
        assert list(jobs.map(get, [FIRST] * 4)) == [CONTENT] * 4
    assert server.asked == [FIRST.url]


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(UntrainedError, match="Set UNTRAINED_CACHE"):
        get(FIRST)
