"""SentLen, WC and BShift, for which plain text is enough."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from untrained.tasks.probing.corpus import SHARES, Corpus
from untrained.tasks.probing.sampling import Example, Unsupported, balanced, length_bin, one_of_each
from untrained.tasks.probing.sentences import Passage, is_word, lot

_MOST_WORDS, _FEWEST_WORDS = 1000, 10
_COMMONEST = 150  # so many words are mostly function words, and no targets
# A word's rows in a corpus of up to so many sentences. They grow with the root of its size, as the
# number of words does, until there are SentEval's 100 to train on.
_ROWS_OF_A_WORD, _SMALL_CORPUS, _MOST_TIMES = {"tr": 5, "va": 1, "te": 2}, 2000, 20


def sentence_length(corpus: Corpus) -> list[Example]:
    examples = (
        Example(part, str(length_bin(one.tokens)), one.tokens) for one, part in corpus.part.items()
    )
    return balanced(examples, "012345")


def word_content(corpus: Corpus) -> list[Example]:
    """Which of the target words the sentence has. It has one of them, once."""
    times = min(max(1, math.isqrt(len(corpus.passages) // _SMALL_CORPUS)), _MOST_TIMES)
    needed = {part: times * rows for part, rows in _ROWS_OF_A_WORD.items()}
    targets, examples = _middling_words(corpus, needed), []
    for passage, part in corpus.part.items():
        found = [token for token in passage.tokens if token.lower() in targets]
        if len(found) == 1 and found[0] in targets:
            examples.append(Example(part, found[0], passage.tokens, target=found[0]))
    counts = Counter((row.label, row.part) for row in examples)
    words = [w for w in sorted(targets) if all(counts[w, part] >= needed[part] for part in SHARES)]
    if len(words) < _FEWEST_WORDS:
        raise Unsupported(
            f"fewer than {_FEWEST_WORDS} words of middling frequency have enough rows"
        )
    return balanced(examples, dict.fromkeys(words))


def _middling_words(corpus: Corpus, needed: dict[str, int]) -> set[str]:
    """The rarest words that have rows to spare, while most sentences still have at most one."""
    counts = Counter((token, part) for one, part in corpus.part.items() for token in {*one.tokens})
    ranked = sorted(corpus.counts, key=lambda word: (-corpus.counts[word], lot(word)))
    contractions = {
        one.tokens[place]
        for one in corpus.passages
        for place, following in pairwise(one.places)
        if place == following
    }
    contractions |= {word for word in ranked if "'" in word or "\u2019" in word}
    words, room = set[str](), len(corpus.passages) / 2
    for word in reversed(ranked[_COMMONEST:]):
        if room <= 0 or len(words) == _MOST_WORDS:
            break
        has_rows = all(counts[word, part] >= 1.5 * rows for part, rows in needed.items())
        if has_rows and is_word(word) and _letters(word) >= 4 and word not in contractions:
            words.add(word)
            room -= corpus.counts[word]
    return words


def _letters(word: str) -> int:
    """A character of Chinese, Japanese or Korean counts as two."""
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in word)


def bigram_shift(corpus: Corpus) -> list[Example]:
    """Whether two neighbouring words were inverted (I), or the sentence is the original (O)."""
    return balanced(one_of_each(_shifted(corpus)), "OI")


def _shifted(corpus: Corpus) -> Iterator[tuple[Example, Example]]:
    for passage, part in corpus.part.items():
        if passage.is_well_formed and not passage.has_quotation_marks:
            tokens = passage.tokens
            if places := list(_swappable(passage)):
                at = places[lot("BShift", *tokens) % len(places)]
                pair = tokens[at + 1], tokens[at]
                if not corpus.has(changed := (*tokens[:at], *pair, *tokens[at + 2 :])):
                    yield (
                        Example(part, "O", tokens, len(tokens)),
                        Example(part, "I", changed, len(tokens), " ".join(pair)),
                    )


def _swappable(passage: Passage) -> Iterator[int]:
    """The place of the first of each two words whose order may be inverted."""
    tokens = passage.tokens
    tags = {place: word.tag for place, word in zip(passage.places, passage.words, strict=True)}
    for at in range(1, len(tokens) - 1):
        before, first, second = tokens[at - 1 : at + 2]
        if not (is_word(first) and is_word(second)) or first.lower() == second.lower():
            continue
        if not is_word(before) and (at == 1 or first[0].isupper()):
            continue  # it may open a sentence, and its capital would then give it away
        # Adverbs move freely, and so do two adjectives or names: the sentence would still be good.
        kinds = {tags.get(at), tags.get(at + 1)}
        if not (kinds & {"ADV", "INTJ", "X"} or kinds in ({"ADJ"}, {"PROPN"})):
            yield at
