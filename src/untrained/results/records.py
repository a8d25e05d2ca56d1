"""How results appear in MLflow: a run for each `Setup`, with its cells' scores as metrics.

The tag `cell.TASK` is written after a cell's scores, and marks them as logged.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from untrained.errors import check_format
from untrained.io.files import canonical_json, digest
from untrained.results.caveats import CAVEAT, caveat_of, shown_metrics
from untrained.results.cell import SHARED_SETTINGS, Cell, Setup
from untrained.results.store import Result

FORMAT = 1
CELL, ERROR, _PROVENANCE = "cell.", "error.", "provenance."
_WARNING, _CAVEAT = "warning.", "caveat."
NAME, WINNER = "name", "winner"  # what `name=` calls its model; the tasks on which it won on dev
PLANNED = "planned_cells"  # how many the run will hold when its job has ended
_SECONDS = "seconds_"
_LONGEST_NAMES = 4000  # characters


def _key(name: str) -> str:
    """A name as MLflow allows it in a key. One bad key would reject a whole batch."""
    allowed = re.sub(r"[^\w\-/]|^/|/$|(?<=/)/", "_", name, flags=re.ASCII)[:100]
    return name if allowed == name else f"{allowed}-{digest(name)[:6]}"


def _metric_key(task: str, name: str, main: bool, side: str) -> str:
    if not re.fullmatch(r"[\w\-./ ]+", name, flags=re.ASCII):  # `f1:LABEL` holds a user's text
        name = _key(name.replace("/", "|"))
    return f"{_key(task)}/{side}" if main else f"{_key(task)}/{side}_{name}"


def _logged_metrics(result: Result) -> list[dict[str, Any]]:
    """As many as one tag can name, which is all but for a task with hundreds of classes."""
    lengths = accumulate(len(json.dumps(metric["name"])) + 1 for metric in result.metrics)
    return shown_metrics(result)[: sum(length <= _LONGEST_NAMES for length in lengths)]


def without_rows(result: Result) -> Result:
    """MLflow takes no predictions, and those of many results would fill the memory."""
    details = {**result.details, CAVEAT: caveat_of(result)}
    return replace(result, predictions="", targets="", details=details)


def cell_tag(cell: Cell) -> str:
    return CELL + _key(cell.task)


def error_tag(cell: Cell) -> str:
    return ERROR + _key(cell.task)


def run_tags(setup: Setup, sweep: str) -> dict[str, str]:
    described = canonical_json(setup.as_json())
    return {"setup_id": setup.id, "setup": described, "sweep": sweep, "format": str(FORMAT)}


def params(setup: Setup) -> dict[str, str]:
    flat = {
        name if name in SHARED_SETTINGS else f"encoder.{_key(name)}": value
        for name, value in setup.settings.items()
    }
    for group, values in (("vectors", setup.vectors), ("protocol", setup.protocol)):
        flat |= {f"{group}.{name}": value for name, value in values.items() if name != "name"}
    flat |= {
        "encoder": setup.encoder,
        "vectors": setup.vectors_label,
        "protocol": setup.protocol["name"],
        "evaluator": setup.evaluator,
        "seed": setup.seed,
        "synthetic": setup.synthetic,
    }
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in flat.items()}


def metrics(result: Result) -> dict[str, float]:
    task = result.cell.task
    values = {f"{_key(task)}/coverage": result.coverage}
    values |= {f"{_key(task)}/{_SECONDS}{part}": value for part, value in result.seconds.items()}
    for index, metric in enumerate(_logged_metrics(result)):
        for side in ("dev", "test"):
            values[_metric_key(task, metric["name"], index == 0, side)] = metric[side]
    return {key: value for key, value in values.items() if value is not None}


def seconds_among(values: Mapping[str, float]) -> dict[str, float]:
    return {key: v for key, v in values.items() if key.rpartition("/")[2].startswith(_SECONDS)}


def planned(tags: Mapping[str, str], tasks: Iterable[str]) -> int:
    """How many cells a run holds once it has `tasks` too."""
    return len({CELL + _key(task) for task in tasks} | {t for t in tags if t.startswith(CELL)})


def lacks_cells(tags: Mapping[str, str]) -> bool:
    return planned(tags, ()) < int(tags.get(PLANNED, 0))


def result_tags(result: Result) -> dict[str, str]:
    cell = result.cell
    tags = {_PROVENANCE + name: str(value) for name, value in result.provenance.items()}
    if result.warnings:
        tags[_WARNING + _key(cell.task)] = "; ".join(result.warnings)
    if caveat := caveat_of(result):
        tags[_CAVEAT + _key(cell.task)] = caveat
    record = {"id": cell.id, "task": cell.task, "data": cell.data, "content": cell.content}
    record |= {name: result.provenance.get(name, "") for name in ("untrained", "commit")}
    record |= {"guess": result.details["guess"]} if "guess" in result.details else {}
    names = [metric["name"] for metric in _logged_metrics(result)]
    return {**tags, cell_tag(cell): canonical_json({**record, "metrics": names})}


def setup_in(tags: Mapping[str, str]) -> Setup:
    check_format("A run in MLflow", int(tags["format"]), FORMAT)
    return Setup(**json.loads(tags["setup"]))


def results_in(tags: Mapping[str, str], values: Mapping[str, float]) -> Iterator[Result]:
    """The results that a run holds. Someone else's run holds none."""
    if "setup_id" not in tags:
        return
    setup = setup_in(tags)
    for record in (json.loads(text) for name, text in tags.items() if name.startswith(CELL)):
        task = record["task"]
        scores = [
            {"name": name}
            | {
                side: values.get(_metric_key(task, name, not index, side))
                for side in ("dev", "test")
            }
            for index, name in enumerate(record["metrics"])
        ]
        cell = Cell(setup, task, record["data"], record["content"])
        provenance = {name: record[name] for name in ("untrained", "commit")}
        prefix = f"{_key(task)}/{_SECONDS}"
        seconds = {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}
        coverage, caveat = values.get(f"{_key(task)}/coverage"), tags.get(_CAVEAT + _key(task))
        warnings = [*filter(None, [tags.get(_WARNING + _key(task))])]
        details = {CAVEAT: caveat} if caveat else {}
        details |= {"guess": record["guess"]} if "guess" in record else {}
        yield Result(cell, scores, coverage, provenance, seconds, warnings, details=details)
