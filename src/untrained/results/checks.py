"""What a check found out about an encoder, such as a leak or its speed: STORE/checks/ID.json.

That is no score, so it goes to no table and no MLflow run.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from untrained.errors import check_format
from untrained.io.files import write_text
from untrained.results.store import Store

FORMAT = 1


@dataclass(frozen=True)
class CheckRecord:
    check: str
    encoder: str  # this and the next two are for whoever opens the file
    tasks: list[str]
    place: str  # the machine that a timing holds for; empty for other checks
    found: dict[str, Any]
    witness: list[str] | None = None  # of an encoder that can change without getting another id


def check_path(store: Store, check_id: str) -> Path:
    return store.folder / "checks" / f"{check_id}.json"


def write_check(store: Store, check_id: str, record: CheckRecord) -> None:
    text = json.dumps({"format": FORMAT, **asdict(record)}, indent=1)
    write_text(check_path(store, check_id), text + "\n")


def read_check(store: Store, check_id: str) -> CheckRecord | None:
    """None for one that has not been made, or is damaged and so must be made again."""
    path = check_path(store, check_id)
    try:
        content = dict(json.loads(path.read_bytes()))
        version = int(content.pop("format"))
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    check_format(path, version, FORMAT)
    try:
        return CheckRecord(**content)
    except TypeError:
        return None
