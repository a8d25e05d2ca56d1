"""A migration: exports of earlier releases can have a secret among an encoder's settings."""

import json

import pandas as pd

from untrained.credentials import without_secrets
from untrained.io.files import canonical_json, digest

_STAND_IN = "cleaned-"  # starts an id; the true one needs settings that an export does not have
_JSON = ("settings", "vectors_settings")
_CELL = ["encoder", "dim", "init", "pooling", *_JSON, "data", "data_id", "protocol", "train_size"]
_CELL += ["shots", "evaluator", "seed", "task", "computation"]


def cleaned(table: pd.DataFrame) -> pd.DataFrame:
    """An export without its secrets, and without the ids that were hashed from them."""
    held = pd.Series(False, table.index)
    for name in _JSON:
        given = {text: json.loads(text) for text in table[name].unique()}
        public = {text: without_secrets(settings) for text, settings in given.items()}
        changed = {text: canonical_json(own) for text, own in public.items() if own != given[text]}
        if changed:
            held |= table[name].isin(changed)
            table = table.assign(**{name: table[name].replace(changed)})
    if held.any():
        table.loc[held, "cell_id"] = _stand_ins(table[held])
    return table


def with_true_ids(table: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """A cleaned cell takes the id that it has among `others`, or its seed would count twice."""
    if not table["cell_id"].str.startswith(_STAND_IN).any():
        return table
    others = others[~others["cell_id"].str.startswith(_STAND_IN)].drop_duplicates("cell_id")
    true = dict(zip(_stand_ins(others), others["cell_id"], strict=True))
    return table.assign(cell_id=[true.get(own, own) for own in table["cell_id"]])


def _stand_ins(table: pd.DataFrame) -> list[str]:
    return [_STAND_IN + digest(list(map(str, row))) for row in table[_CELL].to_numpy()]
