"""Examples for the downstream tasks. Each function builds one that has the label it is given."""

from dataclasses import replace
from typing import NamedTuple

from untrained.tasks.demo.grammar import Dice, Event, Tree, draw_event, draw_place, draw_thing
from untrained.tasks.demo.lexicon import ADJECTIVES, NOUNS, SMALL_WORDS, VERBS


class Pair(NamedTuple):
    first: Event
    second: Event
    score: float


def _judgement(dice: Dice, grade: int) -> Tree:
    """Words for a grade from -2 to 2. A mild one may be its opposite, negated."""
    negated = abs(grade) == 1 and dice.chance(0.15)
    tone = "plain" if grade == 0 else "good" if (grade > 0) != negated else "bad"
    intensifier = dice.pick(SMALL_WORDS["intensifier"]) if abs(grade) == 2 else ""
    return Tree("ADJP", "not" if negated else intensifier, dice.pick(ADJECTIVES[tone]))


def _verdict(dice: Dice, topic: str, grade: int) -> Tree:
    thing = draw_thing(dice, topic)
    verb = "are" if thing.plural else "is"
    return Tree("S", thing.tree(), Tree("VP", verb, _judgement(dice, grade)))


def graded_review(topic: str, dice: Dice, label: int) -> Tree:
    """From 0 to 4. What follows "but" decides, so a bag of words cannot get them all right."""
    grade = label - 2
    verdict = _verdict(dice, topic, grade)
    if dice.chance(0.25):
        concession = _verdict(dice, topic, -1 if grade > 0 else 1)
        return Tree("S", concession, ",", "but", verdict, ".")
    if dice.chance(0.3):
        return Tree("S", _verdict(dice, topic, grade), "and", verdict, ".")
    return Tree("S", verdict, ".")


def review(topic: str, dice: Dice, positive: int) -> Tree:
    return graded_review(topic, dice, dice.pick([3, 3, 4] if positive else [1, 1, 0]))


def opinion_phrase(dice: Dice, positive: int) -> Tree:
    noun = dice.pick(NOUNS[dice.pick(list(NOUNS))])
    grade = dice.pick([1, 1, 1, 2]) * (1 if positive else -1)
    return Tree(
        "NP", _judgement(dice, grade), noun, draw_place(dice).tree() if dice.chance(0.2) else None
    )


def report_or_opinion(dice: Dice, objective: int) -> Tree:
    """An opinion is objective when it is put in the mouths of critics."""
    event = draw_event(dice, 0.15)
    if objective and dice.chance(0.7):
        return event.tree()
    adjective = dice.pick(ADJECTIVES[dice.pick(["good", "bad"])])
    opinion = replace(event, object=replace(event.object, adjective=adjective))
    if objective:
        return Tree("S", "critics", "say", Tree("SBAR", "that", opinion.tree(end="")), ".")
    if dice.chance(0.2):  # here the critics only vouch for a fact
        fact = Tree("SBAR", "that", draw_event(dice, 0).tree(end=""))
        return Tree("S", opinion.tree(end=""), "and", Tree("S", "critics", "say", fact), ".")
    return opinion.tree()


def question(dice: Dice, label: int) -> Tree:
    """Labels in TREC's order: abbreviation, description, entity, human, location, number."""
    event = draw_event(dice, 0)
    subject, target = event.subject.tree(), event.object.tree()
    clause = Tree("SQ", "did", subject, event.verb, target)
    clause_with_gap = Tree("SQ", "did", subject, event.verb)
    abbreviation = dice.pick(SMALL_WORDS["abbreviation"])
    person, place = dice.pick(NOUNS["person"]), dice.pick(NOUNS["place"])
    counted = replace(event.object, plural=True, determiner="").tree()
    forms: list[list[tuple[Tree | str, ...]]] = [
        [("what does", abbreviation, "stand for"), ("what does", abbreviation, "mean")],
        [("why", clause), ("how", clause), ("what does", event.object.noun, "mean")],
        [("what", clause_with_gap), ("which", event.object.noun, clause_with_gap)],
        [
            ("who", replace(event, past=True).verb_phrase()),
            ("which", person, "did", event.verb, target),
        ],
        [("where", clause), ("in which", place, clause)],
        [("how many", counted, clause_with_gap)],
    ]
    setting = draw_place(dice).tree() if dice.chance(0.5) else None
    return Tree("SBARQ", *dice.pick(forms[label]), setting, "?")


def _new_subject(dice: Dice, event: Event) -> Event:
    noun = dice.other(NOUNS["person"], event.subject.noun)
    return replace(event, subject=replace(event.subject, noun=noun))


def _new_object(dice: Dice, event: Event) -> Event:
    noun = dice.other(NOUNS[event.object.kind], event.object.noun)
    return replace(event, object=replace(event.object, noun=noun))


def _new_verb(dice: Dice, event: Event) -> Event:
    return replace(event, verb=dice.other(VERBS[event.object.kind], event.verb))


def _new_setting(dice: Dice, event: Event) -> Event:
    while (setting := draw_place(dice, 0)) == event.setting:
        pass
    return replace(event, setting=setting)


def _changed(dice: Dice, event: Event, count: int) -> Event:
    """The event with up to four of its facts changed."""
    for change in dice.shuffled([_new_subject, _new_object, _new_verb, _new_setting])[:count]:
        event = change(dice, event)
    return event


def _reworded(dice: Dice, event: Event) -> Event:
    """The same facts, perhaps with less detail."""
    subject = replace(event.subject, adjective="") if dice.chance(0.5) else event.subject
    adverb = dice.pick(SMALL_WORDS["adverb"]) if dice.chance(0.3) else ""
    return replace(event, subject=subject, adverb=adverb)


def _premise(dice: Dice) -> Event:
    return replace(draw_event(dice, 0.2), reason=None)


def similar_pair(dice: Dice, changes: int) -> Pair:
    """Scores 5 less the number of changed facts; five changes stand for an unrelated event."""
    first = _premise(dice)
    second = _premise(dice) if changes == 5 else _changed(dice, first, changes)
    return Pair(first, _reworded(dice, second), 5.0 - changes)


def paraphrase(dice: Dice, same: int) -> Pair:
    return similar_pair(dice, 0 if same else dice.pick([1, 2, 3]))


def inference(dice: Dice, label: int) -> Pair:
    """Labels in SICK's order: contradiction, neutral, entailment."""
    changes = dice.pick([1, 2, 3, 4]) if label == 1 else 0
    negated = label == 0 or (label == 1 and dice.chance(0.2))
    first, second, score = similar_pair(dice, changes)
    return Pair(first, replace(second, negated=negated), max(1.0, score - 1.2 * negated))
