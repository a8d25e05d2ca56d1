"""The sentence pairs that `--data` names."""

from pathlib import Path

from untrained.errors import InputError
from untrained.tasks.catalogue import find_entry
from untrained.tasks.senteval.readers import ParallelFiles
from untrained.tasks.sources import data_source
from untrained.tasks.task import Task

_SNLI = find_entry("SNLI")


def read_pairs(data: str) -> Task:
    """From a named source, SentEval's data folder, or a folder laid out like its SNLI."""
    if data in ("demo", "senteval"):
        return data_source(data).reference(_SNLI).read()
    root = Path(data).expanduser()
    folder = root / _SNLI.folder if (root / _SNLI.folder).is_dir() else root
    layout = ParallelFiles()
    present = [name for name in layout.files if (folder / name).is_file()]
    # The test split is optional, but not half of one.
    splits = ["train", "dev"]
    if any(name.endswith(".test") for name in present):
        splits.append("test")
    for name in layout.files:
        if name.endswith(tuple(splits)) and name not in present:
            raise InputError(
                f"{folder} has no {name}. Training needs s1.SPLIT, s2.SPLIT and labels.SPLIT "
                "for train and dev, and takes them for test."
            )
    read = {split: layout.read_split(folder, split) for split in splits}
    return Task(folder.resolve().name, "classes", read, layout.classes)
