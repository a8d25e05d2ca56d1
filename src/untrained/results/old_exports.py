"""A migration: the columns that exports of earlier formats lack, from those that they have."""

import json
import re
from contextlib import suppress
from typing import Any

import pandas as pd

from untrained.errors import InputError
from untrained.probes.protocol import Protocol
from untrained.results.cell import GUESS, SAMPLING, WITH_TF32
from untrained.settings import checked, setting_names

NEW_IN_FORMAT_4 = ["name", "protocol_settings"]
_NEW_IN_FORMAT_2 = [*SAMPLING, "main", "seconds_encoding", "seconds_scoring"]
_MAIN_IN_FORMAT_1 = ("accuracy", "pearson")


def with_later_columns(text: pd.DataFrame) -> pd.DataFrame:
    """For an export's fields as text. One that lacks what every format has is left as it is."""
    if not {"format", "metric", "protocol"} <= {*text}:
        return text
    if (text["format"] == "1").all():
        main = text["metric"].isin(_MAIN_IN_FORMAT_1).astype(int).astype(str)
        text = text.assign(**dict.fromkeys(_NEW_IN_FORMAT_2, "") | {"main": main})
    if "caveat" not in text and text["format"].isin(["1", "2"]).all():
        text = text.assign(caveat="")
    if GUESS not in text:
        text = text.assign(**{GUESS: ""})
    is_old = text["format"].isin(["1", "2", "3"])
    if is_old.all() and "protocol_settings" not in text:  # a `name` there is a user's note
        text = text.assign(**dict.fromkeys(NEW_IN_FORMAT_4, ""))
    if "protocol_settings" in text:  # formats may have been joined in a spreadsheet
        labels = text["protocol"][is_old & (text["protocol_settings"] == "")]
        found = {label: json.dumps(settings_in_label(label)) for label in set(labels)}
        text.loc[labels.index, "protocol_settings"] = labels.map(found)
    return text


def settings_in_label(label: str) -> dict[str, Any]:
    """The `protocol_settings` for a label such as `paper(nhid=50) with TF32`."""
    name, _, changes = label.removesuffix(WITH_TF32).removesuffix(")").partition("(")
    settings: dict[str, Any] = {"name": name}
    names = "|".join([*setting_names(Protocol), *SAMPLING])  # not an optimiser's own options
    for key, value in re.findall(rf"(\w+)=(.+?)(?=, (?:{names})=|$)", changes):
        settings[key] = value
        with suppress(InputError, KeyError, ValueError):  # a label that was edited stays text
            settings[key] = int(value) if key in SAMPLING else checked(Protocol, key, value)
    return settings | {"tf32": True} if label.endswith(WITH_TF32) else settings
