"""Readers for the files of a SentEval data folder."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from untrained.errors import InputError, unknown
from untrained.io.decoding import read_text
from untrained.tasks.task import Split
from untrained.text import Sentence

T = TypeVar("T")
Fields = tuple[Sequence[str], str]  # a row's sentences and its target, as written
Splits = tuple[dict[str, Split], tuple[str, ...]]  # a task's splits and its class names


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    text = read_text(path, encoding)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text.removesuffix("\n").split("\n")


def _tokens(text: str) -> Sentence:
    return tuple(map(sys.intern, text.split()))  # interned: SNLI repeats few words 12M times


def _parse_lines(path: Path, lines: Sequence[str], parse: Callable[[str], T]) -> list[T]:
    """Parses every line, and says where one is wrong."""
    parsed = []
    for number, line in enumerate(lines, start=1):
        try:
            parsed.append(parse(line))
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return parsed


def _target(text: str, classes: Sequence[str]) -> float:
    text = text.strip()
    if classes:
        if text not in classes:
            raise unknown("label", text[:40], classes)
        return classes.index(text)
    try:
        score = float(text)
    except ValueError:
        score = math.nan
    if not 0 <= score <= 5:
        raise InputError(f"the score {text[:40]!r} is not a number from 0 to 5.")
    return score


def _split(rows: Sequence[tuple[Sequence[str], float]], source: Path) -> Split:
    if not rows:
        raise InputError(f"{source} has no rows.")
    columns = zip(*(sentences for sentences, _ in rows), strict=True)
    targets = np.array([target for _, target in rows])
    return Split(tuple([_tokens(text) for text in column] for column in columns), targets)


def tab_fields(sentences: Sequence[int], target: int) -> Callable[[str], Fields]:
    """A row format: the places of the sentences and of the target among tab-separated fields."""
    needed = max(*sentences, target) + 1

    def parse(line: str) -> Fields:
        fields = line.split("\t")
        if len(fields) < needed:
            raise InputError(f"expected {needed} tab-separated fields, found {len(fields)}.")
        return [fields[place] for place in sentences], fields[target]

    return parse


def label_then_sentence(line: str) -> Fields:
    """A row format: `3 sentence`, or `COARSE:fine sentence`, of which the coarse label counts."""
    label, *sentence = line.split(maxsplit=1)
    if not sentence:
        raise InputError("expected a label, a space and a sentence.")
    return sentence, label.partition(":")[0]


def _check_width(path: Path, lines: Sequence[str]) -> None:
    """A tab inside a sentence would shift the fields after it, so no row may outgrow the header."""
    widths = [line.rstrip().count("\t") + 1 for line in lines]
    expected = next((width for width in widths if width > 1), 1)
    for number, width in enumerate(widths, start=1):
        if width > expected:
            raise InputError(
                f"{path}, line {number}: expected {expected} tab-separated fields, found {width}."
            )


@dataclass(frozen=True)
class FilePerSplit:
    """A file for each split, with a row on each line. Without classes, targets are scores."""

    names: dict[str, str]
    row_format: Callable[[str], Fields]
    classes: tuple[str, ...] = ()
    header: bool = False
    encoding: str = "utf-8"

    @property
    def files(self) -> list[str]:
        return list(self.names.values())

    def read(self, folder: Path) -> Splits:
        splits = {split: self._read_file(folder / name) for split, name in self.names.items()}
        return splits, self.classes

    def _read_file(self, path: Path) -> Split:
        lines = read_lines(path, self.encoding)
        if self.header:
            _check_width(path, lines)
            self._drop_header(lines)
        return _split([row for row in _parse_lines(path, lines, self._row) if row], path)

    def _drop_header(self, lines: list[str]) -> None:
        first = next(number for number, line in enumerate(lines) if line.strip())
        try:
            self._row(lines[first])
        except InputError:
            lines[first] = ""  # blanked, not removed, to keep line numbers right

    def _row(self, line: str) -> tuple[Sequence[str], float] | None:
        if not line.strip():
            return None
        sentences, target = self.row_format(line)
        return sentences, _target(target, self.classes)


@dataclass(frozen=True)
class FilePerClass:
    """Two files with a sentence on each line. Empty lines are rows too, as in SentEval."""

    positive: str
    negative: str

    @property
    def files(self) -> list[str]:
        return [self.positive, self.negative]

    def read(self, folder: Path) -> Splits:
        rows = [
            ([line], label)
            for name, label in ((self.positive, 1), (self.negative, 0))
            for line in read_lines(folder / name, "latin-1")
        ]
        return {"train": _split(rows, folder)}, (self.negative, self.positive)


def parallel_lines(paths: Sequence[Path], encoding: str = "utf-8") -> list[list[str]]:
    lines = {path: read_lines(path, encoding) for path in paths}
    if len({len(content) for content in lines.values()}) > 1:
        counts = ", ".join(f"{path} has {len(content)}" for path, content in lines.items())
        raise InputError(f"These files must have equally many lines, but {counts}.")
    return list(lines.values())


class ParallelFiles:
    """SNLI: premises, hypotheses and labels in three files for each split."""

    classes = ("entailment", "neutral", "contradiction")
    _splits = ("train", "dev", "test")

    @property
    def files(self) -> list[str]:
        return [f"{part}.{split}" for split in self._splits for part in ("s1", "s2", "labels")]

    def read(self, folder: Path) -> Splits:
        return {split: self.read_split(folder, split) for split in self._splits}, self.classes

    def read_split(self, folder: Path, split: str) -> Split:
        paths = [folder / f"{part}.{split}" for part in ("s1", "s2", "labels")]
        first, second, labels = parallel_lines(paths, "latin-1")
        targets = _parse_lines(paths[2], labels, lambda label: _target(label, self.classes))
        return _split(list(zip(zip(first, second, strict=True), targets, strict=True)), folder)


@dataclass(frozen=True)
class ScoredSubsets:
    """STS12-16: for each subset, a file of pairs and one of scores. Unscored pairs are dropped."""

    subsets: tuple[str, ...]

    @property
    def files(self) -> list[str]:
        return [f"STS.{part}.{name}.txt" for name in self.subsets for part in ("input", "gs")]

    def read(self, folder: Path) -> Splits:
        return {name: self._read_subset(folder, name) for name in self.subsets}, ()

    def _read_subset(self, folder: Path, name: str) -> Split:
        inputs, gold = folder / f"STS.input.{name}.txt", folder / f"STS.gs.{name}.txt"
        lines = dict(zip((inputs, gold), parallel_lines([inputs, gold]), strict=True))
        pairs = _parse_lines(inputs, lines[inputs], tab_fields([0, 1], 0))
        scores = _parse_lines(gold, lines[gold], lambda s: _target(s, ()) if s.strip() else None)
        rows = zip(pairs, scores, strict=True)
        return _split([(pair, score) for (pair, _), score in rows if score is not None], gold)


@dataclass(frozen=True)
class OneFile:
    """A task whose folder holds one file for it."""

    name: str

    @property
    def files(self) -> list[str]:
        return [self.name]


class ProbingFile(OneFile):
    """One file of `tr`, `va` or `te`, a label, any other fields, and the sentence."""

    def read(self, folder: Path) -> Splits:
        path = folder / self.name
        names = {"tr": "train", "va": "dev", "te": "test"}
        lines = read_lines(path)
        labels = {line.split("\t")[1].strip() for line in lines if line.startswith("tr\t")}
        classes = tuple(sorted(labels))
        numbers = {label: number for number, label in enumerate(classes)}
        rows: dict[str, list[tuple[Sequence[str], float]]] = {mark: [] for mark in names}

        def add_row(line: str) -> None:
            if not line.strip():
                return
            if line.count("\t") < 2:
                raise InputError("expected a split, a label and a sentence, separated by tabs.")
            # As in SentEval, a row with an empty sentence takes the field before it in its place.
            mark, *fields = line.rstrip().split("\t")
            fields = fields or [""]
            if mark not in names:
                raise unknown("split", mark[:40], names)
            if (label := fields[0].strip()) not in numbers:
                raise InputError(f"the label {label[:40]!r} is in no training row.")
            rows[mark].append(([fields[-1]], numbers[label]))

        _parse_lines(path, lines, add_row)
        for mark in names:
            if not rows[mark]:
                raise InputError(f"{path} has no row that starts with {mark!r}.")
        return {names[mark]: _split(rows[mark], path) for mark in names}, classes
