"""Generated sentences, and the ways in which people repeat them."""

import string

import numpy as np


def sentences(count, seed=0, words=10):
    """No two are near copies."""
    generator = np.random.default_rng(seed)
    letters = list(string.ascii_lowercase)
    vocabulary = ["".join(generator.choice(letters, 6)) for _ in range(2000)]
    return [" ".join(generator.choice(vocabulary, words)) for _ in range(count)]


REWORDINGS = {
    "as it is": str,
    "capitals": str.upper,
    "a full stop": "{}.".format,
    "commas": lambda text: text.replace(" ", ", "),
    "a greeting": "Hi! {}".format,
    "a slip": lambda text: text[:8] + text[9:],
    "a word less": lambda text: text.rpartition(" ")[0],
}
