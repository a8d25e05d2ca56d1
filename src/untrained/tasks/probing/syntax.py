"""TreeDepth and TopConst, from the dependency tree."""

from collections import Counter
from itertools import combinations, groupby

from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.sampling import Example, Unsupported, balanced
from untrained.tasks.probing.sentences import Passage, is_punctuation

_DEPTHS, _DEEPEST = range(3, 9), 12  # how many classes there may be, and the last
_ROWS_OF_A_DEPTH = 500
_MOST_SEQUENCES, _FEWEST_SEQUENCES = 19, 3
_FEWEST_OF_A_SEQUENCE = {"tr": 20, "va": 3, "te": 6}
# Parts of the clause. The root's other dependents, such as articles, belong to its own phrase.
_CLAUSAL = """
    nsubj csubj expl obj iobj obl advmod advcl ccomp xcomp cop conj cc mark parataxis discourse
    vocative dislocated
""".split()  # noqa: SIM905


def tree_depth(corpus: Corpus) -> list[Example]:
    """The number of words on the longest path from the root. Each length has each depth as often.

    More depths leave fewer lengths at which they all occur, so the classes are the widest range
    with enough rows, or in a small corpus the range with most.
    """
    examples = [
        Example(corpus.part[one], str(_depth(one)), one.tokens, len(one.tokens))
        for one in corpus.clauses
    ]
    counts = Counter((row.part, row.stratum, int(row.label)) for row in examples)
    strata = {key[:2] for key in counts}

    def worth(depths: range) -> tuple[int, int]:
        each = sum(min(counts[(*stratum, depth)] for depth in depths) for stratum in strata)
        return len(depths) if each >= _ROWS_OF_A_DEPTH else 0, each

    ranges = (range(*ends) for ends in combinations(range(2, _DEEPEST + 2), 2))
    best = max((depths for depths in ranges if len(depths) in _DEPTHS), key=worth)
    return balanced(examples, [*map(str, best)])


def _depth(passage: Passage) -> int:
    words = (number for number, word in enumerate(passage.words) if word.relation != "punct")
    return max((len(passage.ancestors(number)) for number in words), default=0)


def top_constituents(corpus: Corpus) -> list[Example]:
    """The parts of the main clause in order, as in `nsubj_ROOT_obj`: the commonest, and OTHER."""
    examples = [
        Example(corpus.part[one], _sequence(one), one.tokens)
        for one in corpus.clauses
        if is_punctuation(one.tokens[-1]) and not one.has_quotation_marks
    ]
    commonest = _with_enough_rows(examples)[:_MOST_SEQUENCES]
    if len(commonest) < _FEWEST_SEQUENCES:
        raise Unsupported(f"fewer than {_FEWEST_SEQUENCES} kinds of main clause have enough rows")
    rows = [row if row.label in commonest else row._replace(label="OTHER") for row in examples]
    return balanced(rows, _with_enough_rows(rows))


def _with_enough_rows(examples: list[Example]) -> list[str]:
    """Labels, the commonest first."""
    counts = Counter((row.label, row.part) for row in examples)
    return [
        label
        for label, _ in Counter(row.label for row in examples).most_common()
        if all(counts[label, part] >= rows for part, rows in _FEWEST_OF_A_SEQUENCE.items())
    ]


def _sequence(passage: Passage) -> str:
    """Several neighbours in one relation count as one."""
    root = passage.root
    parts = sorted([root, *passage.dependents(root, *_CLAUSAL)])
    names = ("ROOT" if part == root else passage.words[part].relation for part in parts)
    return "_".join(name for name, _ in groupby(names))
