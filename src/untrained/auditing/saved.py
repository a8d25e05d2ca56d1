"""`audit.json`: an audit's tables as a file, and how those of earlier releases are read."""

import json
import math
from dataclasses import asdict
from typing import Any

import pandas as pd

from untrained.auditing.findings import Finding
from untrained.auditing.intervals import mean_share
from untrained.auditing.sections import SECTIONS, rows
from untrained.auditing.sections.ranking import ranked
from untrained.auditing.tables import Tables

FORMAT = 3  # 1 had one encoder and three tables; 2 had no base, training runs or ranking
_TABLES = [name for section in SECTIONS for name in section.tables]
_WORDS = ("task", "dev", "verdict", "reason", "baseline", "cell_id")  # how such columns' names end

_OVER_TASKS = dict.fromkeys(["low_over_tasks", "high_over_tasks"], math.nan)
_LATER_GAINS: dict[str, Any] = {
    "reason": "",
    **{f"matched_{name}": math.nan for name in ("score", "gain", "low", "high")},
    **dict.fromkeys(["random_weights", "random_weights_table_kept"], math.nan),
}
_LATER_COLUMNS: dict[str, dict[str, Any]] = {
    "gains": _LATER_GAINS | {"matched_baseline": None, "bits": math.nan, "cut": math.nan},
    "average": _LATER_GAINS | _OVER_TASKS,
    "kinds": _LATER_GAINS | _OVER_TASKS,
    "scores": {"caveat": "", "run": ""},
    "pairs": _OVER_TASKS,
    "layers": dict.fromkeys(["low", "high", "guess"], math.nan),
}
_LATER_ABOUT = {"within": None, "left_out": None, "base": None}


def as_json(audit: Tables) -> str:
    content = {
        "format": FORMAT,
        "encoder": audit.encoder,
        "about": audit.about,
        "findings": [asdict(finding) for finding in audit.findings],
        **{
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in audit.tables.items()
            if name != rows.TABLE  # so that this file can always be shared
        },
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def fields_in(content: dict[str, Any]) -> dict[str, Any]:
    """Those of `Tables`."""
    about, tables = content["about"], {name: _table(content.get(name, [])) for name in _TABLES}
    if content["format"] == 1:
        about = _from_first(content["encoder"], about, tables)
    if content["format"] <= 2:
        about = _from_second(about, tables)
    findings = [Finding(**found) for found in content["findings"]]
    return {"encoder": content["encoder"], "about": about, "findings": findings, "tables": tables}


def _table(records: list[dict[str, Any]]) -> pd.DataFrame:
    """A column of numbers that are all missing is one of numbers again."""
    table = pd.DataFrame(records)
    empty = [name for name in table if table[name].isna().all() and not name.endswith(_WORDS)]
    return table.astype(dict.fromkeys(empty, float))


def _from_first(title: str, about: dict[str, Any], tables: dict[str, Any]) -> dict[str, Any]:
    gains, scores = tables["gains"], tables["scores"]
    fitted = gains["task"].isin(scores.loc[scores["dev"].notna(), "task"])
    kinds = fitted.map({True: "regression", False: "similarity"})
    gains["kind"] = kinds.mask(gains["metric"] == "accuracy", "classification")
    tables["average"]["tasks"] = len(about["data"])
    for table in gains, tables["average"]:
        table["free_low"] = table["free_high"] = table["free"]
    for table in gains, tables["average"], scores:
        table["encoder"] = title
    tables["kinds"] = tables["average"][:0].assign(kind="")
    tables["costs"] = pd.DataFrame(columns=["encoder", "model"])
    return about | {"encoders": {title: {name: about[name] for name in ("settings", "widths")}}}


def _from_second(about: dict[str, Any], tables: dict[str, Any]) -> dict[str, Any]:
    for name, columns in _LATER_COLUMNS.items():
        tables[name] = tables[name].assign(
            **{k: v for k, v in columns.items() if k not in tables[name]}
        )
    tables["ranking"] = pd.DataFrame([*ranked(tables["pairs"])])
    # An average's free share was that of the mean scores. It is now the mean of the tasks' shares.
    gains, shares = tables["gains"].dropna(subset="low"), ["free", "free_low", "free_high"]
    for name, keys in {"average": [], "kinds": ["kind"]}.items():
        table, keys = tables[name], ["encoder", "standardised", *keys]
        for place, row in table.iterrows():
            own = gains[(gains[keys] == row[keys]).all(axis=1)]
            table.loc[place, shares] = mean_share(own[shares].to_numpy(float).tolist())
    encoders = {title: {"runs": []} | own for title, own in about["encoders"].items()}
    return _LATER_ABOUT | about | {"encoders": encoders}
