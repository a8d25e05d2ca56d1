"""Writes the demo's tasks and vectors into the cache, once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from untrained.io.files import cache_folder, filling_cache, replacing, write_text
from untrained.tasks.catalogue import ALL_ENTRIES, ENTRIES
from untrained.tasks.demo.embedding import EMBEDDING_RECIPES
from untrained.tasks.demo.grammar import Dice
from untrained.tasks.demo.lexicon import glove_text
from untrained.tasks.demo.recipes import RECIPES, Recipe
from untrained.tasks.senteval.readers import FilePerClass, FilePerSplit, ParallelFiles, ProbingFile

VERSION = 1  # raise it whenever the generated text changes, or caches go stale
_FEWEST_PER_CLASS = 12  # what nested 10-fold cross-validation needs

Lines = Iterator[tuple[str, str]]  # a file's name and a line of it


class DemoRow(NamedTuple):
    label: object
    example: Any
    line: str


Draw = Callable[[str], Iterator[DemoRow]]  # from the name of a split


def _file_per_class(layout: FilePerClass, recipe: Recipe, draw: Draw) -> Lines:
    for row in draw("train"):
        yield layout.positive if row.label else layout.negative, row.line


def _file_per_split(layout: FilePerSplit, recipe: Recipe, draw: Draw) -> Lines:
    for split, name in layout.names.items():
        if layout.header:
            yield name, recipe.header
        yield from ((name, row.line) for row in draw(split))


def _parallel_files(layout: ParallelFiles, recipe: Recipe, draw: Draw) -> Lines:
    for split in ("train", "dev", "test"):
        for row in draw(split):
            yield f"s1.{split}", str(row.example.first)
            yield f"s2.{split}", str(row.example.second)
            yield f"labels.{split}", str(row.label)


def _probing_file(layout: ProbingFile, recipe: Recipe, draw: Draw) -> Lines:
    for split, mark in {"train": "tr", "dev": "va", "test": "te"}.items():
        yield from ((layout.name, f"{mark}\t{row.label}\t{row.line}") for row in draw(split))


_WRITERS: dict[type, Callable[[Any, Recipe, Draw], Lines]] = {
    FilePerClass: _file_per_class,
    FilePerSplit: _file_per_split,
    ParallelFiles: _parallel_files,
    ProbingFile: _probing_file,
}


def _write_task(root: Path, name: str, rows: int) -> None:
    entry, recipe = ENTRIES[name], RECIPES[name]
    folder = root / entry.folder
    first_file = entry.layout.files[0]
    if (folder / first_file).exists():  # SICK's two tasks share their files
        return

    def draw(split: str) -> Iterator[DemoRow]:
        dice = Dice(f"{name} {split}")
        count = rows if split == "train" else rows // 2
        for number in range(max(count, _FEWEST_PER_CLASS * len(recipe.labels))):
            place = number % len(recipe.labels)
            label, example = recipe.labels[place], recipe.example(dice, place)
            yield DemoRow(
                label, example, recipe.line.format(number=number, label=label, row=example)
            )

    files = defaultdict(list)
    for file, line in _WRITERS[type(entry.layout)](entry.layout, recipe, draw):
        files[file].append(line + "\n")
    folder.mkdir(parents=True, exist_ok=True)
    for file, lines in files.items():
        (folder / file).write_bytes("".join(lines).encode())


def _cached(name: str, write: Callable[[Path], object]) -> Path:
    path = cache_folder("demo", f"v{VERSION}", name)
    if not path.exists():
        with filling_cache(Path(f"{path}.lock")):
            if not path.exists():
                with replacing(path) as draft:
                    write(draft)
    return path


def demo_data_folder(rows: int) -> Path:
    """A SentEval data folder whose tasks have `rows` training rows, and half as many to test."""

    def write(root: Path) -> None:
        for name in RECIPES:
            _write_task(root, name, rows)

    return _cached(f"rows-{rows}", write)


def demo_embedding_folder(rows: int) -> Path:
    """The same for the tasks that are not SentEval's."""

    def write(root: Path) -> None:
        for name, contents in EMBEDDING_RECIPES.items():
            entry = ALL_ENTRIES[name]
            files = contents(Dice(name), max(rows, 5 * _FEWEST_PER_CLASS))  # it has five topics
            for file, lines in zip(entry.layout.files, files, strict=True):
                write_text(root / entry.folder / file, "".join(f"{line}\n" for line in lines))

    return _cached(f"embedding-rows-{rows}", write)


def demo_vectors_file() -> Path:
    """A GloVe text file that covers every word of the demo's tasks."""
    return _cached("demo-vectors.txt", lambda path: path.write_bytes(glove_text().encode()))
