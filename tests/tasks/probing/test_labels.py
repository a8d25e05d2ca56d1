"""Labels and changes of sentences that were annotated by hand."""

import pytest

from tests.tasks.probing.treebank import conllu
from untrained.tasks.probing import coordination, inflection, odd_man_out, surface, syntax
from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.treebanks import read_treebank

PAST, PRESENT = "Mood=Ind|Tense=Past|VerbForm=Fin", "Mood=Ind|Tense=Pres|VerbForm=Fin"
KEYS = [
    *("The DET 2 det", "keys NOUN 6 nsubj Number=Plur", "to ADP 5 case", "the DET 5 det"),
    *("shed NOUN 2 nmod Number=Sing", f"opened VERB 0 root {PAST}", "a DET 8 det"),
    *("door NOUN 6 obj Number=Sing", "today NOUN 6 obl:unmarked Number=Sing", ". PUNCT 6 punct"),
]


def corpus_of(*sentences):
    return Corpus([read_treebank("".join(conllu(*one) for one in sentences).split("\n"), "test")])


@pytest.fixture
def unbalanced(monkeypatch):
    """A task's rows before any is dropped for balance, with both versions of each sentence."""
    for module in (coordination, inflection, odd_man_out, surface, syntax):
        monkeypatch.setattr(module, "balanced", lambda rows, labels: list(rows))
    for module in (coordination, odd_man_out, surface):
        monkeypatch.setattr(module, "one_of_each", lambda pairs: (r for p in pairs for r in p))
    return lambda task, *sentences: [
        (row.label, row.target, " ".join(row.tokens)) for row in task(corpus_of(*sentences))
    ]


@pytest.mark.parametrize(
    ("task", "label", "target"),
    [
        (inflection.tense, "PAST", "opened"),
        (inflection.subject_number, "NNS", "keys"),
        (inflection.object_number, "NN", "door"),
        (syntax.tree_depth, "4", ""),
        (surface.sentence_length, "1", ""),
    ],
)
def test_a_sentence_gets_the_label_that_a_grammar_gives(unbalanced, task, label, target):
    assert unbalanced(task, KEYS) == [(label, target, "The keys to the shed opened a door today .")]


def test_the_top_constituents_are_the_parts_of_the_main_clause():
    assert syntax._sequence(corpus_of(KEYS).passages[0]) == "nsubj_ROOT_obj_obl"


def test_a_compound_tense_is_not_called_by_its_auxiliary_or_participle(unbalanced):
    perfect = [
        *("Elle PRON 3 nsubj", f"a AUX 3 aux:tense {PRESENT}"),
        *("ouvert VERB 0 root Tense=Past|VerbForm=Part", "la DET 5 det", "porte NOUN 3 obj"),
    ]
    assert [target for _, target, _ in unbalanced(inflection.tense, KEYS, perfect)] == ["opened"]


def test_a_form_that_has_both_tenses_is_no_target(unbalanced):
    def put(subject, tense):
        rest = ("it PRON 2 obj", "down ADV 2 advmod", ". PUNCT 2 punct")
        return [f"{subject} PRON 2 nsubj", f"put VERB 0 root {tense}", *rest]

    assert len(unbalanced(inflection.tense, KEYS, put("We", PAST))) == 2
    assert len(unbalanced(inflection.tense, KEYS, put("We", PAST), put("I", PRESENT))) == 1


def test_coordinated_nouns_have_no_number(unbalanced):
    both = [
        *("Tea NOUN 4 nsubj Number=Sing", "and CCONJ 3 cc", "cake NOUN 1 conj Number=Sing"),
        *(f"arrived VERB 0 root {PAST}", ". PUNCT 4 punct"),
    ]
    assert len(unbalanced(inflection.subject_number, KEYS, both)) == 1


def test_neither_the_first_word_nor_an_adverb_nor_a_mark_is_shifted(unbalanced):
    words = [
        *("They PRON 3 nsubj", "often ADV 3 advmod", f"sang VERB 0 root {PAST}"),
        *("songs NOUN 3 obj", ". PUNCT 3 punct"),
    ]
    assert unbalanced(surface.bigram_shift, words)[1][::2] == ("I", "They often songs sang .")
    assert not unbalanced(surface.bigram_shift, [*words, "” PUNCT 3 punct"])


def coordinated(subject, second="she PRON 6 nsubj", end="."):
    return [
        *(f"{subject} 2 nsubj", f"rang VERB 0 root {PAST}", ", PUNCT 6 punct", "but CCONJ 6 cc"),
        *(second, f"slept VERB 2 conj {PAST}", "on ADV 6 advmod", f"{end} PUNCT 2 punct"),
    ]


@pytest.mark.parametrize(("subject", "shown"), [("Bells NOUN", "bells"), ("Ann PROPN", "Ann")])
def test_clauses_change_places_and_keep_their_tokens(unbalanced, subject, shown):
    assert unbalanced(coordination.coordination_inversion, coordinated(subject)) == [
        ("O", "", f"{shown} rang , but she slept on ."),
        ("I", "", f"she slept on , but {shown} rang ."),
    ]


@pytest.mark.parametrize(
    "change", [{"second": "then ADV 6 advmod"}, {"second": "se PRON 6 expl:pv"}, {"end": "?"}]
)
def test_only_statements_with_two_subjects_are_inverted(unbalanced, change):
    assert not unbalanced(coordination.coordination_inversion, coordinated("Ann PROPN", **change))


def test_a_replacement_has_the_words_features_and_follows_the_same_token(unbalanced, monkeypatch):
    def saw(who, article, noun, number="Sing"):
        return [
            *(f"{who} PROPN 2 nsubj", f"saw VERB 0 root {PAST}", f"{article} DET 4 det"),
            *(f"{noun} NOUN 2 obj Number={number}", ". PUNCT 2 punct"),
        ]

    monkeypatch.setattr(odd_man_out, "_WORD_PARTS", ["tr"])
    things = [("an", "owl"), ("an", "egg"), ("a", "cat"), ("an", "oaks", "Plur")]
    rows = unbalanced(odd_man_out.odd_man_out, *(saw(*w) for w in _each_with_own_names(things)))
    swaps = {(old[1], new[1]) for old, new in zip(rows[::2], rows[1::2], strict=True)}
    assert swaps == {("owl", "egg"), ("egg", "owl")}


def _each_with_own_names(things):
    return [(f"{name}{thing[1]}", *thing) for thing in things for name in ("Al", "Bo", "Cy")]
