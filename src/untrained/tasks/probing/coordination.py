"""CoordInv: whether two coordinated clauses were swapped."""

from collections.abc import Iterator

from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.sampling import Example, balanced, one_of_each
from untrained.tasks.probing.sentences import Passage, is_punctuation
from untrained.text import Sentence

_COMMAS = (",", "\uff0c", "\u3001", "\u060c")
_INSIDE_A_CLAUSE = (*_COMMAS, "-", "/", "%")  # other marks may end one
_QUESTION_MARKS = {"?", "\uff1f", "\u061f"}


def coordination_inversion(corpus: Corpus) -> list[Example]:
    """Inverted (I) or original (O), each as often with the longer clause first as second.

    Neither starts with a capital, unless its first word always has one. So both versions of a
    sentence have exactly the same tokens. Each class starts as often with such a word.
    """
    return balanced(one_of_each(_inverted(corpus)), "OI")


def _inverted(corpus: Corpus) -> Iterator[tuple[Example, Example]]:
    for passage in corpus.clauses:
        if (parts := _clauses_of(passage)) and (opening := _uncapitalised(passage, corpus)):
            (_, *rest), joint, second, end = parts
            first, part = (opening, *rest), corpus.part[passage]
            longer = (len(first) > len(second)) - (len(first) < len(second))
            if not corpus.has(changed := (*second, *joint, *first, *end)):
                yield (
                    Example(
                        part, "O", (*first, *joint, *second, *end), (longer, opening[0].isupper())
                    ),
                    Example(part, "I", changed, (-longer, second[0][0].isupper())),
                )


def _clauses_of(passage: Passage) -> tuple[Sentence, Sentence, Sentence, Sentence] | None:
    """The first clause, the conjunction with its comma, the second clause, the final mark."""
    tokens, words, root = passage.tokens, passage.words, passage.root
    conjunctions = [number for number, word in enumerate(words) if word.tag == "CCONJ"]
    if len(conjunctions) != 1 or passage.dependents(root, "parataxis", "discourse", "mark"):
        return None
    (conjunction,) = conjunctions
    other = passage.heads[conjunction]
    if passage.dependents(root, "conj") != [other] or not passage.is_token(conjunction):
        return None
    if not all(_is_clause(passage, head) for head in (root, other)):
        return None
    for number, word in enumerate(words):
        is_second = other in passage.ancestors(number)
        if word.relation != "punct" and is_second != (number >= conjunction):
            return None
    at, end = passage.places[conjunction], len(tokens)
    while is_punctuation(tokens[end - 1]):
        end -= 1
    start = at - (tokens[at - 1] in _COMMAS)
    first, second = tokens[:start], tokens[at + 1 : end]
    if not (first and second) or any(map(is_punctuation, (first[0], first[-1], second[0]))):
        return None
    marks = {*filter(is_punctuation, first + second)}.difference(_INSIDE_A_CLAUSE)
    if marks or passage.has_quotation_marks or _QUESTION_MARKS & {*"".join(tokens)}:
        return None
    return first, tokens[start : at + 1], second, tokens[end:]


def _is_clause(passage: Passage, head: int) -> bool:
    """With a subject and a finite verb of its own."""
    verbs = [passage.words[one] for one in [head, *passage.dependents(head, "aux", "cop")]]
    is_finite = any(
        verb.tag in ("VERB", "AUX") and verb.feature("VerbForm") in ("Fin", "") for verb in verbs
    )
    # Not every expletive is a subject: neither `made it likely that`, nor French `se pose`.
    has_dummy = any(
        one < head and passage.words[one].subtype in ("", "subj")
        for one in passage.dependents(head, "expl")
    )
    return is_finite and (has_dummy or bool(passage.dependents(head, "nsubj", "csubj")))


def _uncapitalised(passage: Passage, corpus: Corpus) -> str | None:
    """The first token as it is spelt inside a sentence, if that can be told."""
    token, word = passage.tokens[0], passage.words[0]
    lower = token[0].lower() + token[1:]
    if word.tag == "PROPN" or lower == token:
        return token
    counts = corpus.inner_counts
    if counts[lower] != counts[token]:
        return max(lower, token, key=counts.__getitem__)
    return lower if word.lemma.islower() and token[1:].islower() else None
