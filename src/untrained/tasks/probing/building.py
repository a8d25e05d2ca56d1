"""Builds a corpus's tasks once, into a folder of the cache that is laid out like SentEval's."""

import gc
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from untrained.io.files import cache_folder, digest, filling_cache, write_text
from untrained.progress import progress
from untrained.tasks.catalogue import ENTRIES
from untrained.tasks.probing import inflection, surface, syntax
from untrained.tasks.probing.coordination import coordination_inversion
from untrained.tasks.probing.corpus import LONGEST, SHORTEST, Corpus
from untrained.tasks.probing.files import read_file
from untrained.tasks.probing.odd_man_out import odd_man_out
from untrained.tasks.probing.sampling import Example, Unsupported

# Raise this when the same files would give other rows, also through a change to the tokeniser, so
# that caches build them again.
VERSION = 2
FEWEST_ROWS = {"tr": 100, "va": 20, "te": 40}

_PART_NAMES = {"tr": "training", "va": "dev", "te": "test"}
_SUMMARY = "built.json"  # written last, so a folder that has it is whole


@dataclass(frozen=True)
class Recipe:
    sample: Callable[[Corpus], list[Example]]
    needs_trees: bool = True
    needs_ud: bool = False  # with `dobj` for `obj`, it would take a clause to have no object


RECIPES = {
    "SentLen": Recipe(surface.sentence_length, needs_trees=False),
    "WC": Recipe(surface.word_content, needs_trees=False),
    "TreeDepth": Recipe(syntax.tree_depth),
    "TopConst": Recipe(syntax.top_constituents, needs_ud=True),
    "BShift": Recipe(surface.bigram_shift, needs_trees=False),
    "Tense": Recipe(inflection.tense),
    "SubjNum": Recipe(inflection.subject_number),
    "ObjNum": Recipe(inflection.object_number, needs_ud=True),
    "SOMO": Recipe(odd_man_out, needs_ud=True),
    "CoordInv": Recipe(coordination_inversion, needs_ud=True),
}


@dataclass(frozen=True)
class Built:
    root: Path  # a data folder
    left_out: dict[str, str]  # the reason for each task that it lacks

    @property
    def tasks(self) -> list[str]:
        return [task for task in RECIPES if task not in self.left_out]


def file_of(task: str) -> Path:
    """Under a data folder."""
    entry = ENTRIES[task]
    return Path(entry.folder, *entry.layout.files)


def cached(checksums: Iterable[str]) -> Built | None:
    """What was built from the files with these checksums."""
    root = _root(checksums)
    try:
        built = Built(root, json.loads((root / _SUMMARY).read_bytes())["left_out"])
    except (OSError, ValueError):
        return None
    return built if all((root / file_of(task)).is_file() for task in built.tasks) else None


def build(checksums: Sequence[str], files: Callable[[], Sequence[Path]]) -> Built:
    """Asks for the files only if the cache lacks their tasks."""
    if built := cached(checksums):
        return built
    root = _root(checksums)
    with filling_cache(root.with_suffix(".lock")), _collector_paused():
        return cached(checksums) or _write(Corpus(map(read_file, files())), root)


def rows_of(task: str, corpus: Corpus) -> list[Example]:
    """Raises `Unsupported` if the corpus cannot give the task."""
    recipe = RECIPES[task]
    if not corpus.passages:
        raise Unsupported(f"the corpus has no sentence of {SHORTEST} to {LONGEST} tokens")
    if recipe.needs_trees and not any(passage.words for passage in corpus.passages):
        raise Unsupported("it needs dependency trees, in CoNLL-U")
    if recipe.needs_ud and corpus.foreign_relations:
        raise Unsupported(
            "it needs the relations of Universal Dependencies 2, and the trees have others, such "
            f"as {', '.join(map(repr, corpus.foreign_relations[:3]))}"
        )
    rows = recipe.sample(corpus)
    counts = Counter(row.part for row in rows)
    for part, fewest in FEWEST_ROWS.items():
        if counts[part] < fewest:
            raise Unsupported(
                f"its controls leave {counts[part]} {_PART_NAMES[part]} rows, and it needs {fewest}"
            )
    return rows


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A corpus is millions of objects in no cycle, and each collection would visit them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _root(checksums: Iterable[str]) -> Path:
    return cache_folder("probing", digest([VERSION, sorted(set(checksums))]))


def _write(corpus: Corpus, root: Path) -> Built:
    left_out = {}
    with progress("Building probing tasks", len(RECIPES)) as advance:
        for task in RECIPES:
            try:
                write_text(root / file_of(task), "".join(map(_as_line, rows_of(task, corpus))))
            except Unsupported as reason:
                left_out[task] = str(reason)
            advance(1)
    write_text(root / _SUMMARY, json.dumps({"format": VERSION, "left_out": left_out}))
    return Built(root, left_out)


def _as_line(row: Example) -> str:
    return f"{row.part}\t{row.label}\t{row.target}\t{' '.join(row.tokens)}\n"
