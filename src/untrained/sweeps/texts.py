"""What planning takes from a task's text: a part of its cells' ids, and whether GloVe suits it."""

from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

from untrained.encoders.base import Encoder
from untrained.encoders.scripts import Splitter, is_latin, splitter_of
from untrained.errors import InputError
from untrained.results.cell import SPLIT_AS
from untrained.settings import setting_names
from untrained.sweeps.choices import Choice
from untrained.tasks.task import Task

_SAMPLE = 300
_LEAST_LATIN = 0.1
_labels = WeakKeyDictionary[Task, dict[Splitter, str]]()  # a grid asks for each of its points


def content_of(task: Task, encoders: Iterable[Encoder]) -> str:
    """A cell's `content`: the task's hash, and how its encoders split the text, if that is new."""
    known, parts = _labels.setdefault(task, {}), [task.fingerprint]
    for splitter in filter(None, map(splitter_of, encoders)):
        if splitter not in known:
            known[splitter] = splitter.label(task.fitted_on(), [*task.sentences()])
        parts.append(known[splitter])
    return SPLIT_AS.join(filter(None, parts))


def reads_word_vectors(encoder: Choice) -> bool:
    return not encoder.is_custom and "vectors" in setting_names(encoder.cls)


def check_glove_suits(source: object, texts: Sequence[str]) -> None:
    """For when no word vectors are named. In another script, every text would be near zeros."""
    sample = [*map(is_latin, texts[:: 1 + len(texts) // _SAMPLE])]
    if sum(sample) < _LEAST_LATIN * len(sample):
        raise InputError(
            f"{source} is not in Latin script, and the default word vectors, GloVe, are English. "
            "Name vectors for its language: vectors=file vectors.path=FILE, or vectors=hub "
            "vectors.model=MODEL. vectors=random needs no download. "
            "To use GloVe all the same, add vectors=glove."
        )
