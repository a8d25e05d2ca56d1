import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import pytest

from untrained.errors import InputError
from untrained.io import reading, snapshots
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.snapshots import find_snapshot

FILES = ["config.json", "tokenizer.json", "vocab.txt", "merges.txt", "model.safetensors"]


def save_model(folder):
    folder.mkdir(parents=True)
    for name in FILES:
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def model(tmp_path):
    return save_model(tmp_path / "tiny")


def test_a_chat_template_is_part_of_a_folders_content(model):
    hashes = {name: hashlib.sha256(name.encode()).hexdigest()[:20] for name in FILES}
    revisions = [find_snapshot(str(model), None).revision]
    assert revisions == [digest(hashes)]
    for template in ("{{ text }}", "User: {{ text }}"):
        (model / "chat_template.jinja").write_text(template)
        revisions.append(find_snapshot(str(model), None).revision)
    assert len(set(revisions)) == 3


def test_each_file_of_a_model_is_hashed_once(model, monkeypatch):
    hashed = []
    monkeypatch.setattr(reading, "file_hash", lambda path: hashed.append(path.name) or "0")
    for _ in range(3):
        find_snapshot(str(model), None)
    assert sorted(hashed) == sorted(FILES)


@pytest.mark.parametrize(
    ("code", "message"), [("GatedRepo", "is gated. Accept"), ("RepoNotFound", "no such model")]
)
def test_a_model_that_the_hub_withholds_gets_its_cause(tmp_path, monkeypatch, code, message):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

    server = HTTPServer(("127.0.0.1", 0), Refusing)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    local = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", local["endpoint"])
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    download = partial(snapshots.snapshot_download, cache_dir=tmp_path, **local)
    monkeypatch.setattr(snapshots, "snapshot_download", download)
    monkeypatch.setattr(snapshots, "is_offline", lambda: False)
    with server, pytest.raises(InputError, match=message), snapshots.opening("lab/own", "encoder"):
        try:
            find_snapshot("lab/own", None)
        finally:
            server.shutdown()


def test_a_download_without_templates_is_fetched_again_once(tmp_path, monkeypatch):
    commit, asked = "a" * 40, []
    folder = save_model(tmp_path / "models--lab--tiny/snapshots" / commit)
    write_text(tmp_path / "models--lab--tiny/refs/main", commit)

    def download(model, revision, allow_patterns, ignore_patterns):
        asked.append((revision, "*.jinja" in allow_patterns))
        return folder

    monkeypatch.setattr(snapshots, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path / "cache"))
    for switch in ("UNTRAINED_OFFLINE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(switch, raising=False)
    write_text(cache_folder("hub", digest(["lab/tiny", commit])), "lab/tiny")
    assert [find_snapshot("lab/tiny", None).revision for _ in range(2)] == [commit] * 2
    assert asked == [(None, True)]
