"""An encoder that works only with the right key, and is as careless with it as users' code is."""

import hashlib
import os

import numpy as np


class Api:
    def __init__(self, api_key, url="", headers=None, max_tokens=8, tokenizer="words", fail=False):
        print(f"Connecting to {url} with {api_key} and {headers}")
        given = f"{api_key} {url} {headers and headers['Authorization']}"
        if hashlib.sha256(given.encode()).hexdigest() != os.environ["EXPECTED_HASH"]:
            raise PermissionError(f"Incorrect key: {api_key}")
        self.session, self.fail = {"X-Api-Key": api_key, "address": url}, fail

    def encode(self, sentences):
        if self.fail and len(sentences) > 3:
            raise RuntimeError(f"No quota is left for {self.session}")
        return np.array(
            [[len(text), text.count("a"), text.count("o")] for text in sentences], float
        )
