"""A web server on this machine that stands in for every host, so no test reaches a real one."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.path[1:]
        self.server.asked.append(url)
        answer = self.server.files.get(url)
        if answer is None:
            self.send_error(404)
        elif callable(answer):
            answer(self)
        else:
            self.send(answer)

    def send(self, content, claimed=None, status=200, headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(claimed or len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(name="server")
def server_fixture(tmp_path, monkeypatch):
    """`files` maps an address to its bytes, or to a function of the handler. The cache is empty."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.asked = {}, []
    send = requests.adapters.HTTPAdapter.send

    def send_to_loopback(adapter, request, **options):
        request.url = f"http://127.0.0.1:{server.server_port}/{request.url}"
        return send(adapter, request, **{**options, "proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_to_loopback)
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path / "cache"))
    for name in ("UNTRAINED_OFFLINE", "HF_HUB_OFFLINE", "UNTRAINED_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED, 1)
    return content.getvalue()
