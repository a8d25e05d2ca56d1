"""What makes each task a probe, on a generated treebank and on the real English one."""

from collections import Counter, defaultdict
from itertools import combinations

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from untrained.tasks.probing.building import RECIPES, rows_of
from untrained.tasks.probing.corpus import Corpus, letters_of
from untrained.tasks.probing.files import corpus_files, read_file

INFLECTED = ["Tense", "SubjNum", "ObjNum"]
CHANGED = ["BShift", "SOMO", "CoordInv"]


@pytest.fixture(scope="module")
def corpora():
    return {}


@pytest.fixture(params=["generated", pytest.param("English", marks=pytest.mark.slow)])
def built(request, corpora, treebank):
    if request.param not in corpora:
        is_real = request.param == "English"
        path = request.getfixturevalue("real_data") / "treebanks/en_*" if is_real else treebank
        corpus = Corpus(map(read_file, corpus_files(path)))
        corpora[request.param] = corpus, {task: rows_of(task, corpus) for task in RECIPES}
    return corpora[request.param]


def accuracy(rows, features):
    """Of a linear classifier on the counts of `features(row)`."""
    train, test = ([row for row in rows if row.part == part] for part in ("tr", "te"))
    counts = CountVectorizer(analyzer=features)
    model = LogisticRegression(C=10, solver="newton-cg")
    model.fit(counts.fit_transform(train), [row.label for row in train])
    return model.score(counts.transform(test), [row.label for row in test])


def assert_at_chance(rows, features):
    """Within three standard errors."""
    chance, tested = 1 / len({row.label for row in rows}), sum(row.part == "te" for row in rows)
    error = (chance * (1 - chance) / tested) ** 0.5
    assert accuracy(rows, features) == pytest.approx(chance, abs=3 * error)


def length(row):
    return [str(len(row.tokens))]


def test_length_alone_solves_sentlen(built):
    assert accuracy(built[1]["SentLen"], length) == 1


@pytest.mark.parametrize("task", [task for task in RECIPES if task not in ("SentLen", "TopConst")])
def test_length_alone_says_nothing_of_the_others(built, task):
    assert_at_chance(built[1][task], length)


def test_length_alone_is_far_from_solving_topconst(built):
    """A clause with more parts is longer, and 20 classes are too many to match by length."""
    rows = built[1]["TopConst"]
    assert accuracy(rows, length) < 3 / len({row.label for row in rows})


@pytest.mark.parametrize("task", CHANGED)
def test_neither_word_counts_nor_capitals_nor_final_marks_give_a_change_away(built, task):
    def looks(row):
        capitals = [place for place, token in enumerate(row.tokens) if token[0].isupper()]
        return [f"ends {row.tokens[-1]}", f"opens {0 in capitals}", f"capitals {len(capitals)}"]

    assert_at_chance(built[1][task], lambda row: row.tokens)
    assert_at_chance(built[1][task], looks)


@pytest.mark.parametrize("task", INFLECTED)
def test_the_target_word_cannot_be_memorised_though_its_ending_tells(built, task):
    rows = built[1][task]
    assert all(row.target in row.tokens for row in rows)
    assert accuracy(rows, lambda row: [row.target.lower()]) == 0.5
    assert accuracy(rows, lambda row: [row.target[-1], row.target[-2:]]) > 0.8


@pytest.mark.parametrize("task", [*INFLECTED, "SOMO"])
def test_a_target_word_is_in_one_partition(built, task):
    words = defaultdict(set)
    for row in built[1][task]:
        words[row.part].add(row.target.lower())
    assert len(words) == 3
    assert not any(first & second for first, second in combinations(words.values(), 2))


def test_a_sentence_of_wc_has_one_target_word_once(built):
    words = {row.label for row in built[1]["WC"]}
    for row in built[1]["WC"]:
        assert [token for token in row.tokens if token.lower() in words] == [row.label]


@pytest.mark.parametrize("task", RECIPES)
def test_each_partition_is_balanced_and_no_sentence_comes_twice(built, task):
    rows = built[1][task]
    labels, counts = {row.label for row in rows}, Counter((row.part, row.label) for row in rows)
    for part in ("tr", "va", "te"):
        assert len({counts[part, label] for label in labels}) == 1
    assert len({letters_of(row.tokens) for row in rows}) == len(rows)
    assert all(5 <= len(row.tokens) <= 28 for row in rows)


@pytest.mark.parametrize("task", [task for task in RECIPES if task not in CHANGED])
def test_a_document_is_in_one_partition(built, task):
    corpus, tasks = built
    documents, parts = {one.tokens: one.document for one in corpus.passages}, defaultdict(set)
    for row in tasks[task]:
        if documents[row.tokens]:
            parts[documents[row.tokens]].add(row.part)
    assert len(parts) > 100
    assert {len(own) for own in parts.values()} == {1}


def test_a_shifted_sentence_is_one_swap_from_a_sentence_of_its_partition_that_is_not_shown(built):
    corpus, tasks = built
    parts = {one.tokens: part for one, part in corpus.part.items()}
    shown = {row.tokens for row in tasks["BShift"]}
    for part, label, tokens, *_ in tasks["BShift"]:
        swaps = [
            (*tokens[:at], tokens[at + 1], tokens[at], *tokens[at + 2 :])
            for at in range(1, len(tokens) - 1)
        ]
        sources = [tokens] if label == "O" else [one for one in swaps if one not in shown]
        assert part in map(parts.get, sources)
        assert (tokens in parts) == (label == "O")


def test_each_class_of_coordinv_has_the_longer_clause_first_as_often(built):
    counts = Counter()
    for _, label, tokens, *_ in built[1]["CoordInv"]:
        if tokens.count("and") == 1 and tokens[-1] == "." and "," not in tokens:
            first, second = tokens.index("and"), len(tokens) - tokens.index("and") - 2
            counts[label, first > second] += 1
    shares = [counts[label, True] / (counts[label, True] + counts[label, False]) for label in "OI"]
    assert shares[0] == pytest.approx(shares[1], abs=0.1)
