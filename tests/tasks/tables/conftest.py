import pytest

from untrained.tasks.sources import DemoData, find_tasks
from untrained.text import as_text


@pytest.fixture
def read(tmp_path):
    """Reads a task from a file in `tmp_path`, after writing `content` there unless it is None."""

    def read(content, file="task.csv", **options):
        if content is not None:
            (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        (reference,) = find_tasks({"path": tmp_path / file, **options}, DemoData())
        return reference.read()

    return read


@pytest.fixture
def rows():
    """A split of a task as tuples of raw texts, and a class name or a score."""

    def rows(task, split="train"):
        own = task.splits[split]
        return [
            (*map(as_text, sentences), task.classes[target] if task.classes else target)
            for *sentences, target in zip(*own.columns, own.targets.tolist(), strict=True)
        ]

    return rows
