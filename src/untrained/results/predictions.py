"""Results with their predictions as one small file, which an audit can start from.

It is JSON lines in bzip2: a heading with the format and a checksum, then a line for each cell. It
holds no text of a task, no path and no timing, and the same results give the same bytes.
"""

import bz2
import hashlib
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from untrained.errors import InputError, check_format
from untrained.io.files import canonical_json, digest, write_bytes
from untrained.results.caveats import CAVEAT, caveat_of
from untrained.results.cell import Cell
from untrained.results.store import Result, pack, unpack

FORMAT = 1
SUFFIX = ".jsonl.bz2"
LOSSES = "bits"  # in a result's details; empty where a file has left them out
_KIND = "untrained predictions"
_LONGEST_HEADING, _LONGEST_LINE, _MOST_BYTES = 1000, 2**27, 2**30
_NUMBERS = re.compile(r"[-+.,\de nafi]*", re.ASCII)  # as `pack` writes them
# These follow their rows smoothly, unlike ranks, so that digits can be spared.
_SMOOTH_METRICS = ("pearson", "v_measure")
_KEPT_WHOLE = 500  # values. A clustering's first ones are whole scores, with a far smaller spread.
_STEPS_IN_A_DEVIATION = 30


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Metric(_Strict):
    name: str
    dev: float | None
    test: float | None


class _Line(_Strict):
    cell: dict[str, Any]
    metrics: Annotated[list[_Metric], Field(min_length=1)]
    coverage: float | None
    provenance: dict[str, str]
    details: dict[str, Any]
    predictions: Annotated[str, Field(min_length=1)]
    targets: str | None  # None where the line before has the same


def is_exported(result: Result) -> bool:
    """Not a check, an object's result, or that of an encoder with no version, which may change."""
    return bool(result.predictions and result.sweep) and "witness" not in result.details


def compact(result: Result, with_losses: bool) -> Result:
    """As the file holds it. Labels and warnings may quote a task, so they are left out."""
    numbers, details = count(), {k: v for k, v in result.details.items() if _is_numeric(v)}
    metrics = [  # `f1:LABEL` becomes `f1:0`
        one | {"name": re.sub("(?s):.*", lambda _: f":{next(numbers)}", one["name"])}
        for one in result.metrics
    ]
    is_fresh = result.sweep != _KIND  # rounding twice could round further
    if LOSSES in details and (is_fresh or not with_losses):
        details[LOSSES] = _rounded(details[LOSSES]) if with_losses else ""
    is_rounded = is_fresh and metrics[0]["name"] in _SMOOTH_METRICS
    return Result(
        result.cell,
        metrics,
        result.coverage,
        {name: value for name, value in result.provenance.items() if name != "threads"},
        sweep=_KIND,
        predictions=_rounded(result.predictions) if is_rounded else result.predictions,
        targets=result.targets,
        details={**details, CAVEAT: caveat_of(result)},
    )


def _is_numeric(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_numeric, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or bool(_NUMBERS.fullmatch(value))


def _rounded(packed: str) -> str:
    values = unpack(packed)
    rest = values[_KEPT_WHOLE:]
    if not len(rest) or not 0 < (deviation := rest.std()) < math.inf:
        return packed
    rest[:] = rest.round(-math.floor(math.log10(deviation / _STEPS_IN_A_DEVIATION))) + 0.0
    return pack(values)


def with_likely_losses(results: Iterable[Result]) -> list[Result]:
    """Compact. An audit reads losses only under its main protocol and its first seed."""

    def setting(result: Result) -> str:
        cell, same = result.cell.as_json(), {"name": "", "standardise": False}
        return digest(cell | {"seed": 0, "protocol": cell["protocol"] | same})

    def order(result: Result) -> tuple[bool, int]:
        return result.cell.setup.protocol.get("standardise", False), result.cell.setup.seed

    ordered = sorted(results, key=order)
    firsts = {setting(result): result for result in reversed(ordered)}
    return [compact(result, firsts[setting(result)] is result) for result in ordered]


def write_predictions(path: Path, results: Collection[Result]) -> None:
    """`results` are compact. Each task and model is compressed alone, so git stores it once."""

    def part(result: Result) -> tuple[str, str, str]:
        setup = result.cell.setup
        model = setup.vectors.get("model") or setup.settings.get("model")
        return result.cell.task, result.cell.content, str(model)

    ordered = sorted(results, key=lambda one: (part(one), canonical_json(one.cell.as_json())))
    parts = [b"".join(_lines_of(own)) for _, own in groupby(ordered, part)]
    checksum = hashlib.sha256(b"".join(parts)).hexdigest()
    heading = json.dumps({"kind": _KIND, "format": FORMAT, "sha256": checksum}) + "\n"
    write_bytes(path, b"".join(map(bz2.compress, [heading.encode(), *parts])))


def _lines_of(results: Iterable[Result]) -> Iterator[bytes]:
    targets = None
    for result in results:
        line = {name: getattr(result, name) for name in _Line.model_fields}
        line |= {"cell": result.cell.as_json()}
        line |= {"targets": None if result.targets == targets else result.targets}
        targets = result.targets
        yield canonical_json(line).encode() + b"\n"


def read_predictions(path: Path) -> dict[str, Result]:
    """By cell id."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with bz2.open(path) as file:
        checksum = _checksum_in(path, file)
        try:
            return _results_in(_checked_lines(file, checksum))
        except ValidationError as error:
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc']))[:80] or 'a line'}: {first['msg']}"
        except (OSError, EOFError):
            reason = "it is cut short, or its bytes have changed"
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            reason = str(error)[:200]
    raise InputError(f"{path} is damaged: {reason}. Get another copy, or do without it.")


def _checksum_in(path: Path, file: IO[bytes]) -> str:
    try:
        heading = json.loads(file.readline(_LONGEST_HEADING))
    except (OSError, EOFError, ValueError, RecursionError):
        heading = None
    match heading:
        case {"kind": kind, "format": int(version)} if kind == _KIND:
            check_format(path, version, FORMAT)
            return str(heading.get("sha256"))
    raise InputError(
        f"{path} is no export with predictions. `untrained audit --export FILE{SUFFIX}` writes "
        f"one, and so does `untrained export --out FILE{SUFFIX}`."
    )


def _checked_lines(file: IO[bytes], checksum: str) -> list[bytes]:
    lines, size, found = [], 0, hashlib.sha256()
    while line := file.readline(_LONGEST_LINE):
        if (size := size + len(line)) > _MOST_BYTES or len(line) == _LONGEST_LINE:
            raise ValueError("it unpacks to over 1 GiB, or a line of it to over 128 MiB")
        found.update(line)
        lines.append(line)
    if found.hexdigest() != checksum:
        raise ValueError("its checksum is wrong")
    return lines


def _results_in(lines: Iterable[bytes]) -> dict[str, Result]:
    results, targets = {}, ""
    for text in lines:
        line = _Line.model_validate_json(text).model_dump()
        targets = targets if line["targets"] is None else line["targets"]
        line |= {"cell": _cell_in(line["cell"]), "targets": targets}
        result = Result(**line)
        details = {**result.details}
        if not isinstance(details.pop(CAVEAT), str) or not _is_numeric([details, targets]):
            raise ValueError(f"the cell {result.cell.id} has words in place of numbers")
        if np.isinf(unpack(result.predictions)).any() or result.cell.id in results:
            raise ValueError(f"the cell {result.cell.id} is there twice, or is infinite")
        results[result.cell.id] = replace(result, sweep=_KIND)
    return results


def _cell_in(values: dict[str, Any]) -> Cell:
    cell = Cell.from_json(values)
    setup = cell.setup
    names = cell.task, cell.content, setup.encoder, setup.protocol["name"]
    if not all(isinstance(name, str) for name in names) or not isinstance(setup.vectors, dict):
        raise TypeError("a cell is not described as ours are")
    return cell


def earlier_in(path: Path) -> dict[str, Result]:
    """What a file that is about to be added to holds. One that is not ours is refused."""
    if not path.name.endswith(SUFFIX):
        raise InputError(
            f"The name of an export with predictions ends in {SUFFIX}; {path} does not."
        )
    return read_predictions(path) if path.exists() and path.stat().st_size else {}
