"""Members that an encoder may have, mostly for audits. `Encoder` itself has none of them.

Each function reads the member of its name, and says what holds without one. A setting is never
taken for a member, so a subclass may have a setting called `layer_count`.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from untrained.encoders.base import Encoder, is_ours
from untrained.settings import setting_names
from untrained.text import Sentence

if TYPE_CHECKING:
    from untrained.encoders.adapters.compressed import Compressed


def _member(encoder: Encoder, name: str, default: Any) -> Any:
    kind = type(encoder)
    is_member = hasattr(kind, name) and name not in setting_names(kind)
    return getattr(encoder, name) if is_member else default


# What an audit compares it with.


def random_twin(encoder: Encoder) -> dict[str, Any] | None:
    """For a trained model, the changes of `settings` that give it random weights."""
    return _member(encoder, "random_twin", None)


def embedding_table(encoder: Encoder) -> dict[str, Any] | None:
    """The settings of `vectors=hub` that open a model's own table, if it has one."""
    return _member(encoder, "embedding_table", None)


def layer_count(encoder: Encoder) -> int:
    """How many values, from 0 up, its setting `layer` takes; 0 if it has none."""
    return _member(encoder, "layer_count", 0)


def for_jobs(encoder: Encoder, folder: Path) -> Encoder:
    """Itself; or, for a model in memory that can be saved under `folder`, that saved copy."""
    return _member(encoder, "for_jobs", lambda _: encoder)(folder)


def unseeded(encoder: Encoder) -> Encoder:
    """Without the seeding that a sweep adds to each call, which hides that it draws numbers."""
    return _member(encoder, "unseeded", lambda: encoder)()


# How it is made of other encoders.


def combined_parts(encoder: Encoder) -> Sequence[Encoder]:
    """Those that it joins or fuses, if it does that."""
    return _member(encoder, "combined_parts", ())


def fuses_rankings(encoder: Encoder) -> bool:
    """Whether it has its parts' rankings, and no vectors of its own."""
    return _member(encoder, "fuses_rankings", False)


def compression(encoder: Encoder) -> "Compressed | None":
    """What makes its vectors from another encoder's larger ones, if anything does."""
    return _member(encoder, "compression", None)


# What stands behind it. These ask the innermost encoders, so a projection changes nothing.


def behind(encoder: Encoder) -> list[Encoder]:
    """The innermost encoder; for a joined one, that of each part."""
    if not encoder.wrapped:
        return [encoder]
    return [one for own in _member(encoder, "inputs", [encoder.wrapped]) for one in behind(own)]


def is_costly(encoder: Encoder) -> bool:
    """Whether its vectors are worth caching, and checks should use few texts."""
    return any(_member(one, "is_costly", False) for one in behind(encoder))


def is_lookup(encoder: Encoder) -> bool:
    """Whether its vectors were computed elsewhere, out of a leak check's sight."""
    return any(_member(one, "is_lookup", False) for one in behind(encoder))


def is_opaque(encoder: Encoder) -> bool:
    """Whether it is someone else's code or service, which may change without a sign."""
    return any(_member(one, "is_opaque", not is_ours(type(one))) for one in behind(encoder))


def files_have_changed(encoder: Encoder) -> bool:
    """Whether a trained model would now have another identity than it had."""
    return any(_member(one, "files_have_changed", lambda: False)() for one in behind(encoder))


@contextmanager
def remembering(encoder: Encoder) -> Iterator[None]:
    """A block in which an object with no identity does not change, and so can be cached."""
    with ExitStack() as stack:
        for one in behind(encoder):
            stack.enter_context(_member(one, "remembering", nullcontext)())
        yield


def check_room(encoder: Encoder, sentences: Sequence[Sentence], room: float) -> None:
    """If `room` bytes on its device are too few, it may refuse and name better settings."""
    _member(encoder.innermost, "check_room", lambda *_: None)(sentences, room)
