"""A condition in plain words, for captions and notes."""

import json

from untrained.paper.conditions import Condition
from untrained.results.keys import declared_vectors


def word_vectors(condition: Condition) -> str:
    """What follows "word vectors" in a sentence."""
    vectors = json.loads(condition.vectors_settings)
    if "model" in vectors:
        return f"from the embedding table of {vectors['model']}"
    return declared_vectors(condition.family) if "stands_for" in vectors else condition.vectors


def departures(condition: Condition) -> str:
    """A sentence on what is not the paper's, for a table that is read on its own."""
    is_usual = condition.family in ("glove", "none", "demo")
    parts = [] if is_usual else [f"word vectors {word_vectors(condition)}"]
    if condition.protocol != "paper":
        parts.append(f"protocol {condition.protocol}")
    return f"Not as in the paper: {'; '.join(parts)}." if parts else ""


def file_notes(condition: Condition) -> list[str]:
    """Results do not record how much of the published vectors a declared file holds."""
    if "stands_for" not in json.loads(condition.vectors_settings):
        return []
    return [f"Word vectors: {word_vectors(condition)}, which may be an excerpt."]
