"""The paper's grids, and how a winner is taken from them. Reports and sweeps both choose here."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any

import pandas as pd

from untrained.tasks.catalogue import SUITES

Grid = Mapping[str, Sequence[Any]]  # each setting's values; None also stands for an absent setting

PAPER_WIDTH, PAPER_WIDE = 4096, 24576
PAPER_SEEDS = (10, 100, 1000, 10000, 100000)
NAMES = {"boe": "BOE", "borep": "BOREP", "randlstm": "RandLSTM", "esn": "ESN"}
RANDOM_ENCODERS = ("borep", "randlstm", "esn")
DOWNSTREAM = SUITES["downstream"]
CORRELATION = ["SICK-R", "STSB"]
CLASSIFICATION = [task for task in DOWNSTREAM if task not in CORRELATION]

_EVERY_GRID: Grid = {"pooling": ["mean", "max"], "unknown_words": ["recase"], "max_tokens": [96]}
GRIDS: dict[str, Grid] = {
    "boe": _EVERY_GRID,
    "borep": {**_EVERY_GRID, "init": ["heuristic"], "relu": [False, True], "positions": [False]},
    "randlstm": {**_EVERY_GRID, "init": ["heuristic"]},
    "esn": {
        **_EVERY_GRID,
        "activation": ["none", "relu"],
        "spectral_radius": [0.4, 0.6, 0.8, 1.0],
        "input_scale": [0.01, 0.05, 0.1, 0.2],
        "sparsity": [0.0, 0.25, 0.5, 0.75],
        "radius_before_sparsity": [True],
        "leak_rate": [1.0],
        "concat_input": [False],
    },
}
# These make another model, not another setting, so they never compete with the plain encoder.
PLAIN: Grid = {"pool_padding": [None], "projected_from": [None]}


@dataclass(frozen=True, eq=False)
class Winner:
    runs: pd.DataFrame  # all of its rows, on any task
    settings: dict[str, Any]
    tried: int  # how many settings competed; 0 if it comes from outside its grid
    shared_seeds: int  # how many seeds the competitors were compared on


def grid_size(grid: Grid) -> int:
    return math.prod(map(len, grid.values()))


def as_typed(value: Any) -> str:
    """A setting's value as on the command line."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def matching(runs: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    keys = _setting_keys(runs)
    fits = {
        key: all(_settings(*key).get(name) in values for name, values in grid.items())
        for key in set(keys)
    }
    return runs if all(fits.values()) else runs[[fits[key] for key in keys]]


def winner(runs: pd.DataFrame, grid: Grid, tasks: Sequence[str]) -> Winner | None:
    """The best on dev among the main scores of one encoder, at one width, under one condition.

    The grid's settings compete. If none was run, those with its initialisation do, or else all.
    """
    same_init = {name: values for name, values in grid.items() if name == "init"}
    for allowed in (grid, same_init, {}):
        if best := best_on_dev(matching(runs, allowed), tasks):
            return best if allowed is grid else replace(best, tried=0)
    return None


def best_on_dev(runs: pd.DataFrame, tasks: Sequence[str]) -> Winner | None:
    """The setting with the best mean dev score over `tasks`; the first, in a tie.

    Settings are compared on the seeds that they share, so a grid may be searched on one seed and
    its winner run on more. If they share none, those that have the commonest seed compete.
    """
    # In plain Python, because a report chooses a thousand times among a few rows.
    keys = list(zip(_setting_keys(runs), runs["dim"].tolist(), strict=True))
    scores = defaultdict(list)
    columns = (runs[name].tolist() for name in ("seed", "task", "dev"))
    for key, seed, task, dev in zip(keys, *columns, strict=True):
        if task in tasks and not math.isnan(dev):
            scores[key, seed].append(dev)
    by_seed: dict[Any, dict[int, float]] = defaultdict(dict)
    for (key, seed), own in scores.items():
        if len(own) == len(tasks):
            by_seed[key][seed] = fmean(own)
    if not by_seed:
        return None
    counts = Counter(seed for own in by_seed.values() for seed in own)
    shared = [seed for seed, count in counts.items() if count == len(by_seed)]
    shared = shared or [max(sorted(counts), key=counts.__getitem__)]
    rivals = [key for key, own in by_seed.items() if shared[0] in own]
    best = max(rivals, key=lambda key: round(fmean(by_seed[key][seed] for seed in shared), 9))
    rows = runs[[key == best for key in keys]] if len(set(keys)) > 1 else runs
    return Winner(rows, dict(_settings(*best[0])), len(rivals), len(shared))


def table1_width(runs: pd.DataFrame) -> int | None:
    """The width that fills most cells; in a tie the paper's, most results, then the narrowest."""
    downstream = runs["task"].str.removeprefix("demo/").isin(DOWNSTREAM)
    runs = runs[downstream & runs["encoder"].isin(RANDOM_ENCODERS)]
    results = Counter(runs["dim"].tolist())
    cells = Counter(runs.drop_duplicates(["dim", "encoder", "task"])["dim"].tolist())
    return min(
        cells, key=lambda dim: (-cells[dim], dim != PAPER_WIDTH, -results[dim], dim), default=None
    )


def _setting_keys(runs: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(
        zip(*(runs[name].tolist() for name in ("init", "pooling", "settings")), strict=True)
    )


@cache
def _settings(init: str, pooling: str, others: str) -> Mapping[str, Any]:
    shared = {"init": init, "pooling": pooling}
    return {name: value for name, value in shared.items() if value} | json.loads(others)
