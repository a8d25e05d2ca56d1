"""An OpenAI-compatible `/v1/embeddings` on loopback, which keeps the texts that it gets.

A test module imports `endpoint_fixture`, and its tests ask for `endpoint`.
"""

import base64
import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import numpy as np
import pytest

_NUMBERS = count()


def hashed_words(text, width=32):
    """A bag of words, so that the vectors are good for something."""
    vector = np.zeros(width, np.float32)
    for word in re.findall(r"\w+|\S", text.lower()):
        vector += np.random.default_rng(zlib.crc32(word.encode())).normal(size=width)
    return vector


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = f"served-{next(_NUMBERS)}"  # a port may come again, with other vectors
        self.embed = hashed_words
        self.texts = []  # those that were answered, as a service would bill them
        self.requests = []  # the headers and the body of each, answered or not
        self.key = None
        self.most_texts, self.most_words = 32, None
        self.before = lambda body: None  # may return a status and a body to answer with
        self.lock = threading.Lock()

    @property
    def keys(self):
        """For a sweep or an audit."""
        return ["encoder=endpoint", f"encoder.url={self.url}", f"encoder.model={self.model}"]

    def answer(self, path, headers, body):
        with self.lock:
            self.requests.append((headers, body))
        texts = body["input"]
        if special := self.before(body):
            return special
        if path != "/v1/embeddings":
            return 404, {"detail": "Not Found"}
        if self.key and (given := headers.get("Authorization")) != f"Bearer {self.key}":
            return 401, {"error": {"message": f"Incorrect API key provided: {given}"}}
        if len(texts) > self.most_texts:
            return 413, {"message": f"batch size {len(texts)} > {self.most_texts}"}
        if not all(texts):
            return 400, {"error": {"message": "'$.input' is invalid."}}
        if self.most_words and max(len(text.split()) for text in texts) > self.most_words:
            return 400, {"error": {"message": f"The maximum context length is {self.most_words}."}}
        with self.lock:
            self.texts += texts
        rows = [
            {"index": index, "embedding": self._written(self.embed(text), body)}
            for index, text in enumerate(texts)
        ]
        return 200, {"data": rows[::-1]}  # the order of the rows is no promise

    def _written(self, vector, body):
        vector = np.asarray(vector, "<f4")[: body.get("dimensions")]
        if body.get("encoding_format") == "base64":
            return base64.b64encode(vector.tobytes()).decode()
        return vector.tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.answer(self.path, self.headers, body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(name="endpoint")
def endpoint_fixture(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
