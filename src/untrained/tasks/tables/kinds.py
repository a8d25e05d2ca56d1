"""A record for each kind of task that a table can be. Other modules ask only for its traits.

The module of its name in `builders/` makes the task, and the one in `evaluation/kinds/` scores it.
"""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class TableKind:
    name: str
    # What a row has besides its texts. An answer is a yes or no, or in a search a grade.
    target: Literal["class", "score", "answer", "labels", None]
    trains: bool = False
    is_search: bool = False  # it has queries and documents
    has_candidates: bool = False  # each query has its own, and some must be irrelevant
    metrics: tuple[str, ...] = ()  # the values of the option `metric`
    target_names: tuple[str, ...] = ()  # of the target's column, if none has a usual name


KINDS = {
    kind.name: kind
    for kind in (
        TableKind("classes", "class", trains=True, metrics=("accuracy", "macro_f1")),
        TableKind("scores", "score", trains=True),
        TableKind(
            "multilabel",
            "labels",
            trains=True,
            metrics=("macro_f1", "micro_f1"),
            target_names=("tags", "categories", "classes", "topics", "genres", "emotions"),
        ),
        TableKind("retrieval", "answer", is_search=True),
        TableKind("reranking", "answer", is_search=True, has_candidates=True),
        TableKind("clustering", "class"),
        TableKind("similarity", "score"),
        TableKind("duplicates", "answer", target_names=("isduplicate", "duplicate", "quality")),
        TableKind("bitext", None),
    )
}


def usual_kind(**traits: Any) -> TableKind:
    """For a table that names no kind: the first with these traits."""
    return next(kind for kind in KINDS.values() if traits.items() <= vars(kind).items())
