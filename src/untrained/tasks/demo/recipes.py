"""For each demo task: its labels, what builds an example, and how a row is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from untrained.tasks.demo import downstream, probing
from untrained.tasks.demo.grammar import Dice


@dataclass(frozen=True)
class Recipe:
    labels: Sequence[object]
    example: Callable[[Dice, int], object]  # from the place of a label among `labels`
    line: str = "{row}"
    header: str = ""


_film_review = partial(downstream.review, "film")
_SICK = Recipe(
    ("CONTRADICTION", "NEUTRAL", "ENTAILMENT"),
    downstream.inference,
    "{number}\t{row.first}\t{row.second}\t{row.score:.1f}\t{label}",
    "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment",
)

RECIPES = {
    "MR": Recipe(range(2), _film_review),
    "CR": Recipe(range(2), partial(downstream.review, "gadget")),
    "MPQA": Recipe(range(2), downstream.opinion_phrase),
    "SUBJ": Recipe(range(2), downstream.report_or_opinion),
    "SST2": Recipe(range(2), _film_review, "{row}\t{label}"),
    "SST5": Recipe(range(5), partial(downstream.graded_review, "film"), "{label} {row}"),
    "TREC": Recipe(
        ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"), downstream.question, "{label}:other {row}"
    ),
    "SICK-R": _SICK,
    "SICK-E": _SICK,
    "SNLI": Recipe(("contradiction", "neutral", "entailment"), downstream.inference),
    "MRPC": Recipe(
        range(2),
        downstream.paraphrase,
        "{label}\t{number}\t{number}\t{row.first}\t{row.second}",
        "Quality\t#1 ID\t#2 ID\t#1 String\t#2 String",
    ),
    "STSB": Recipe(
        range(6),
        downstream.similar_pair,
        "generated\tdemo\t-\t{number}\t{row.score:.1f}\t{row.first}\t{row.second}",
    ),
    "SentLen": Recipe(range(len(probing.LENGTHS)), probing.of_length),
    "WC": Recipe(probing.TARGET_WORDS, probing.with_word),
    "TreeDepth": Recipe(probing.DEPTHS, probing.of_depth),
    "TopConst": Recipe(probing.TOP_CONSTITUENTS, probing.with_top_constituents),
    "BShift": Recipe(("O", "I"), probing.bigram_shift),
    "Tense": Recipe(("PRES", "PAST"), probing.with_tense),
    "SubjNum": Recipe(("NN", "NNS"), probing.with_subject_number),
    "ObjNum": Recipe(("NN", "NNS"), probing.with_object_number),
    "SOMO": Recipe(("O", "C"), probing.odd_man_out),
    "CoordInv": Recipe(("O", "I"), probing.coordination),
}
