"""The untrained encoders that match a given one: in width, word vectors and architecture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from untrained.auditing.subjects import Subject
from untrained.errors import InputError, unknown
from untrained.settings import setting_names
from untrained.sweeps.choices import Choice, option_names
from untrained.sweeps.request import AUTOMATIC, Blueprint, vectors_choice

ARCHITECTURE = "architecture"
_DEFAULT = ("boe", "borep", "randlstm", "esn", ARCHITECTURE)
_WIDEST = 24576
_POOLINGS = ("mean", "max")


def checked_kinds(kinds: str | Sequence[str] | None) -> list[str]:
    choices = list(dict.fromkeys([*_DEFAULT, *option_names("encoder")]))
    wanted = _DEFAULT if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    for kind in wanted or [""]:
        if kind not in choices:
            raise unknown("baseline", kind, choices)
    return [kind for kind in choices if kind in wanted]


class Baselines:
    def __init__(
        self, subject: Subject, kinds: Sequence[str], vectors: Choice | None, models_folder: Path
    ) -> None:
        self._subject, self._model = subject, subject.encoder.innermost.for_jobs(models_folder)
        self._vectors = vectors or self._own_vectors()
        self._plain = [Choice.named("encoder", kind) for kind in kinds if kind != ARCHITECTURE]
        self._twin = self._model.random_twin if ARCHITECTURE in kinds else None
        if not self._plain and not self._twin:
            raise InputError("This encoder's architecture cannot be built with random weights.")

    def _own_vectors(self) -> Choice:
        if self._model.word_vectors is None:
            table = self._model.embedding_table
            return Choice.named("vectors", "hub", **table) if table else AUTOMATIC
        if isinstance(self._subject.source, Blueprint):
            return self._subject.source.vectors
        return vectors_choice(self._model.word_vectors)

    def at_width(self, width: int) -> Iterator[tuple[str, Blueprint]]:
        """Each baseline with its title."""
        if width > _WIDEST:
            raise InputError(
                f"The encoder has {width:,} features, but baselines go up to {_WIDEST:,}. "
                "Audit a projection of it: project_to=4096, or untrained.Projected in Python."
            )
        model = self._model
        # They read the same tokens as the encoder does.
        words = {name: model.settings.get(name) for name in ("unknown_words", "max_tokens")}
        for choice in self._plain:
            names = setting_names(choice.kind)
            choice = (
                choice.changed(**words) if model.word_vectors and "vectors" in names else choice
            )
            # A bidirectional encoder gives half of its width to each direction.
            dim = width + width % 2 if choice.name in ("randlstm", "esn") else width
            plain, title = Blueprint(choice, self._vectors, dim), choice.kind.__name__
            if "pooling" not in names:
                yield title, plain
                continue
            for pooling in _POOLINGS:
                yield f"{title} {pooling}", replace(plain, pooling=pooling)  # type: ignore[arg-type]
        if self._twin:
            twin = Choice.of(type(model), **model.settings | self._twin)
            projection = width if self._subject.encoder.wrapped else None
            yield "random weights", Blueprint(twin, self._vectors, project_to=projection)
