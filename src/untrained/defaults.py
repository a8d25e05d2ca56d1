"""Defaults that several packages share. The command's help reads them, so nothing is imported."""

DIM = 4096  # the width of a sentence vector
SEED = 10
STORE = "store"
HUB_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
HUB_STD = 0.38  # the standard deviation of GloVe's entries
