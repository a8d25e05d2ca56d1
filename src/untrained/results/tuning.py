"""Chooses settings on dev scores. Reports and sweeps both choose here."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any

import pandas as pd

Grid = Mapping[str, Sequence[Any]]  # each setting's values; None also stands for an absent setting

PLAIN: Grid = {"pool_padding": [None], "projected_from": [None]}
# These make another model, not another setting of one, so no choice on dev crosses them.
MODEL = (*PLAIN, "model", "revision", "version", "own_version", "checkpoint", "content", "options")
MODEL += ("weights", "keep_word_embeddings", "beside")


@dataclass(frozen=True, eq=False)
class Winner:
    runs: pd.DataFrame  # all of its rows, on any task
    settings: dict[str, Any]
    tried: int  # how many settings competed; 0 if it comes from outside its grid
    shared_seeds: int  # how many seeds the competitors were compared on


def grid_in(blocks: Iterable[Mapping[str, Any]], encoder: str) -> dict[str, list[Any]]:
    """The values that the blocks of an experiment give to the settings of one encoder."""
    grid: dict[str, list[Any]] = defaultdict(list)
    for block in blocks:
        if encoder in as_list(block.get("encoder", encoder)):
            for key in (k for k in block if k in ("init", "pooling") or k.startswith("encoder.")):
                values = grid[key.removeprefix("encoder.")]
                values += [value for value in as_list(block[key]) if value not in values]
    return dict(grid)


def grid_size(grid: Grid) -> int:
    return math.prod(map(len, grid.values()))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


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


def fullest_width(runs: pd.DataFrame, preferred: int) -> int | None:
    """That of most encoders and tasks; in a tie `preferred`, most results, then the narrowest."""
    results = Counter(runs["dim"].tolist())
    filled = Counter(runs.drop_duplicates(["dim", "encoder", "task"])["dim"].tolist())
    return min(
        filled, key=lambda dim: (-filled[dim], dim != preferred, -results[dim], dim), default=None
    )


def _setting_keys(runs: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(
        zip(*(runs[name].tolist() for name in ("init", "pooling", "settings")), strict=True)
    )


@cache
def _settings(init: str, pooling: str, others: str) -> Mapping[str, Any]:
    shared = {"init": init, "pooling": pooling}
    return {name: value for name, value in shared.items() if value} | json.loads(others)
