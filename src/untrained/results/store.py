"""Result files, one for each finished cell. They are the truth; MLflow and exports follow them."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from untrained.credentials import redacted, without_secrets
from untrained.errors import InputError, warn
from untrained.io.files import as_argument, digest, write_text
from untrained.results.cell import Cell

FORMAT = 2  # 1 had no `details`


@dataclass(frozen=True, eq=False)
class Result:
    cell: Cell
    metrics: list[dict[str, Any]]  # `name`, `dev` and `test`; the main metric comes first
    coverage: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)  # versions, commit, device
    seconds: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    sweep: str = ""
    finished: float = 0.0  # seconds since 1970
    config: dict[str, Any] = field(default_factory=dict)
    # A number for each test row in file order, as one string: lists are too slow to parse.
    predictions: str = ""
    targets: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # what an evaluator found besides scores

    def __post_init__(self) -> None:
        object.__setattr__(self, "config", without_secrets(self.config))
        object.__setattr__(self, "warnings", [redacted(message) for message in self.warnings])


def pack(values: np.ndarray | None) -> str:
    """Spaces part the rows, and commas the values of a row that has several."""
    if values is not None and values.ndim == 2:
        return " ".join(pack(row).replace(" ", ",") for row in values)
    return "" if values is None else " ".join(f"{value:.7g}" for value in values.tolist())


def unpack(values: str) -> np.ndarray:
    rows = values.split()
    return np.array([row.split(",") for row in rows] if "," in values else rows, float)


class Store:
    def __init__(self, folder: str | Path) -> None:
        if not str(folder).strip():  # an unset shell variable, say
            raise InputError("The store's name is empty.")
        self.folder = Path(folder).expanduser().absolute()

    def __str__(self) -> str:
        """The folder as it would be typed in a command."""
        return as_argument(self.folder)

    @classmethod
    def existing(cls, folder: str | Path) -> "Store":
        store = cls(folder)
        if not any((store.folder / part).is_dir() for part in ("results", "sweeps")):
            raise InputError(f"{store.folder} holds no results. Name the store with --store DIR.")
        return store

    def create(self) -> None:
        """So that a store which had nothing to run can be told from a misspelt one."""
        (self.folder / "results").mkdir(parents=True, exist_ok=True)

    def path_of(self, cell_id: str) -> Path:
        return self.folder.joinpath("results", cell_id[:2], f"{cell_id}.json")

    def write(self, result: Result) -> None:
        body = {"format": FORMAT, **vars(result), "cell": result.cell.as_json()}
        text = json.dumps({"checksum": digest(body), **body}, indent=1, allow_nan=False)
        write_text(self.path_of(result.cell.id), text + "\n")

    def read(self, cell_id: str) -> Result | None:
        """None for a cell that has no result yet, or, with a warning, a damaged one."""
        path = self.path_of(cell_id)
        try:
            body = json.loads(path.read_bytes())
            checksum = body.pop("checksum")
            if checksum != digest(body):
                raise ValueError("wrong checksum")
            if (version := body.pop("format")) <= FORMAT:
                result = Result(**{**body, "cell": Cell.from_json(body["cell"])})
                # One that held a secret is read without it, and so has another id than its name.
                if result.cell.id != cell_id and without_secrets(body["cell"]) == body["cell"]:
                    raise ValueError("another cell's result")
                return result
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            warn(
                f"{path} is damaged, so it does not count. A sweep with its cell computes it again."
            )
            return None
        raise InputError(f"{path} has format {version}, which needs a newer version of untrained.")

    def results(self, leave_out: Collection[str] = ()) -> Iterator[Result]:
        """All but those of the cells whose ids are in `leave_out`."""
        paths = sorted(self.folder.joinpath("results").glob("??/[!.]*.json"))
        taken = {*(path.stem for path in paths), *leave_out}
        for path in paths:
            result = None if path.stem in leave_out else self.read(path.stem)
            if result and (result.cell.id == path.stem or result.cell.id not in taken):
                taken.add(result.cell.id)
                yield result
