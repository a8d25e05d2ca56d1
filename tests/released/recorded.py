"""What version 0.1.0 gave, as `record.py` wrote it down."""

import json
from pathlib import Path

HERE = Path(__file__).parent.absolute()
CELLS, IDS, STEPS, SURFACE = (
    json.loads((HERE / "written" / f"{name}.json").read_bytes())
    for name in ("cells", "ids", "steps", "surface")
)
