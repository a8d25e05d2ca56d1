"""Examples for the probing tasks. Each function builds one that has the label it is given."""

from dataclasses import replace

from untrained.tasks.demo.grammar import Dice, Event, Tree, draw_event, draw_place, draw_thing
from untrained.tasks.demo.lexicon import NOUNS, SMALL_WORDS, VERBS

LENGTHS = (range(6, 9), range(9, 13), range(13, 18), range(18, 29))
DEPTHS = (3, 4, 5, 6)
TARGET_WORDS = tuple(NOUNS["person"][:6])
TOP_CONSTITUENTS = (
    "NP_VP_.",
    "ADVP_NP_VP_.",
    "PP_NP_VP_.",
    "NP_VP_SBAR_.",
    "PP_NP_VP_SBAR_.",
)


def of_length(dice: Dice, label: int) -> Event:
    while len(str(event := draw_event(dice, 0.1 * (label + 1))).split()) not in LENGTHS[label]:
        pass
    return event


def of_depth(dice: Dice, label: int) -> Event:
    while (event := draw_event(dice)).tree().depth != DEPTHS[label]:
        pass
    return event


def with_word(dice: Dice, label: int) -> Event:
    """The sentence holds exactly one of the target words."""
    while True:
        event = draw_event(dice, 0.2)
        subject = replace(event.subject, noun=TARGET_WORDS[label], plural=False, determiner="the")
        event = replace(event, subject=subject)
        if sum(word in TARGET_WORDS for word in str(event).split()) == 1:
            return event


def with_top_constituents(dice: Dice, label: int) -> Event:
    parts = TOP_CONSTITUENTS[label].split("_")
    return replace(
        draw_event(dice),
        adverb=dice.pick(SMALL_WORDS["adverb"]) if "ADVP" in parts else "",
        setting=draw_place(dice) if "PP" in parts else None,
        reason=draw_event(dice, 0.1) if "SBAR" in parts else None,
    )


def bigram_shift(dice: Dice, inverted: int) -> str:
    words = str(draw_event(dice, 0.1)).split()
    if inverted:
        left = dice.pick(range(1, len(words) - 2))  # never the first word or the full stop
        words[left], words[left + 1] = words[left + 1], words[left]
    return " ".join(words)


def with_tense(dice: Dice, past: int) -> Event:
    return replace(draw_event(dice), past=bool(past))


def with_subject_number(dice: Dice, plural: int) -> Event:
    event = draw_event(dice)
    return replace(event, subject=replace(event.subject, plural=bool(plural), determiner="the"))


def with_object_number(dice: Dice, plural: int) -> Event:
    event = draw_event(dice)
    return replace(event, object=replace(event.object, plural=bool(plural), determiner="the"))


def odd_man_out(dice: Dice, changed: int) -> Event:
    """A changed sentence has an object that its verb does not take."""
    event = draw_event(dice, 0.1)
    if changed:
        return replace(
            event, object=draw_thing(dice, dice.other(list(VERBS), event.object.kind), 0.1)
        )
    return event


def coordination(dice: Dice, inverted: int) -> Tree:
    """In the original order, "they" comes after the people it stands for."""
    event = draw_event(dice, 0.1)
    people = replace(event.subject, plural=True, determiner="the")
    sequel = replace(draw_event(dice, 0.1), subject=people, past=event.past)
    clauses = [replace(event, subject=people).tree(end=""), Tree("S", "they", sequel.verb_phrase())]
    first, second = reversed(clauses) if inverted else clauses
    return Tree("S", first, ",", "and", second, ".")
