"""Results under the keys of the command line, and short labels that tell them apart."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import pandas as pd

from untrained.io.files import digest
from untrained.probes.protocol import NAMED, Protocol
from untrained.results.cell import SAMPLING
from untrained.results.table import SETTING
from untrained.results.tuning import MODEL, PLAIN, as_typed

ALL_ROWS = "all rows"  # the value of train_size and shots where neither limits the training set
# The `args` of a user's encoder may choose a training run. Under a name they are never tuned.
NAMED_ARGS = "encoder.args"
BEST_OF = "best of"  # heads the number of settings that a row was chosen from

_DESCRIBING = [*SETTING, "vectors_settings", "protocol_settings", "evaluator", "computation"]
_DESCRIBING += ["name"]
_HASH = re.compile(r"[0-9a-f]{16,}")
_LONGEST_VALUE = 40
_OTHER_PARTS = ("encoder.beside", "encoder.fused_with")
_PUBLISHED_VECTORS = {"glove": "GloVe", "fasttext": "fastText"}
# How a label says a key's value, where `name=value` would be long.
_IN_WORDS: dict[str, Callable[[str], str]] = {
    "encoder.projected_from": "projected from {}".format,
    "protocol.standardise": lambda value: "standardised" if value == "true" else "",
    "vectors.dim": "{}d".format,
    "vectors.init": str,
}


def keys_of(table: pd.DataFrame) -> pd.DataFrame:
    """A column of text for each key, such as `encoder.sparsity`; empty where it does not apply."""
    rows = zip(*(table[name].tolist() for name in _DESCRIBING), strict=True)
    return pd.DataFrame([_keys(row) for row in rows], table.index, dtype=object).fillna("")


@cache
def _keys(values: tuple[Any, ...]) -> dict[str, str]:
    row = dict(zip(_DESCRIBING, values, strict=True))
    settings, vectors = json.loads(row["settings"]), json.loads(row["vectors_settings"])
    settings.pop("truncated_from", None)  # `truncate` and `dim` say enough
    args = settings.pop("args", {})
    settings |= {f"args.{name}": value for name, value in args.items()}
    protocol = protocol_keys(row["protocol_settings"])
    name = protocol["protocol"]
    return {
        **{name: str(row[name] or "") for name in ("encoder", "dim", "init", "pooling")},
        **_under("encoder", settings),
        **({NAMED_ARGS: digest(args)} if args and row["name"] else {}),
        "vectors": vectors.pop("name", ""),
        **_under("vectors", vectors),
        **_under("protocol", vars(Protocol.named(name)) if name in NAMED else {}),
        **{"tf32": "false"} | protocol,
        **{name: protocol.get(name, ALL_ROWS) for name in SAMPLING},
        **{name: str(row[name]) for name in ("evaluator", "computation", "name")},
    }


def _under(group: str, settings: Mapping[str, Any]) -> dict[str, str]:
    return {f"{group}.{name}": as_typed(value) for name, value in settings.items()}


def protocol_keys(protocol_settings: str) -> dict[str, str]:
    """The keys of a sweep that give the protocol in an export's row."""
    at_the_top = {"name": "protocol", **{name: name for name in (*SAMPLING, "tf32")}}
    return {"protocol": ""} | {
        at_the_top.get(name, f"protocol.{name}"): as_typed(value)
        for name, value in json.loads(protocol_settings).items()
    }


def is_tunable(key: str) -> bool:
    """Whether dev scores may choose its value: a setting of one model, at one width."""
    own = key.startswith("encoder.") and key.rpartition(".")[2] not in MODEL
    return (own and key != NAMED_ARGS) or key in ("init", "pooling")


def is_hash(value: str) -> bool:
    return bool(_HASH.fullmatch(value))


def as_number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?\d{1,18}(\.\d*)?([eE][-+]?\d{1,2})?", text) else None


def natural_order(text: str) -> tuple[float, str]:
    """Numbers by their value, then words."""
    number = as_number(text)
    return (math.inf, text) if number is None else (number, "")


def assigned(key: str, value: str) -> str:
    """As in `sparsity=0.5`, or for another part `beside.pooling=max`."""
    name = key.partition(".")[2] if key.startswith(_OTHER_PARTS) else key.rpartition(".")[2]
    return f"{name}={short(value)}"


def _in_words(key: str, value: str) -> str:
    return _IN_WORDS[key](value) if key in _IN_WORDS else assigned(key, value)


def declared_vectors(name: str) -> str:
    """A file with `vectors.stands_for`, which need not hold all of the published one."""
    return f"{_PUBLISHED_VECTORS.get(name, name)} (local file)"


def short(value: str) -> str:
    if is_hash(value):
        return value[:8]
    return value if len(value) <= _LONGEST_VALUE else f"…{value[-24:]} {digest(value)[:6]}"


def labelled(
    scores: pd.DataFrame, lines: pd.DataFrame
) -> Iterator[tuple[str, dict[str, str], pd.DataFrame]]:
    """For each distinct row of keys in `lines`: its name, its other labels, and its scores."""
    groups = [own for _, own in scores.sort_index().groupby([lines[key] for key in lines])]
    labels = labels_of(lines.loc[[own.index[0] for own in groups]]).to_dict("records")

    def place(label: dict[str, str]) -> list[tuple[float, str]]:
        conditions = [label.get(name, "") for name in ("vectors", "protocol")]
        return [natural_order(text.lower()) for text in (*conditions, *label.values())]

    for label, own in sorted(zip(labels, groups, strict=True), key=lambda pair: place(pair[0])):
        yield label.pop("encoder"), label, own


def labels_of(rows: pd.DataFrame) -> pd.DataFrame:
    """For distinct rows of keys: the encoder, its model or name, and what differs between them."""
    encoder, settings = _named(_with_parts_spelt_out(rows), "encoder")
    labels = pd.DataFrame({"encoder": encoder})
    for name in ("dim", "init", "pooling"):
        labels[name] = rows.get(name, "")
    labels["settings"] = settings
    for group in ("vectors", "protocol"):
        title, differences = _named(rows, group)
        labels[group] = (title + " " + differences).str.strip()
    for name in rows:
        if "." not in name and name not in (*labels, "name"):
            labels[name] = rows[name]
    telling = [name for name in labels if _tells(labels[name], encoder)]
    return labels[list(dict.fromkeys(["encoder", *telling]))]


def _with_parts_spelt_out(rows: pd.DataFrame) -> pd.DataFrame:
    """A joined or fused encoder keeps its other parts' settings as JSON, which makes no label."""

    def spelt_out(key: str, value: Any) -> dict[str, str]:
        if not isinstance(value, dict | list):
            return {key: as_typed(value)}
        items = value.items() if isinstance(value, dict) else enumerate(value, 1)
        return {k: v for name, own in items for k, v in spelt_out(f"{key}.{name}", own).items()}

    for key in (key for key in _OTHER_PARTS if key in rows):
        parts = [spelt_out(key, json.loads(text)) if text else {} for text in rows[key]]
        columns = pd.DataFrame(parts, rows.index, dtype=object).fillna("")
        rows = pd.concat([rows.drop(columns=key), columns], axis=1)
    return rows


def _tells(column: pd.Series, encoder: pd.Series) -> bool:
    values, always = set(column) - {""}, ("settings", BEST_OF)
    varies_in_a_model = column.groupby(encoder).nunique().max() > 1
    return len(values) > 1 or varies_in_a_model or (column.name in always and bool(values))


def _named(rows: pd.DataFrame, group: str) -> tuple[pd.Series, pd.Series]:
    """Each row's name in a config group, and the settings that set it apart from its namesakes."""
    blank = pd.Series("", rows.index, dtype=object)
    options, models = rows.get(group, blank), rows.get(f"{group}.model", blank)
    titles = pd.Series(list(map(model_title, options, models)), rows.index, dtype=object)
    titles = titles.where(models.groupby(titles).transform("nunique") == 1, models)
    if f"{group}.stands_for" in rows:
        declared = rows[f"{group}.stands_for"]
        titles = titles.where(declared == "", declared.map(declared_vectors))
    if group == "encoder" and "name" in rows:
        for name, own in titles.groupby(rows["name"]):
            titles[own.index] = _under_one_name(str(name), own) if name else own
    keys = [key for key in rows if key.startswith(f"{group}.") and key != f"{group}.model"]
    differences = blank.copy()
    for _, own in rows[keys].groupby(titles):
        shown = _telling_settings(own)
        shown = _without_implied(own, shown) if group == "vectors" else shown
        differences[own.index] = [
            " ".join(filter(None, (_in_words(key, row[key]) for key in shown if row[key])))
            for _, row in own.iterrows()
        ]
    return titles, differences


def _under_one_name(name: str, titles: pd.Series) -> pd.Series | str:
    """Several models, such as training runs, stay apart: `Ours (seed1/final)`."""
    if titles.nunique() == 1:
        return name
    while all("/" in title for title in titles) and titles.str.partition("/")[0].nunique() == 1:
        titles = titles.str.partition("/")[2]  # without the folders that they share
    return f"{name} (" + titles + ")"


def model_title(option: str, model: str) -> str:
    """A model without its owner, or a user's class without its module."""
    if not model:
        return option
    kind, plus, others = option.partition("+")
    name = re.split("[.:]" if kind == "custom" else "/", model.rstrip("/"))[-1]
    return name + plus + others


def _without_implied(own: pd.DataFrame, keys: list[str]) -> list[str]:
    """Drops the keys whose values follow from the others', those with plain words last."""
    kept = sorted(keys, key=lambda key: key not in _IN_WORDS)
    for key in kept[:0:-1]:
        others = [other for other in kept if other != key]
        if len(own[others].drop_duplicates()) == len(own[kept].drop_duplicates()):
            kept = others
    return kept


def _telling_settings(own: pd.DataFrame) -> list[str]:
    """Those that differ or make another kind of model; hashes only where nothing else tells."""

    def is_opaque(key: str) -> bool:
        return any(short(value) != value for value in own[key])

    def distinct(keys: list[str]) -> int:
        return len(set(zip(*(own[key] for key in keys), strict=True))) or 1

    differing = [key for key in own if own[key].nunique() > 1]
    shown = [
        key
        for key in own
        if (key in differing and not is_opaque(key) and not set(own[key]) <= {"", "false", "null"})
        or (key.rpartition(".")[2] in PLAIN and not set(own[key]) <= {"", "null"})
        or (key == "encoder.weights" and "random" in set(own[key]))
    ]
    for key in differing:
        if distinct([*shown, key]) > distinct(shown):
            shown.append(key)
    return shown
