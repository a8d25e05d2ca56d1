"""The named tasks: their names, their files and how those are read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from untrained.errors import InputError, unknown
from untrained.tasks.beir import Beir
from untrained.tasks.embedding.readers import (
    Candidates,
    CsvPerSplit,
    ListPerSplit,
    NumberedLabels,
    Paragraphs,
    RawPairs,
    TextsAndLabels,
    Translations,
)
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
from untrained.tasks.task import Rules, Task


class Layout(Protocol):
    @property
    def files(self) -> list[str]: ...

    def read(self, folder: Path) -> Splits: ...


@dataclass(frozen=True)
class CatalogueEntry:
    name: str  # the paper's
    folder: str  # under the data folder
    layout: Layout
    kind: str = "classes"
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


def _sts(year: int, subsets: str) -> CatalogueEntry:
    layout = ScoredSubsets(tuple(subsets.split()))
    return CatalogueEntry(
        f"STS{year}",
        f"downstream/STS/STS{year}-en-test",
        layout,
        "similarity",
        rules=Rules(alternates=True),
    )


def _probing(name: str, alias: str, file: str, linear_only: bool = False) -> CatalogueEntry:
    rules = Rules(linear_only=linear_only)
    return CatalogueEntry(name, "probing", ProbingFile(f"{file}.txt"), alias=alias, rules=rules)


_SST = _splits("sentiment-{}", train="train", dev="dev", test="test")
_SICK = _splits("SICK_{}.txt", train="train", dev="trial", test="test_annotated")

_DOWNSTREAM = [
    CatalogueEntry("MR", "downstream/MR", FilePerClass("rt-polarity.pos", "rt-polarity.neg")),
    CatalogueEntry("CR", "downstream/CR", FilePerClass("custrev.pos", "custrev.neg")),
    CatalogueEntry("MPQA", "downstream/MPQA", FilePerClass("mpqa.pos", "mpqa.neg")),
    CatalogueEntry("SUBJ", "downstream/SUBJ", FilePerClass("subj.objective", "subj.subjective")),
    CatalogueEntry(
        "SST2", "downstream/SST/binary", FilePerSplit(_SST, tab_fields([0], 1), ("0", "1"))
    ),
    CatalogueEntry(
        "TREC",
        "downstream/TREC",
        FilePerSplit(
            {"train": "train_5500.label", "test": "TREC_10.label"},
            label_then_sentence,
            ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"),
            encoding="latin-1",
        ),
    ),
    CatalogueEntry(
        "SICK-R",
        "downstream/SICK",
        FilePerSplit(_SICK, tab_fields([1, 2], 3), header=True),
        kind="scores",
        alias="SICKRelatedness",
    ),
    CatalogueEntry(
        "SICK-E",
        "downstream/SICK",
        FilePerSplit(
            _SICK, tab_fields([1, 2], 4), ("CONTRADICTION", "NEUTRAL", "ENTAILMENT"), header=True
        ),
        alias="SICKEntailment",
    ),
    CatalogueEntry(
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
    CatalogueEntry(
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
    CatalogueEntry(
        "SST5", "downstream/SST/fine", FilePerSplit(_SST, label_then_sentence, tuple("01234"))
    ),
    CatalogueEntry(
        "SNLI", "downstream/SNLI", ParallelFiles(), rules=Rules(inference=True, alternates=True)
    ),
]

ENTRIES = {entry.name: entry for entry in [*_DOWNSTREAM, *_OTHERS, *_STS, *_PROBING]}  # SentEval's


def _beir(name: str, ignore_identical_ids: bool = False) -> CatalogueEntry:
    layout = Beir(ignore_identical_ids=ignore_identical_ids, other_splits_absent=True)
    return CatalogueEntry(name, name.lower(), layout, "retrieval")


def _by_cosine(name: str, folder: str, kind: str, *splits: str) -> CatalogueEntry:
    """Some splits of one of SentEval's pair tasks, as they were before it tokenised them."""
    trained = ENTRIES[name].layout
    assert isinstance(trained, FilePerSplit)
    layout = RawPairs(replace(trained, names={split: trained.names[split] for split in splits}))
    rules = Rules(metric=None if trained.classes else "spearman")
    return CatalogueEntry(f"{name.removesuffix('-R')}-cosine", folder, layout, kind, rules=rules)


_EMBEDDING = [
    _beir("SciFact"),
    _beir("NFCorpus"),
    _beir("ArguAna", ignore_identical_ids=True),
    CatalogueEntry("WikiQA", "wikiqa", Candidates(), "reranking"),
    CatalogueEntry("Banking77", "banking77", CsvPerSplit()),
    CatalogueEntry("CLINC150", "clinc150", ListPerSplit("data_full.json")),
    CatalogueEntry("GoEmotions", "goemotions", NumberedLabels(), "multilabel"),
    CatalogueEntry(
        "StackOverflow",
        "stackoverflow",
        TextsAndLabels("StackOverflow.txt", "StackOverflow_gnd.txt"),
        "clustering",
    ),
    _by_cosine("STSB", "raw/stsbenchmark", "similarity", "test"),
    _by_cosine("SICK-R", "raw/SICK", "similarity", "train", "dev", "test"),
    _by_cosine("MRPC", "downstream/MRPC", "duplicates", "test"),
]
_LANGUAGES = """
    afr amh ang ara arq arz ast awa aze bel ben ber bos bre bul cat cbk ceb ces cha cmn cor csb
    cym dan deu dsb dtp ell epo est eus fao fin fra fry gla gle glg gsw heb hin hrv hsb hun hye
    ido ile ina ind isl ita jav jpn kab kat kaz khm kor kur kzj lat lfn lit lvs mal mar max mhr
    mkd mon nds nld nno nob nov oci orv pam pes pms pol por ron rus slk slv spa sqi srp swe swg
    swh tam tat tel tgl tha tuk tur tzl uig ukr urd uzb vie war wuu xho yid yue zsm
"""
_TATOEBA = [
    CatalogueEntry(f"Tatoeba-{code}", "tatoeba", Translations(code), "bitext")
    for code in _LANGUAGES.split()
]
_XQUAD = [
    CatalogueEntry(f"XQuAD-{code}", "xquad", Paragraphs(f"xquad.{code}.json"), "retrieval")
    for code in ("ar", "de", "el", "en", "es", "hi", "ro", "ru", "th", "tr", "vi", "zh")
]

ALL_ENTRIES = ENTRIES | {entry.name: entry for entry in [*_EMBEDDING, *_TATOEBA, *_XQUAD]}
SUITES = {
    suite: [entry.name for entry in entries]
    for suite, entries in {"downstream": _DOWNSTREAM, "probing": _PROBING, "sts": _STS}.items()
}
SUITES |= {
    suite: [entry.name for entry in _DOWNSTREAM if entry.kind == kind]
    for suite, kind in {"classification": "classes", "correlation": "scores"}.items()
}
ENGLISH_PROBING = "probing-ud"  # built from treebanks, so its tasks have no entries
SUITES[ENGLISH_PROBING] = [f"{ENGLISH_PROBING}/{entry.name}" for entry in _PROBING]
SUITES["tatoeba"] = [entry.name for entry in _TATOEBA]
SUITES["xquad"] = [entry.name for entry in _XQUAD]
SUITES["embedding"] = [  # one of each of MTEB's usual kinds, small enough for a laptop
    *("SciFact", "WikiQA", "Banking77", "StackOverflow"),
    *("STSB-cosine", "MRPC-cosine", "Tatoeba-deu"),
]
SUITES["study"] = [  # those of the committed audit
    *SUITES["downstream"],
    *SUITES["embedding"],
    *(f"XQuAD-{code}" for code in ("en", "de", "ru", "hi", "zh")),
]
_BY_ANY_NAME = {
    name.lower(): entry
    for entry in ALL_ENTRIES.values()
    for name in (entry.name, entry.senteval_name)
}
# For messages, which need not list every language.
SHOWN_NAMES = [*ENTRIES, *(entry.name for entry in _EMBEDDING), "Tatoeba-deu", "XQuAD-zh", *SUITES]


def is_named(name: str) -> bool:
    return name.lower() in _BY_ANY_NAME or name in SUITES


def find_entry(name: str) -> CatalogueEntry:
    """The task with this name, the paper's or SentEval's, in any letter case."""
    if name.lower() not in _BY_ANY_NAME:
        raise unknown("task", name, SHOWN_NAMES)
    return _BY_ANY_NAME[name.lower()]
