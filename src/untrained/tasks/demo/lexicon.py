"""The demo's words, their inflections and their vectors."""

from collections.abc import Iterator

import numpy as np

WIDTH = 32
DEVIATION = 0.4  # of a vector's entries, as in GloVe


def _groups(**groups: str) -> dict[str, list[str]]:
    return {name: words.split() for name, words in groups.items()}


NOUNS = _groups(
    person="baker sailor doctor farmer pilot student painter nurse singer tailor judge dancer",
    animal="dog cat horse rabbit goat parrot donkey turtle camel otter",
    film="film plot scene script sequel trailer drama ending soundtrack thriller",
    gadget="camera phone printer laptop router speaker charger tablet keyboard watch",
    food="carrot pie cake onion sandwich apple pancake melon sausage biscuit",
    place="garden harbour kitchen market village station meadow castle bridge valley",
)
# Grouped by the kind of object they take.
VERBS = _groups(
    person="greet thank invite advise question admire",
    animal="chase tame groom rescue brush train",
    film="review direct edit screen preview narrate",
    gadget="repair charge test install reboot connect",
    food="cook taste slice bake chew serve",
)
ADJECTIVES = _groups(
    good="great lovely superb charming clever pleasant splendid fine delightful brilliant",
    bad="awful dull clumsy dreadful poor tedious nasty feeble horrible shoddy",
    plain="small large old new red green local foreign ordinary familiar",
)
SMALL_WORDS = _groups(
    determiner="the some one",
    pronoun="they",
    preposition="near behind in beside outside",
    adverb="meanwhile apparently suddenly finally somehow",
    intensifier="very truly utterly",
    negation="not",
    conjunction="and but because that",
    question="who what which where why how many",
    auxiliary="is are does do did",
    reporting="critics say stand for mean",
    abbreviation="abc dna fyi gps lcd usb",
    punctuation=". , ?",
)


def with_s(word: str) -> str:
    return word + ("es" if word.endswith(("ch", "sh")) else "s")


def with_ed(verb: str) -> str:
    return verb.removesuffix("e") + "ed"


def _features() -> Iterator[tuple[str, list[str]]]:
    """Every word form, with its meaning and its grammatical features."""
    for kind, nouns in NOUNS.items():
        for noun in nouns:
            yield noun, [f"={noun}", kind, "noun", "singular"]
            yield with_s(noun), [f"={noun}", kind, "noun", "plural"]
    for kind, verbs in VERBS.items():
        for verb in verbs:
            for form, tense in ((verb, "base"), (with_s(verb), "third"), (with_ed(verb), "past")):
                yield form, [f"={verb}", f"acts on {kind}", "verb", tense]
    for tone, adjectives in ADJECTIVES.items():
        for adjective in adjectives:
            yield adjective, [f"={adjective}", tone, "adjective"]
    for role, words in SMALL_WORDS.items():
        for word in words:
            yield word, [f"={word}", role]


def glove_text() -> str:
    """A vector for each word: the sum of a random direction per feature, plus noise."""
    generator = np.random.RandomState(0)  # the legacy generator's stream never changes
    words = dict(_features())
    names = sorted({feature for features in words.values() for feature in features})
    directions = dict(zip(names, generator.standard_normal((len(names), WIDTH)), strict=True))
    lines = []
    for word, features in words.items():
        vector = sum((directions[name] for name in features), generator.normal(0, 0.5, WIDTH))
        vector *= DEVIATION / vector.std()
        lines.append(" ".join([word, *(f"{entry:.4f}" for entry in vector)]) + "\n")
    return "".join(lines)
