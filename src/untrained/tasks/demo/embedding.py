"""A demo task of each kind. Each function gives the lines of its task's files, in their order."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice

from untrained.tasks.demo.grammar import Dice, Event, draw_event, draw_thing
from untrained.tasks.demo.lexicon import VERBS
from untrained.tasks.demo.recipes import RECIPES

Files = Iterable[Sequence[object]]

_CANDIDATES = 8


def _retold(event: Event) -> Event:
    """The bare facts, in the other tense and number, so that few words stay as they were."""
    subject, target = (
        replace(thing, plural=not thing.plural, determiner="the", adjective="", place=None)
        for thing in (event.subject, event.object)
    )
    return Event(subject, event.verb, target, not event.past)


def _retrieval(dice: Dice, rows: int) -> Files:
    """A document tells of three events, and a query retells one."""
    documents = [[draw_event(dice, 0.1) for _ in range(3)] for _ in range(rows)]
    queries = [_retold(dice.pick(events)) for events in documents[::2]]
    texts = [" ".join(map(str, events)) for events in documents]
    return (
        [json.dumps({"_id": f"d{n}", "text": text}) for n, text in enumerate(texts)],
        [json.dumps({"_id": f"q{n}", "text": str(query)}) for n, query in enumerate(queries)],
        ["query-id\tcorpus-id\tscore", *(f"q{n}\td{2 * n}\t1" for n in range(len(queries)))],
    )


def _reranking(dice: Dice, rows: int) -> Files:
    """The candidates all have the question's subject."""
    lines = []
    for number in range(rows // 2):
        answer = draw_event(dice, 0.1)
        others = [
            replace(draw_event(dice, 0.1), subject=answer.subject) for _ in range(_CANDIDATES - 1)
        ]
        lines += [
            (number, replace(answer, past=not answer.past), event, int(event is answer))
            for event in dice.shuffled([answer, *others])
        ]
    return zip(*lines, strict=True)


def _on_topics(dice: Dice, rows: int) -> list[tuple[str, str]]:
    """Two events each. The topic is the kind of thing that they act on."""

    def event(topic: str) -> Event:
        target = draw_thing(dice, topic, 0)
        return replace(draw_event(dice, 0), verb=dice.pick(VERBS[topic]), object=target)

    return [(f"{event(topic)} {event(topic)}", topic) for topic in islice(cycle(VERBS), rows)]


def _classification(dice: Dice, rows: int) -> Files:
    return [
        ["text,category", *(f"{text},{topic}" for text, topic in _on_topics(dice, count))]
        for count in (rows, rows // 2)
    ]


def _clustering(dice: Dice, rows: int) -> Files:
    return zip(*_on_topics(dice, rows), strict=True)


def _pairs(name: str) -> Callable[[Dice, int], Files]:
    recipe = RECIPES[name]

    def files(dice: Dice, rows: int) -> Files:
        places = islice(cycle(range(len(recipe.labels))), rows)
        lines = [
            recipe.line.format(number=number, label=place, row=recipe.example(dice, place))
            for number, place in enumerate(places)
        ]
        return [[recipe.header, *lines] if recipe.header else lines]

    return files


def _bitext(dice: Dice, rows: int) -> Files:
    """The other language has the same words, inflected otherwise and written backwards."""
    events = [draw_event(dice, 0.1) for _ in range(rows)]
    return [" ".join(str(_retold(event)).split()[::-1]) for event in events], events


EMBEDDING_RECIPES: dict[str, Callable[[Dice, int], Files]] = {
    "SciFact": _retrieval,
    "WikiQA": _reranking,
    "Banking77": _classification,
    "StackOverflow": _clustering,
    "STSB-cosine": _pairs("STSB"),
    "MRPC-cosine": _pairs("MRPC"),
    "Tatoeba-deu": _bitext,
}
