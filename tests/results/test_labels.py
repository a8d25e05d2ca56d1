"""The labels of a table's rows."""

import json

import pandas as pd

from untrained.results.keys import labels_of


def test_joined_encoders_are_told_apart_by_the_settings_of_their_parts():
    part = {"pooling": "mean", "vectors": {"name": "hub", "content": "0123456789abcdef0123"}}
    parts = ["", json.dumps(part), json.dumps(part | {"pooling": "max"})]
    rows = pd.DataFrame({"encoder": ["sif", "ngrams+boe", "ngrams+boe"], "encoder.beside": parts})
    assert [*labels_of(rows)["settings"]] == ["", "beside.pooling=mean", "beside.pooling=max"]
