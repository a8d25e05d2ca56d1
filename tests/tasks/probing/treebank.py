"""A generated treebank of English grammar and invented words, and a way to write small ones."""

import random
from itertools import product
from pathlib import Path

_STEMS = ["".join(letters) for letters in product("bdfglmnprt", "aeiou", "klmnprt", "ao")]
NOUNS, VERBS = _STEMS[::2], _STEMS[1::2]


def conllu(*words):
    """Each word is `FORM UPOS HEAD DEPREL`, and then any features."""
    lines = []
    for number, word in enumerate(words, start=1):
        form, tag, head, relation, features = [*word.split(), "_"][:5]
        fields = [number, form, form.lower(), tag, "_", features, head, relation, "_", "_"]
        lines.append("\t".join(map(str, fields)))
    return "\n".join(lines) + "\n\n"


class _Sentence:
    def __init__(self, draw):
        self.draw, self.words = draw, []

    def add(self, form, tag, relation, head=None, lemma=None, features="_"):
        self.words.append(word := [form, lemma or form, tag, features, head, relation])
        return word

    def phrase(self, relation, head=None):
        small = [self.add("near", "ADP", "case")] if relation in ("nmod", "obl") else []
        small.append(self.add("the", "DET", "det"))
        adjectives = self.draw.sample(["big", "old", "wet"], self.draw.choice([0, 0, 1, 3]))
        small += [self.add(adjective, "ADJ", "amod") for adjective in adjectives]
        lemma = self.draw.choice(self.draw.choice([NOUNS, NOUNS[:130]]))  # some are commoner
        ending, number = self.draw.choice([("", "Sing"), ("s", "Plur")])
        noun = self.add(lemma + ending, "NOUN", relation, head, lemma, f"Number={number}")
        for word in small:
            word[4] = noun
        if self.draw.random() < 0.4:
            self.phrase("nmod", noun)
        return noun

    def clause(self, relation, head=None):
        subject, lemma = self.phrase("nsubj"), self.draw.choice(VERBS)
        ending, tense = self.draw.choice([("", "Pres"), ("ed", "Past")])
        features = f"Mood=Ind|Tense={tense}|VerbForm=Fin"
        subject[4] = verb = self.add(lemma + ending, "VERB", relation, head, lemma, features)
        for part, chance in (("obj", 0.7), ("obl", 0.3)):
            if self.draw.random() < chance:
                self.phrase(part, verb)
        return verb

    def lines(self):
        root = self.clause("root")
        if self.draw.random() < 0.3:
            conjunction = self.add("and", "CCONJ", "cc")
            conjunction[4] = self.clause("conj", root)
        self.add(".", "PUNCT", "punct", root)
        self.words[0][0] = "The"
        numbers = {id(word): number for number, word in enumerate(self.words, start=1)}
        for number, (form, lemma, tag, features, head, relation) in enumerate(self.words, start=1):
            fields = [number, form, lemma, tag, "_", features, numbers.get(id(head), 0), relation]
            yield "\t".join(map(str, [*fields, "_", "_"])) + "\n"


def documents(count=260, sentences=10):
    draw = random.Random(0)
    return [
        f"# newdoc id = {number}\n"
        + "".join("".join(_Sentence(draw).lines()) + "\n" for _ in range(sentences))
        for number in range(count)
    ]


def written(path, text):
    Path(path).write_text(text, "utf-8")
    return Path(path)
