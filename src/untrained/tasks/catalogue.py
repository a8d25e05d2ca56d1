"""SentEval's tasks: their names, their files and how those are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from untrained.errors import InputError, unknown
from untrained.tasks.senteval.readers import (
    FilePerClass,
    FilePerSplit,
    ParallelFiles,
    ProbingFile,
    ScoredSubsets,
    Splits,
    label_then_sentence,
    tab_fields,
)
from untrained.tasks.task import Kind, Rules, Task


class Layout(Protocol):
    @property
    def files(self) -> list[str]: ...

    def read(self, folder: Path) -> Splits: ...


@dataclass(frozen=True)
class Entry:
    name: str  # the paper's
    folder: str  # under SentEval's data folder
    layout: Layout
    kind: Kind = "classes"
    alias: str | None = None  # SentEval's name, where it differs
    rules: Rules = Rules()

    @property
    def senteval_name(self) -> str:
        return self.alias or self.name

    def read(self, root: Path, prefix: str = "") -> Task:
        if not root.is_dir():
            raise InputError(f"The data folder {root} does not exist.")
        splits, classes = self.layout.read(root / self.folder)
        return Task(prefix + self.name, self.kind, splits, classes, self.rules)


def _splits(pattern: str, **parts: str) -> dict[str, str]:
    return {split: pattern.format(part) for split, part in parts.items()}


def _sts(year: int, subsets: str) -> Entry:
    layout = ScoredSubsets(tuple(subsets.split()))
    return Entry(
        f"STS{year}",
        f"downstream/STS/STS{year}-en-test",
        layout,
        "similarity",
        rules=Rules(alternates=True),
    )


def _probing(name: str, alias: str, file: str, linear_only: bool = False) -> Entry:
    rules = Rules(linear_only=linear_only)
    return Entry(name, "probing", ProbingFile(f"{file}.txt"), alias=alias, rules=rules)


_SST = _splits("sentiment-{}", train="train", dev="dev", test="test")
_SICK = _splits("SICK_{}.txt", train="train", dev="trial", test="test_annotated")

_DOWNSTREAM = [
    Entry("MR", "downstream/MR", FilePerClass("rt-polarity.pos", "rt-polarity.neg")),
    Entry("CR", "downstream/CR", FilePerClass("custrev.pos", "custrev.neg")),
    Entry("MPQA", "downstream/MPQA", FilePerClass("mpqa.pos", "mpqa.neg")),
    Entry("SUBJ", "downstream/SUBJ", FilePerClass("subj.objective", "subj.subjective")),
    Entry("SST2", "downstream/SST/binary", FilePerSplit(_SST, tab_fields([0], 1), ("0", "1"))),
    Entry(
        "TREC",
        "downstream/TREC",
        FilePerSplit(
            {"train": "train_5500.label", "test": "TREC_10.label"},
            label_then_sentence,
            ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"),
            encoding="latin-1",
        ),
    ),
    Entry(
        "SICK-R",
        "downstream/SICK",
        FilePerSplit(_SICK, tab_fields([1, 2], 3), header=True),
        kind="scores",
        alias="SICKRelatedness",
    ),
    Entry(
        "SICK-E",
        "downstream/SICK",
        FilePerSplit(
            _SICK, tab_fields([1, 2], 4), ("CONTRADICTION", "NEUTRAL", "ENTAILMENT"), header=True
        ),
        alias="SICKEntailment",
    ),
    Entry(
        "MRPC",
        "downstream/MRPC",
        FilePerSplit(
            _splits("msr_paraphrase_{}.txt", train="train", test="test"),
            tab_fields([3, 4], 0),
            ("0", "1"),
            header=True,
        ),
        rules=Rules(reports_f1=True),
    ),
    Entry(
        "STSB",
        "downstream/STS/STSBenchmark",
        FilePerSplit(
            _splits("sts-{}.csv", train="train", dev="dev", test="test"), tab_fields([5, 6], 4)
        ),
        kind="scores",
        alias="STSBenchmark",
    ),
]

_PROBING = [
    _probing("SentLen", "Length", "sentence_length"),
    _probing("WC", "WordContent", "word_content", linear_only=True),
    _probing("TreeDepth", "Depth", "tree_depth"),
    _probing("TopConst", "TopConstituents", "top_constituents"),
    _probing("BShift", "BigramShift", "bigram_shift"),
    _probing("Tense", "Tense", "past_present"),
    _probing("SubjNum", "SubjNumber", "subj_number"),
    _probing("ObjNum", "ObjNumber", "obj_number"),
    _probing("SOMO", "OddManOut", "odd_man_out"),
    _probing("CoordInv", "CoordinationInversion", "coordination_inversion"),
]

_STS = [
    _sts(12, "MSRpar MSRvid SMTeuroparl surprise.OnWN surprise.SMTnews"),
    _sts(13, "FNWN headlines OnWN"),
    _sts(14, "deft-forum deft-news headlines images OnWN tweet-news"),
    _sts(15, "answers-forums answers-students belief headlines images"),
    _sts(16, "answer-answer headlines plagiarism postediting question-question"),
]

_OTHERS = [
    Entry("SST5", "downstream/SST/fine", FilePerSplit(_SST, label_then_sentence, tuple("01234"))),
    Entry("SNLI", "downstream/SNLI", ParallelFiles(), rules=Rules(inference=True, alternates=True)),
]

ENTRIES = {entry.name: entry for entry in [*_DOWNSTREAM, *_OTHERS, *_STS, *_PROBING]}
SUITES = {
    suite: [entry.name for entry in entries]
    for suite, entries in {"downstream": _DOWNSTREAM, "probing": _PROBING, "sts": _STS}.items()
}
SUITES |= {
    suite: [entry.name for entry in _DOWNSTREAM if entry.kind == kind]
    for suite, kind in {"classification": "classes", "correlation": "scores"}.items()
}
_BY_ANY_NAME = {
    name.lower(): entry for entry in ENTRIES.values() for name in (entry.name, entry.senteval_name)
}


def find_entry(name: str) -> Entry:
    """The task with this name, the paper's or SentEval's, in any letter case."""
    if name.lower() not in _BY_ANY_NAME:
        raise unknown("task", name, [*ENTRIES, *SUITES])
    return _BY_ANY_NAME[name.lower()]
