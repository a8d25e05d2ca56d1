"""Draws things and events, and spells them out as parse trees."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from untrained.tasks.demo.lexicon import ADJECTIVES, NOUNS, SMALL_WORDS, VERBS, with_ed, with_s

T = TypeVar("T")


class Dice:
    """Builds on `random()` alone, the one method whose stream Python promises to keep."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random() * len(choices))]

    def other(self, choices: Sequence[T], excluded: T) -> T:
        return self.pick([choice for choice in choices if choice != excluded])

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._random())


class Tree:
    """A constituent. Absent children, given as None or "", are left out."""

    def __init__(self, label: str, *children: "Tree | str | None") -> None:
        self.label = label
        self.children = [child for child in children if child]

    def __str__(self) -> str:
        return " ".join(map(str, self.children))

    @property
    def depth(self) -> int:
        return 1 + max((c.depth for c in self.children if isinstance(c, Tree)), default=0)

    @property
    def top_constituents(self) -> str:
        return "_".join(c.label if isinstance(c, Tree) else c for c in self.children)


@dataclass(frozen=True)
class Thing:
    kind: str
    noun: str
    plural: bool
    determiner: str = "the"
    adjective: str = ""
    place: "Place | None" = None

    def tree(self) -> Tree:
        noun = with_s(self.noun) if self.plural else self.noun
        head = Tree("NP", self.determiner, self.adjective, noun)
        return Tree("NP", head, self.place.tree()) if self.place else head


@dataclass(frozen=True)
class Place:
    preposition: str
    landmark: Thing

    def tree(self) -> Tree:
        return Tree("PP", self.preposition, self.landmark.tree())


@dataclass(frozen=True)
class Event:
    subject: Thing
    verb: str
    object: Thing
    past: bool
    negated: bool = False
    adverb: str = ""
    setting: Place | None = None
    reason: "Event | None" = None

    def verb_phrase(self) -> Tree:
        if self.negated:
            auxiliary = "did" if self.past else "do" if self.subject.plural else "does"
            return Tree("VP", auxiliary, "not", Tree("VP", self.verb, self.object.tree()))
        present = self.verb if self.subject.plural else with_s(self.verb)
        return Tree("VP", with_ed(self.verb) if self.past else present, self.object.tree())

    def tree(self, end: str = ".") -> Tree:
        return Tree(
            "S",
            self.adverb and Tree("ADVP", self.adverb),
            self.setting.tree() if self.setting else None,
            self.subject.tree(),
            self.verb_phrase(),
            Tree("SBAR", "because", self.reason.tree(end="")) if self.reason else None,
            end,
        )

    def __str__(self) -> str:
        return str(self.tree())


def draw_thing(dice: Dice, kind: str, detail: float = 0.25) -> Thing:
    """`detail` is the chance of each optional part."""
    plural = dice.chance(0.5)
    return Thing(
        kind,
        dice.pick(NOUNS[kind]),
        plural,
        "the" if dice.chance(0.7) else "some" if plural else "one",
        dice.pick(ADJECTIVES["plain"]) if dice.chance(detail) else "",
        draw_place(dice, detail) if dice.chance(detail) else None,
    )


def draw_place(dice: Dice, detail: float = 0.25) -> Place:
    return Place(dice.pick(SMALL_WORDS["preposition"]), draw_thing(dice, "place", detail))


def draw_event(dice: Dice, detail: float = 0.25) -> Event:
    kind = dice.pick(list(VERBS))
    return Event(
        draw_thing(dice, "person", detail),
        dice.pick(VERBS[kind]),
        draw_thing(dice, kind, detail),
        past=dice.chance(0.5),
        adverb=dice.pick(SMALL_WORDS["adverb"]) if dice.chance(detail) else "",
        setting=draw_place(dice, detail) if dice.chance(detail) else None,
        reason=draw_event(dice, detail / 2) if dice.chance(detail) else None,
    )
