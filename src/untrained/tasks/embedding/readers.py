"""Readers for the named tasks' files, as their makers published them."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.io.decoding import read_text
from untrained.raw_text import RawText
from untrained.tasks.judged import searched_splits
from untrained.tasks.senteval.readers import (
    FilePerSplit,
    OneFile,
    Splits,
    parallel_lines,
    read_lines,
)
from untrained.tasks.task import Split, id_of
from untrained.text import as_text


def raw_split(columns: Iterable[Iterable[str]], targets: Any) -> Split:
    return Split(tuple([RawText(text) for text in own] for own in columns), np.asarray(targets))


def labelled_splits(rows: Mapping[str, Sequence[tuple[str, Any]]]) -> Splits:
    """For each split's texts and labels. Classes are numbered in the order of their labels."""
    labels = sorted({label for own in rows.values() for _, label in own})
    numbers = {label: number for number, label in enumerate(labels)}
    splits = {
        name: raw_split([[text for text, _ in own]], [numbers[label] for _, label in own])
        for name, own in rows.items()
    }
    return splits, tuple(map(str, labels))


def _texts_and_labels(rows: Any, path: Path) -> list[tuple[str, str]]:
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or [type(field) for field in row] != [str, str]:
            raise InputError(f"{path}, record {number}: expected a text and a label.")
    if not rows:
        raise InputError(f"{path} has no rows.")
    return [(text, label) for text, label in rows]


class CsvPerSplit:
    """Banking77: a header, then a text and its label in each record."""

    @property
    def files(self) -> list[str]:
        return ["train.csv", "test.csv"]

    def read(self, folder: Path) -> Splits:
        return labelled_splits({name[:-4]: self._rows(folder / name) for name in self.files})

    def _rows(self, path: Path) -> list[tuple[str, str]]:
        try:
            rows = [row for row in csv.reader(io.StringIO(read_text(path)), strict=True) if row]
        except csv.Error as error:
            raise InputError(f"Cannot read {path} as CSV: {error}.") from None
        return _texts_and_labels(rows[1:], path)


class ListPerSplit(OneFile):
    """CLINC150: one JSON object. Its out-of-scope lists are left out."""

    def read(self, folder: Path) -> Splits:
        path, keys = folder / self.name, {"train": "train", "dev": "val", "test": "test"}
        text = read_text(path)
        try:
            lists = json.loads(text)
            rows = {split: list(lists[key]) for split, key in keys.items()}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is not JSON with the lists train, val and test.") from None
        return labelled_splits({name: _texts_and_labels(own, path) for name, own in rows.items()})


class NumberedLabels:
    """GoEmotions: a text, a tab and its labels' numbers on each line, and a file of their names."""

    @property
    def files(self) -> list[str]:
        return ["train.tsv", "dev.tsv", "test.tsv", "labels.txt"]

    def read(self, folder: Path) -> Splits:
        *files, names = self.files
        labels = tuple(map(str.strip, read_lines(folder / names)))
        return {name[:-4]: self._split(folder / name, len(labels)) for name in files}, labels

    def _split(self, path: Path, count: int) -> Split:
        rows = [[*line.split("\t"), ""] for line in read_lines(path)]
        targets, known = np.zeros((len(rows), count), np.int8), {str(n): n for n in range(count)}
        for number, (_, written, *_) in enumerate(rows):
            labels = [known.get(label) for label in written.strip().split(",")]
            if None in labels:
                raise InputError(f"{path}, line {number + 1}: expected a text and labels' numbers.")
            targets[number, np.array(labels)] = 1
        return raw_split([[text for text, *_ in rows]], targets)


@dataclass(frozen=True)
class TextsAndLabels:
    """Two files with a row on each line."""

    texts: str
    labels: str

    @property
    def files(self) -> list[str]:
        return [self.texts, self.labels]

    def read(self, folder: Path) -> Splits:
        texts, labels = parallel_lines([folder / name for name in self.files])
        return labelled_splits({"test": [*zip(texts, map(str.strip, labels), strict=True)]})


@dataclass(frozen=True)
class Translations:
    """Tatoeba: a language's sentences, and line by line their English translations."""

    language: str

    @property
    def files(self) -> list[str]:
        return [f"tatoeba.{self.language}-eng.{side}" for side in (self.language, "eng")]

    def read(self, folder: Path) -> Splits:
        sides = parallel_lines([folder / name for name in self.files])
        return {"test": raw_split(sides, np.zeros(len(sides[0]), int))}, ()


class Candidates:
    """WikiQA: line by line, a question's id, the question, a candidate, and 1 if it answers."""

    @property
    def files(self) -> list[str]:
        return [f"test/{name}" for name in ("id.txt", "a.toks", "b.toks", "sim.txt")]

    def read(self, folder: Path) -> Splits:
        questions, answers, judged = {}, {}, defaultdict[str, dict[str, int]](dict)
        rows = zip(*parallel_lines([folder / name for name in self.files]), strict=True)
        for number, (own_id, question, answer, label) in enumerate(rows, start=1):
            if label.strip() not in ("0", "1"):
                raise InputError(f"{folder / self.files[3]}, line {number}: expected 0 or 1.")
            # The hash comes first, so that a candidate's place cannot decide a tie.
            answer_id = f"{id_of(answer)} {number}"
            questions[own_id], answers[answer_id] = question, answer
            judged[own_id][answer_id] = int(label)
        return searched_splits(str(folder), questions, answers, judged, judged), ()


class Paragraphs(OneFile):
    """A file in SQuAD's format. Each question searches all paragraphs for the one it is about."""

    def read(self, folder: Path) -> Splits:
        path = folder / self.name
        text, paragraphs, questions, judged = read_text(path), {}, {}, {}
        try:
            for article in json.loads(text)["data"]:
                for paragraph in article["paragraphs"]:
                    own_id = id_of(paragraph["context"])  # so that its place cannot decide a tie
                    paragraphs[own_id] = paragraph["context"].strip()
                    for question in paragraph["qas"]:
                        questions[question["id"]] = question["question"].strip()
                        judged[question["id"]] = {own_id: 1}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is not JSON in SQuAD's format.") from None
        return searched_splits(str(path), questions, paragraphs, judged), ()


@dataclass(frozen=True)
class RawPairs:
    """Files in one of SentEval's formats, left untokenised. Together they are the test split."""

    layout: FilePerSplit

    @property
    def files(self) -> list[str]:
        return self.layout.files

    def read(self, folder: Path) -> Splits:
        splits, classes = self.layout.read(folder)
        parts = splits.values()
        sides = [[as_text(one) for part in parts for one in part.columns[side]] for side in (0, 1)]
        return {"test": raw_split(sides, np.concatenate([one.targets for one in parts]))}, classes
