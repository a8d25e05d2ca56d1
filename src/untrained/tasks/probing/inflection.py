"""Tense, SubjNum and ObjNum: a feature of one word, which the test rows show in new words."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.sampling import (
    Example,
    Unsupported,
    Use,
    balanced,
    length_bin,
    words_apart,
)
from untrained.tasks.probing.sentences import Passage, Word

_TENSES = {"Pres": "PRES", "Past": "PAST", "Imp": "PAST"}  # the imperfect is a past tense
_NUMBERS = {"Sing": "NN", "Plur": "NNS"}
_FREQUENT = 1000  # a word that is more than one token in so many is no target


def tense(corpus: Corpus) -> list[Example]:
    """Of a main verb that shows its tense itself. A few auxiliaries would simply be memorised."""
    return _by_feature(corpus, _main_verb, "Tense", _TENSES)


def subject_number(corpus: Corpus) -> list[Example]:
    return _by_feature(corpus, _subject, "Number", _NUMBERS)


def object_number(corpus: Corpus) -> list[Example]:
    return _by_feature(corpus, _object, "Number", _NUMBERS)


def _main_verb(passage: Passage) -> int | None:
    verb = passage.words[passage.root]
    is_simple = verb.feature("VerbForm") in ("Fin", "") and verb.feature("Mood") in ("Ind", "")
    has_helper = passage.dependents(passage.root, "aux", "cop")
    return passage.root if verb.tag == "VERB" and is_simple and not has_helper else None


def _noun(passage: Passage, relation: str) -> int | None:
    """The root's one common noun in that relation. Not `cats and a dog`, nor `Dr` with a name."""
    found = passage.dependents(passage.root, relation)
    if len(found) != 1 or passage.dependents(found[0], "conj", "flat"):
        return None
    return found[0] if passage.words[found[0]].tag == "NOUN" else None


def _subject(passage: Passage) -> int | None:
    """Not one that its verb disagrees with, as in `a lot of them are`."""
    if (noun := _noun(passage, "nsubj")) is None:
        return None
    verbs = (
        passage.words[n] for n in [passage.root, *passage.dependents(passage.root, "aux", "cop")]
    )
    numbers = {verb.feature("Number") for verb in verbs if verb.feature("VerbForm") == "Fin"}
    return noun if numbers <= {"", passage.words[noun].feature("Number")} else None


def _object(passage: Passage) -> int | None:
    return _noun(passage, "obj")


def _by_feature(
    corpus: Corpus, find: Callable[[Passage], int | None], feature: str, labels: Mapping[str, str]
) -> list[Example]:
    uses, unmarked = [], _unmarked_forms(corpus, feature, labels)
    for passage in corpus.clauses:
        if (number := find(passage)) is None:
            continue
        word, tokens = passage.words[number], passage.tokens
        label = labels.get(word.feature(feature))
        is_fit = _form(word) not in unmarked and not corpus.is_frequent(word.form, _FREQUENT)
        if label and is_fit and passage.is_token(number):
            row = Example(corpus.part[passage], label, tokens, length_bin(tokens), word.form)
            uses.append(Use(word.lemma.lower(), row, corpus.is_bound(passage)))
    if not uses:
        raise Unsupported(f"no word that it could ask about has the feature {feature}")
    return balanced(words_apart(uses), dict.fromkeys(labels.values()))


def _unmarked_forms(corpus: Corpus, feature: str, labels: Mapping[str, str]) -> set[Hashable]:
    """Those that occur in both classes, such as `put` and `sheep`."""
    found = defaultdict(set)
    for word in {word for passage in corpus.clauses for word in passage.words}:
        if (label := labels.get(word.feature(feature))) and word.feature("Mood") in ("Ind", ""):
            found[_form(word)].add(label)
    return {form for form, own in found.items() if len(own) > 1}


def _form(word: Word) -> Hashable:
    return word.form.lower(), word.tag, word.feature("VerbForm")
