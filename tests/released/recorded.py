"""What the first release gave, as `record.py` wrote it down."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent.absolute()
CELLS, IDS, STEPS, SURFACE = (
    json.loads((HERE / "written" / f"{name}.json").read_bytes())
    for name in ("cells", "ids", "steps", "surface")
)


def differences(now, then, place=""):
    """A mapping may have gained keys. Numbers may differ by float32's noise."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(now.get(key, "nothing"), value, f"{place}[{key!r}]")
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for index, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif now != (pytest.approx(then, rel=1e-4, abs=1e-4) if isinstance(then, float) else then):
        yield f"{place} is {now!r}, but was {then!r}"
