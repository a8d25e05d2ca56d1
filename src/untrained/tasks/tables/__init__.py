"""Users' own tasks, from CSV, TSV, JSON Lines, Parquet or xlsx files, or from a DataFrame."""

from untrained.tasks.tables.assembly import task_from_files, task_from_frame
from untrained.tasks.tables.datasets import is_dataset
from untrained.tasks.tables.entries import describes_files, resolve_entry

__all__ = ["describes_files", "is_dataset", "resolve_entry", "task_from_files", "task_from_frame"]
