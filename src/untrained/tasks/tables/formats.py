"""Which reader takes which file, and which options it heeds."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from untrained.errors import InputError, UntrainedWarning
from untrained.tasks.tables import limits
from untrained.tasks.tables.delimited import read_delimited
from untrained.tasks.tables.json_tables import read_json
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.records import read_parquet
from untrained.tasks.tables.table import UserTable
from untrained.tasks.tables.workbook import read_workbook


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    options: tuple[str, ...]
    reader: Callable[[Path, Options], UserTable]

    def read(self, path: Path, options: Options) -> UserTable:
        try:
            limits.BYTES.check(path.stat().st_size, path)
            return self.reader(path, options)
        except (InputError, UntrainedWarning, ImportError, MemoryError):
            raise
        except Exception as error:  # the parsers have no common error for a damaged file
            reason = getattr(error, "strerror", None) or f"{error!s:.150}".strip().rstrip(".")
            raise InputError(f"Cannot read {path} as {self.name}: {reason}.") from error


_FORMATS = (
    Format(
        "delimited text",
        (".csv", ".tsv", ".tab", ".txt"),
        ("encoding", "delimiter", "quoted", "header"),
        read_delimited,
    ),
    Format("JSON", (".jsonl", ".ndjson", ".json"), ("encoding",), read_json),
    Format("Parquet", (".parquet", ".pq"), (), read_parquet),
    Format("an Excel workbook", (".xlsx", ".xlsm"), ("sheet", "header"), read_workbook),
)
_BY_SUFFIX = {suffix: form for form in _FORMATS for suffix in form.suffixes}


def unpacked_name(path: Path) -> Path:
    """reviews.csv for reviews.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".zip") else path


def format_of(path: Path) -> Format:
    form = _BY_SUFFIX.get(unpacked_name(path).suffix.lower())
    if form is None:
        raise InputError(f"Cannot read {path}. Save it as one of {', '.join(_BY_SUFFIX)}.")
    if unpacked_name(path) != path and "encoding" not in form.options:
        raise InputError(f"Cannot read {path}: only text files may be compressed. Unpack it.")
    return form
