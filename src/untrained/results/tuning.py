"""Chooses settings on dev scores. Reports and sweeps both choose here."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from untrained.results.cell import BATCHES

Grid = Mapping[str, Sequence[Any]]  # each setting's values; None also stands for an absent setting

NO_CHOICE = "no other was run"
_UNUSUAL = ("pool_padding", "projected_from", "truncate", "truncated_from", "precision", "fusion")
PLAIN: Grid = {name: [None] for name in _UNUSUAL}
# These make another model, not another setting of one, so no choice on dev crosses them.
MODEL = (*PLAIN, "model", "revision", "version", "own_version", "checkpoint", "content", "options")
MODEL += ("weights", "keep_word_embeddings", "beside", "code_hash", "weights_hash", "chat_template")
MODEL += (BATCHES, "edition", "url", "fused_with")


class Stage(NamedTuple):
    """So many settings were compared on so many seeds."""

    settings: int
    seeds: int
    are_best: bool = True  # no setting that ranked above one of them was left behind


@dataclass(frozen=True, eq=False)
class Winner:
    runs: pd.DataFrame  # all of its rows, on any task
    settings: dict[str, Any]
    stages: Sequence[Stage]
    in_grid: bool = True
    left_out: int = 0  # how many settings lacked the seeds of the first stage

    @property
    def tried(self) -> int:
        """How many of the grid's settings competed."""
        return self.stages[0].settings if self.in_grid else 0

    @property
    def rounds(self) -> str:
        """As in `256 settings on 1 seed, then the best 16 on 5 seeds`."""
        first, *later = self.stages
        text = f"{counted(first.settings, 'setting')} on {counted(first.seeds, 'seed')}"
        for count, seeds, are_best in later:
            which = f"the best {count}" if are_best else f"{count} of them"
            text += f", then {which} on {seeds} seeds"
        return text

    @property
    def search(self) -> str:
        if self.left_out:
            return f"dev scores of {self.rounds}; {self.left_out:,} more ran on other seeds only"
        return f"dev scores of {self.rounds}" if self.stages[0].settings > 1 else NO_CHOICE


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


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
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def matching(runs: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    keys = _setting_keys(runs)
    fits = {
        key: all(_settings(*key).get(name) in values for name, values in grid.items())
        for key in set(keys)
    }
    return runs if all(fits.values()) else runs[[fits[key] for key in keys]]


def winner(runs: pd.DataFrame, grid: Grid, tasks: Sequence[str]) -> Winner | None:
    return next(ranked_in(runs, grid, tasks), None)


def ranked_in(runs: pd.DataFrame, grid: Grid, tasks: Sequence[str]) -> Iterator[Winner]:
    """Ranks the main scores of one encoder, at one width, under one condition.

    The grid's settings compete. If none was run, those with its initialisation do, or else all.
    """
    same_init = {name: values for name, values in grid.items() if name == "init"}
    for allowed in (grid, same_init, {}):
        candidates = ranked(matching(runs, allowed), tasks)
        if best := next(candidates, None):
            yield from (replace(one, in_grid=allowed is grid) for one in chain([best], candidates))
            return


def best_on_dev(runs: pd.DataFrame, tasks: Sequence[str]) -> Winner | None:
    return next(ranked(runs, tasks), None)


def ranked(runs: pd.DataFrame, tasks: Sequence[str]) -> Iterator[Winner]:
    """The settings, from the best mean dev score over `tasks` down; in a tie, in the table's order.

    They are compared on the seeds that all share, or else on the commonest. Those that share
    further seeds with the leader are then compared again on all of them, and so on. These only
    trade places, so a setting that still waits for its further seeds keeps its own.
    """
    # In plain Python, because a report chooses a thousand times among a few rows.
    keys = list(zip(_setting_keys(runs), runs["dim"].tolist(), strict=True))
    scores: dict[Any, dict[str, float]] = defaultdict(dict)
    columns = (runs[name].tolist() for name in ("seed", "task", "dev"))
    for key, seed, task, dev in zip(keys, *columns, strict=True):
        if task in tasks and not math.isnan(dev):
            scores[key, seed][task] = dev
    by_seed: dict[Any, dict[int, float]] = defaultdict(dict)
    for (key, seed), own in scores.items():
        if len(own) == len(tasks):
            by_seed[key][seed] = fmean(own.values())
    if not by_seed:
        return
    counts = Counter(seed for own in by_seed.values() for seed in own)
    shared = {seed for seed, count in counts.items() if count == len(by_seed)}
    shared = shared or {max(sorted(counts), key=counts.__getitem__)}
    order = [key for key, own in by_seed.items() if shared <= own.keys()]
    stages: list[Stage] = []
    places = list(range(len(order)))
    while not stages or len(places) > 1:
        rivals = [order[place] for place in places]
        means = {key: round(fmean(by_seed[key][seed] for seed in shared), 9) for key in rivals}
        rivals.sort(key=means.__getitem__, reverse=True)
        for place, key in zip(places, rivals, strict=True):
            order[place] = key
        stages.append(Stage(len(places), len(shared), places[-1] < len(places)))
        places, shared = _next_stage({at: set(by_seed[order[at]]) for at in places}, shared)
    for best in order:
        rows = runs[[key == best for key in keys]] if len(set(keys)) > 1 else runs
        yield Winner(rows, dict(_settings(*best[0])), stages, left_out=len(by_seed) - len(order))


def _next_stage(seeds_at: Mapping[int, set[int]], used: set[int]) -> tuple[list[int], set[int]]:
    """The places whose settings share more seeds than `used` with the leader, and those seeds."""
    places, shared = [], seeds_at[0]
    for place, seeds in seeds_at.items():
        if shared & seeds > used:
            places.append(place)
            shared = shared & seeds
    return places, shared


def fullest_width(runs: pd.DataFrame, preferred: int) -> int | None:
    """That of most encoders and tasks; in a tie `preferred`, most results, then the narrowest."""
    results = Counter(runs["dim"].tolist())
    filled = Counter(runs.drop_duplicates(["dim", "encoder", "task"])["dim"].tolist())
    return min(
        filled, key=lambda dim: (-filled[dim], dim != preferred, -results[dim], dim), default=None
    )


def _setting_keys(runs: pd.DataFrame) -> list[tuple[str, ...]]:
    columns = (runs[name].tolist() for name in ("init", "pooling", "settings"))
    return list(zip(*columns, strict=True))


@cache
def _settings(init: str, pooling: str, others: str) -> Mapping[str, Any]:
    shared = {"init": init, "pooling": pooling}
    return {name: value for name, value in shared.items() if value} | json.loads(others)
