"""The paper's encoders, widths, seeds and grids. The experiments in `conf/` hold the values."""

from typing import Any

import yaml

from untrained.configs import config_folder
from untrained.results.tuning import Grid, as_list, grid_in
from untrained.tasks.catalogue import SUITES


def _experiment(name: str) -> dict[str, Any]:
    return yaml.safe_load((config_folder() / "experiment" / f"{name}.yaml").read_bytes())


WIDTH, WORD_WIDTH = 4096, 300
WIDTHS: list[int] = _experiment("figure1")["shared"]["dim"]
WIDE: int = _experiment("table2")["shared"]["dim"]
SEEDS = len(_experiment("paper")["shared"]["seed"])
INITS: list[str] = _experiment("table7")["shared"]["init"]
NAMES = {"boe": "BOE", "borep": "BOREP", "randlstm": "RandLSTM", "esn": "ESN"}
RANDOM_ENCODERS = ("borep", "randlstm", "esn")
DOWNSTREAM, CLASSIFICATION, CORRELATION = (
    SUITES[name] for name in ("downstream", "classification", "correlation")
)

# Options that the paper does not tune. A run that changes one is not in its grid.
_UNTUNED: dict[str, Grid] = {
    "borep": {"init": ["heuristic"], "positions": [False]},
    "randlstm": {"init": ["heuristic"]},
    "esn": {"leak_rate": [1.0], "concat_input": [False]},
}


def _grid(encoder: str) -> Grid:
    table1 = _experiment("table1")
    blocks = [_experiment("paper")["shared"], table1["shared"], *table1["grids"]]
    grid = grid_in(blocks, encoder)
    if encoder != "esn":
        del grid["radius_before_sparsity"]
    return {**grid, **_UNTUNED.get(encoder, {})}


GRIDS = {encoder: _grid(encoder) for encoder in NAMES}


def widths_in(experiment: str) -> list[int]:
    return as_list(_experiment(experiment).get("shared", {}).get("dim", WIDTH))
