"""How an encoder is used on a task: with which prompt and similarity, and on how much text."""

from collections.abc import Sequence

from untrained.encoders import optional
from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.base import Encoder
from untrained.errors import InputError
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.ranked import Ranked
from untrained.probes.features import SIMILARITIES
from untrained.probes.protocol import Protocol
from untrained.raw_text import RawText, Role, role_of
from untrained.tasks.task import Task
from untrained.text import Sentence, as_text

_ANY_PROTOCOL = Protocol()


def role_in(task: Task, encoder: Encoder) -> Role:
    """That of the task's kind, if the encoder has a prompt for it."""
    role = kind_of(task, _ANY_PROTOCOL).role
    return role if encoder.prompt_for(role) != encoder.prompt_for("") else ""


def as_read(encoder: Encoder, task: Task, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    """The task's sentences, marked so that they get the encoder's prompt for its kind."""
    if not (role := role_in(task, encoder)):
        return sentences
    return [one if role_of(one) else RawText(as_text(one), role) for one in sentences]


def share_cut(encoder: Encoder, task: Task) -> float | None:
    """Of the task's different texts."""
    return encoder.share_cut(as_read(encoder, task, list(dict.fromkeys(task.sentences()))))


def ranks_documents(task: Task) -> bool:
    return isinstance(kind_of(task, _ANY_PROTOCOL), Ranked)


def check_fusable(task: Task, encoder: Encoder) -> None:
    if optional.fuses_rankings(encoder) and not ranks_documents(task):
        raise InputError(
            f"Fusion is for retrieval and reranking, and {task.name} ranks no documents. "
            "To put vectors side by side, use join= or untrained.Joined."
        )


def check_usable(task: Task, encoder: Encoder) -> None:
    """Refuses, before any work, an encoder whose vectors the task cannot compare."""
    check_fusable(task, encoder)
    for source in sources_of(encoder):
        similarity_in(task, source)


def similarity_in(task: Task, encoder: Encoder) -> str:
    kind = kind_of(task, _ANY_PROTOCOL)
    if not kind.uses_own_similarity:
        return "cosine"
    usual = "dot" if encoder.uses_dot_product and kind.searches else "cosine"
    if (name := encoder.similarity_fn_name or usual) not in SIMILARITIES:
        raise InputError(
            f"{task.name} compares vectors, and the similarity of {encoder.title} is {name}. "
            f"Set its similarity_fn_name to the one of {', '.join(SIMILARITIES)} that ranks alike."
        )
    return name
