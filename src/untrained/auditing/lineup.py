"""The names of the baselines that a task gets."""

from collections.abc import Sequence

from untrained.auditing.runs import ARCHITECTURE, FUSED, JOINED
from untrained.errors import InputError, unknown
from untrained.evaluation.kinds.base import Kind
from untrained.settings import setting_names
from untrained.sweeps.choices import Choice, option_names

WITH_TABLE = f"{ARCHITECTURE}-with-table"
USUAL = "usual"  # each kind's own, but for the two that cost as much as the encoder
_TWINS = (ARCHITECTURE, WITH_TABLE)
_IN_ORDER = ("boe", "tfidf", "sif", "borep", "randlstm", "esn", "ngrams", "lsa", "bm25")
_NEED_QUERIES = ("bm25", FUSED)


def checked_names(names: str | Sequence[str]) -> list[str]:
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted or [""]:
        if name not in _choices():
            raise unknown("baseline", name, _choices())
    return wanted


def names_on(kind: Kind, given: Sequence[str] | None, quick: bool) -> list[str]:
    """Those of the `given` ones that can score the task, or else its kind's own."""
    own = [name for name in kind.baselines if not (quick and _needs_seeds(name))]
    if given is None:
        return own
    wanted = {*given, *(name for name in own if USUAL in given and name not in _TWINS)}
    wanted -= {USUAL, *(name for name in _NEED_QUERIES if name not in kind.baselines)}
    if not wanted:
        raise InputError(
            f"{', '.join(given)} cannot score {kind.task.name}. Add a baseline such as ngrams."
        )
    for name in wanted & {JOINED, FUSED}:  # they need their parts
        wanted.add(lexical_part(name, kind))
        wanted |= set() if any(map(reads_vectors, wanted)) else {"boe"}
    return [name for name in _choices() if name in wanted]


def lexical_part(combination: str, kind: Kind) -> str:
    """What is joined to, or fused with, the best baseline of word vectors."""
    if combination == FUSED:
        return "bm25"
    return "lsa" if "lsa" in kind.baselines else "ngrams"


def reads_vectors(name: str) -> bool:
    return "vectors" in _settings_of(name)


def _needs_seeds(name: str) -> bool:
    return name in _TWINS or "seed" in _settings_of(name)


def _settings_of(name: str) -> list[str]:
    """None for what is no encoder of ours."""
    if name not in option_names("encoder") or not (choice := Choice.named("encoder", name)).target:
        return []
    return setting_names(choice.cls)


def _choices() -> list[str]:
    """Not a user's class, a model with `weights`, or one that is only named."""
    settings = {name: {*_settings_of(name)} for name in option_names("encoder")}
    untrained = [name for name, own in settings.items() if own and not own & {"weights", "model"}]
    return [*dict.fromkeys([*_IN_ORDER, *untrained, JOINED, FUSED, *_TWINS, USUAL])]
