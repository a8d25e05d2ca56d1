"""What `name=` calls a model. It is no part of any id, so a result can get a name at any time.

A model is an encoder's settings and vectors, under any seed and protocol and on any task. The
store has a file for each that has a name, STORE/names/MODEL.json.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

from untrained.errors import check_format, warn
from untrained.io.files import write_text
from untrained.results.cell import BATCHES, SHARED_SETTINGS, Setup
from untrained.results.store import Store

FORMAT = 1
Names = Mapping[str, str]  # by the model's id; empty where a name was taken away


def model_id(setup: Setup) -> str:
    return _model_id(setup.encoder, setup.settings, setup.vectors)


def _model_id(encoder: str, settings: dict[str, Any], vectors: dict[str, Any]) -> str:
    # A table cannot tell a shared setting that is None from one that is absent.
    blank = [name for name in SHARED_SETTINGS if not settings.get(name)]
    own = {name: value for name, value in settings.items() if name not in (BATCHES, *blank)}
    return Setup(encoder, own, vectors, {}, "", 0, False, computation=0).id


@cache
def _model_id_in_table(encoder: str, settings: str, vectors: str, *shared: Any) -> str:
    named = dict(zip(SHARED_SETTINGS, shared, strict=True))
    return _model_id(encoder, json.loads(settings) | named, json.loads(vectors))


def _model_ids(table: pd.DataFrame) -> list[str]:
    columns = ["encoder", "settings", "vectors_settings", *SHARED_SETTINGS]
    return [*map(_model_id_in_table, *(table[name].tolist() for name in columns))]


def stored_names(store: Store) -> Names:
    names = {}
    for path in store.folder.glob("names/[!.]*.json"):
        try:
            content = json.loads(path.read_bytes())
            check_format(path, int(content["format"]), FORMAT)
            names[path.stem] = str(content["name"])
        except (ValueError, KeyError, TypeError):
            warn(f"{path} is damaged, so its model has no name. Give it one with name=.")
    return names


def give_names(store: Store, names: Names) -> bool:
    """They replace the models' earlier names. True if any is new."""
    earlier = stored_names(store) if names else {}
    new = {model: name for model, name in names.items() if earlier.get(model) != name}
    for model, name in new.items():
        content = json.dumps({"format": FORMAT, "name": name})
        write_text(store.folder / "names" / f"{model}.json", content)
    return bool(new)


def names_in(table: pd.DataFrame) -> Names:
    """The first that a results table has for each model."""
    named = table[table["name"] != ""][::-1]
    return dict(zip(_model_ids(named), named["name"], strict=True))


def with_names(table: pd.DataFrame, names: Names) -> pd.DataFrame:
    """A results table in which these models have these names, and the others keep theirs."""
    if not names or table.empty:
        return table
    given = [*map(names.get, _model_ids(table), table["name"])]
    return table.assign(name=pd.Series(given, table.index, table["name"].dtype))
