"""The table that MLflow's page opens on: the settings that differ between runs, and the scores."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from untrained.results.connection import Connection
from untrained.results.records import WINNER
from untrained.results.run_labels import DOT

_KEY = "untrained"
_RUN_NAME = "attributes.`Run Name`"
_NEWEST_RUNS = 1000
# The view is stored in one tag, of 5,000 characters at most, and names each column thrice.
_LONGEST_COLUMNS = 1400
_MOST_SETTINGS = 12
_FIRST_SETTINGS = ("encoder", "dim", "pooling", "init", "seed")
_PIXELS_FOR_A_LETTER, _PIXELS_AROUND, _LONGEST_TEXT = 7, 40, 56
_PIXELS_FOR_ICONS, _WIDEST_WINNER = 40, 160


def save_view(connection: Connection) -> str:
    """Stores the view with the experiment. Returns the query that opens it."""
    with connection.session():
        runs = connection.client.search_runs([connection.experiment], max_results=_NEWEST_RUNS)
        connection.client.set_experiment_tag(
            connection.experiment, f"mlflow.sharedViewState.{_KEY}", json.dumps(_view(runs))
        )
    return f"viewStateShareKey={_KEY}"


def _view(runs: Sequence[Any]) -> dict[str, Any]:
    values, scores = defaultdict(set), set()
    for run in (run for run in runs if "setup_id" in run.data.tags):
        for name, value in run.data.params.items():
            values[name].add(value)
        scores |= {name for name in run.data.metrics if name.endswith(("/dev", "/test"))}
    varying = sorted(name for name in values if len(values[name]) > 1)
    settings = list(dict.fromkeys(name for name in (*_FIRST_SETTINGS, *varying) if name in values))
    columns = {
        f"params.`{name}`": _width([name, *values[name]]) for name in settings[:_MOST_SETTINGS]
    }
    for name in sorted(scores, key=lambda name: (name.endswith("/dev"), name)):  # test first
        if len(json.dumps(columns)) < _LONGEST_COLUMNS:
            columns[f"metrics.`{name}`"] = _width([name])
    order = sorted(columns, key=lambda column: column.startswith("params"))  # scores first
    if won := [run.data.tags[WINNER] for run in runs if WINNER in run.data.tags]:
        order.insert(0, f"tags.`{WINNER}`")
        columns[order[0]] = min(_width([WINNER, *won]), _WIDEST_WINNER)
    # What tells a run from the others comes before the dot.
    name_width = _width([run.info.run_name.partition(DOT)[0] for run in runs]) + _PIXELS_FOR_ICONS
    return {
        "selectedColumns": order,
        "columnOrder": [_RUN_NAME, "duration", *order],  # MLflow sets only these widths
        "columnWidths": {_RUN_NAME: name_width, **columns},
    }


def _width(texts: Sequence[str]) -> int:
    longest = max(map(len, texts), default=0)
    return _PIXELS_FOR_A_LETTER * min(longest, _LONGEST_TEXT) + _PIXELS_AROUND
