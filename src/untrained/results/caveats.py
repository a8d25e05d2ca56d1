"""What must stand beside a score: that its classifier did not fit, or that texts were cut."""

import re
from typing import Any

import pandas as pd

from untrained.probes.failures import NOT_CONVERGED, STOPPED_EARLY, regression_failed
from untrained.results.store import Result, unpack

FAILED_FIT, UNDERFITTED = "failed fit", "underfitted"
CAVEAT = "caveat"  # in the details of a result that has lost what it follows from

_SENTEVALS = ("paper", "prototyping")  # how the labels of its protocols start
_CUT = re.compile(r"(?<!under )\b(\d+)% of texts cut")
# Of the test targets of SICK-R and STSB, by the hash of their rows. Older exports hold no targets.
_VARIANCES = {"754de6466b6e81546f0d": 1.0176, "f2f561a50f198ce841f7": 2.3255}


def caveat_of(result: Result) -> str:
    """As in `underfitted; 12% of texts cut`. Most results have none."""
    if CAVEAT in result.details:
        return result.details[CAVEAT]
    found = []
    if _has_failed(result):
        found.append(FAILED_FIT)
    elif any(start in text for text in result.warnings for start in (STOPPED_EARLY, NOT_CONVERGED)):
        found.append(UNDERFITTED)
    if share := result.details.get("cut"):
        found.append(f"{'under 1%' if share < 0.005 else f'{share:.0%}'} of texts cut")
    return "; ".join(found)


def _has_failed(result: Result) -> bool:
    tests = {metric["name"]: metric["test"] for metric in result.metrics}
    if "mse" not in tests or not result.cell.setup.protocol["name"].startswith(_SENTEVALS):
        return False
    known = _VARIANCES.get(result.cell.content)
    return regression_failed(tests, unpack(result.targets).var() if result.targets else known)


def shown_metrics(result: Result) -> list[dict[str, Any]]:
    """Its metrics, each with the caveat. A failed fit has no test score, but still loses on dev."""
    caveat = caveat_of(result)
    blank = {"test": None} if FAILED_FIT in caveat else {}
    return [{**metric, **blank, CAVEAT: caveat} for metric in result.metrics]


def percent_cut(caveat: str) -> int:
    match = _CUT.search(caveat)
    return int(match[1]) if match else 0


def with_failures_found(table: pd.DataFrame) -> pd.DataFrame:
    """Migrates the rows of an export from before format 3, which gave failed fits as scores."""
    older = table[(table["format"] < 3) & table["protocol"].str.startswith(_SENTEVALS)]
    tests: dict[tuple[str, str], dict[str, float]] = {}
    for row in older[["cell_id", "data_id", "metric", "test"]].itertuples():
        tests.setdefault((row.cell_id, row.data_id), {})[row.metric] = row.test
    failed = [
        cell for (cell, data), own in tests.items() if regression_failed(own, _VARIANCES.get(data))
    ]
    return _as_failed(table, table["cell_id"].isin(failed))


def with_caveats_shared(table: pd.DataFrame) -> pd.DataFrame:
    """Where one run of a cell comes from several sources, an older one may lack its caveat."""
    mains = table.loc[table["main"] == 1, ["source", "cell_id", "dev", CAVEAT]]
    lacking = mains[mains[CAVEAT] == ""].drop(columns=CAVEAT)
    given = mains[mains[CAVEAT] != ""].drop(columns="source")
    if (found := lacking.merge(given).drop_duplicates(["source", "cell_id"])).empty:
        return table
    shared = table[["source", "cell_id"]].merge(found, "left")[CAVEAT].fillna("")
    shared.index = table.index
    table = table.assign(caveat=table[CAVEAT].mask(shared != "", shared))
    return _as_failed(table, shared.str.contains(FAILED_FIT))


def _as_failed(table: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """The figure moves into the caveat, since the export may be the only place that holds it."""
    rows = rows & table["test"].notna()
    caveats = table[CAVEAT].copy()
    caveats[rows] = [f"{FAILED_FIT} (gave {test})" for test in table["test"][rows]]
    return table.assign(test=table["test"].mask(rows), caveat=caveats)
