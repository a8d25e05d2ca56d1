"""Roughly how long a plan's jobs will take, from the seconds that earlier results took."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import pandas as pd

from untrained.io.files import digest
from untrained.results.cell import SPLIT_AS
from untrained.results.table import main_scores
from untrained.results.tuning import counted
from untrained.sweeps.loader import Loader
from untrained.sweeps.plan import Work, pack

_MOST_WIDTHS_APART = 8  # as a factor; at narrow widths the time is mostly overhead
_MOST_LISTED = 4


def hours_line(cells: Sequence[Work], earlier: pd.DataFrame, loader: Loader) -> str:
    """`earlier` is a results table."""
    times = _Times(earlier, loader)
    timed = {work: own for work in cells if (own := times.of(work))}
    if not timed:
        return (
            "Time: unknown. No result in the store or in known= has times for these encoders on "
            "these tasks, near these widths. Run one setting with one seed, and ask again."
        )
    jobs = [_seconds_of(job, timed) for job in pack(timed)]
    total, longest = _rough(sum(jobs)), _rough(max(jobs))
    hours = f"{total} of jobs" + (f", and {longest} for the longest" if longest != total else "")
    if len(timed) == len(cells):
        return f"Time: about {hours}, at the speed of earlier results."
    others = (work.cell for work in cells if work not in timed)
    listed = [*dict.fromkeys(f"{cell.setup.encoder} on {cell.task}" for cell in others)]
    more = f" and {len(listed) - _MOST_LISTED:,} more" if len(listed) > _MOST_LISTED else ""
    return (
        f"Time: known for only {len(timed):,} of the {len(cells):,} cells, which take about "
        f"{hours}. Earlier times are missing for {', '.join(listed[:_MOST_LISTED])}{more}."
    )


def _seconds_of(job: Sequence[Work], timed: Mapping[Work, tuple[float, float]]) -> float:
    """A job encodes each task once, and fits once for the seeds that cannot differ."""
    encoding: dict[str, float] = defaultdict(float)
    scoring = {}
    for work in job:
        task, setup = work.cell.task, work.cell.setup
        encoding[task] = max(encoding[task], timed[work][0])
        seed = setup.seed if work.spec.protocol.uses_seed or work.spec.budget else None
        scoring[task, digest(setup.settings), setup.protocol["name"], seed] = timed[work][1]
    return sum(encoding.values()) + sum(scoring.values())


def _rough(seconds: float) -> str:
    if seconds < 3600:
        return counted(max(1, int(float(f"{seconds / 60:.2g}"))), "minute")
    hours = float(f"{seconds / 3600:.2g}")
    return "1 hour" if hours == 1 else f"{hours:,g} hours"


class _Times:
    """Seconds by model, task's rows and width, and for scoring by protocol too."""

    def __init__(self, earlier: pd.DataFrame, loader: Loader) -> None:
        scores = main_scores(earlier).dropna(subset=["seconds_encoding", "seconds_scoring"])
        # The settings that share a pass with another show only what they added to it.
        self._passes: dict[Any, dict[int, dict[int, float]]] = defaultdict(dict)  # the longest
        self._fits: dict[Any, dict[int, list[float]]] = defaultdict(dict)
        self._loader, self._found = loader, dict[Any, tuple[float, float] | None]()
        models = {text: json.loads(text).get("model") for text in set(scores["settings"])}
        for row in scores.to_dict("records"):
            model, rows = (row["encoder"], models[row["settings"]]), _rows_in(row["data_id"])
            by_seed = self._passes[model, rows].setdefault(row["dim"], defaultdict(float))
            by_seed[row["seed"]] = max(by_seed[row["seed"]], row["seconds_encoding"])
            for whose in (model, None):  # a fit hardly depends on whose features it has
                fits = self._fits[whose, rows, row["protocol"]].setdefault(row["dim"], [])
                fits.append(row["seconds_scoring"])

    def of(self, work: Work) -> tuple[float, float] | None:
        """The seconds of encoding and of scoring, if any results are like this cell."""
        setup = work.cell.setup
        model, rows = (setup.encoder, setup.settings.get("model")), _rows_in(work.cell.content)
        key = model, rows, setup.protocol["name"], setup.settings.get("dim", 0)
        if key not in self._found:
            self._found[key] = self._estimate(work, *key)
        return self._found[key]

    def _estimate(
        self, work: Work, model: Any, rows: str, protocol: str, width: int
    ) -> tuple[float, float] | None:
        passes = self._passes[model, rows]
        fits = self._fits[None, rows, protocol] | self._fits[model, rows, protocol]
        encoded, fitted = _nearest(width, passes), _nearest(width, fits)
        if not (encoded and fitted):
            return None
        growth = 1.0 if encoded == width else self._growth(work, encoded)
        return growth * median(passes[encoded].values()), width / fitted * median(fits[fitted])

    def _growth(self, work: Work, earlier_width: int) -> float:
        """A token costs a product with each weight, so the time grows as the weights do."""
        blueprint, seed = work.spec.blueprint, work.spec.seed
        now, then = (
            self._loader.encoder(own, seed, "cpu")[0].memory([])[0]
            for own in (blueprint, replace(blueprint, dim=earlier_width))
        )
        return now / then if now and then else 1.0


def _rows_in(content: str) -> str:
    return content.partition(SPLIT_AS)[0]


def _nearest(width: int, known: Mapping[int, Any]) -> int | None:
    apart = {own: abs(math.log(own / width)) for own in known if own and width}
    near = [own for own in apart if apart[own] <= math.log(_MOST_WIDTHS_APART) + 1e-9]
    return min(near, key=apart.__getitem__, default=None)
