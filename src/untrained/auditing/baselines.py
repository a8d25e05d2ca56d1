"""The untrained encoders that an encoder is compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from untrained import defaults
from untrained.auditing.lineup import WITH_TABLE, reads_vectors
from untrained.auditing.runs import ARCHITECTURE, FUSED, JOINED, KEPT_TABLE, NEW_TABLE, Model
from untrained.auditing.subjects import Subject
from untrained.encoders import optional
from untrained.encoders.pooling import Pooling
from untrained.errors import InputError
from untrained.evaluation.kinds.base import Kind
from untrained.settings import setting_names
from untrained.sweeps.choices import Choice
from untrained.sweeps.plan import Planner
from untrained.sweeps.request import AUTOMATIC, Blueprint, vectors_choice
from untrained.vectors.base import WordVectors, content_of
from untrained.vectors.sources import HubVectors

_TWINS: dict[str, tuple[str, dict[str, Any]]] = {
    ARCHITECTURE: (NEW_TABLE, {}),
    WITH_TABLE: (KEPT_TABLE, {"keep_word_embeddings": True}),
}
_POOLINGS: tuple[Pooling, ...] = ("mean", "max")
_WIDEST = 24576
_DENSE_WIDTH = defaults.DIM  # in place of a sparse encoder's, where features have to be dense

Variants = dict[str, dict[str, Any]]  # the settings that are tried, by the end of their title
_AS_IT_IS: Variants = {"": {}}
_CENTRED: Variants = {" centred": {"centre": True, "unit_length": True}}
_FOR_CLASSIFIERS: dict[str, Variants] = {
    "borep": _AS_IT_IS | {" ReLU": {"relu": True}},
    "esn": _AS_IT_IS | {" ReLU": {"activation": "relu"}},
}
_FOR_DISTANCES: dict[str, Variants] = {"sif": {"": {"unit_length": True}}}  # it centres by itself


class Blueprints(dict[Model, Blueprint]):
    """Those of one task's single baselines. It also gives that of any combination of them."""

    def __missing__(self, model: Model) -> Blueprint:
        lexical, other = (self[part] for part in model.parts)
        if model.family == FUSED:
            return replace(lexical, fuse=(other,))
        return replace(lexical, join=(other,))


def combined(family: str, lexical: Model, other: Model) -> Model:
    title = f"{lexical.title} {'fused with' if family == FUSED else '+'} {other.title}"
    return Model(title, family, other.varies_by_run, matched=False, parts=(lexical, other))


class Baselines:
    """Those of one subject. They read its word vectors unless `vectors` names others.

    If it has none they read GloVe before a classifier, as in the paper, and elsewhere MiniLM's
    table, a far smaller download. With `spares_glove`, only those that read no vectors are used.
    """

    def __init__(
        self,
        subject: Subject,
        planner: Planner,
        vectors: Choice | None,
        folder: Path,
        spares_glove: bool = False,
    ) -> None:
        self._subject, self._planner = subject, planner
        self._model = optional.for_jobs(subject.encoder.innermost, folder)
        self._vectors = vectors or self._own_vectors()
        self._lacks_vectors = self._vectors is AUTOMATIC and self._model.word_vectors is None
        self._spares_glove = spares_glove

    @cached_property
    def _table(self) -> dict[str, Any] | None:
        return optional.embedding_table(self._model)

    @cached_property
    def _own_content(self) -> dict[str, Any] | None:
        """What identifies the subject's own word vectors, if it has any that can be read."""
        own = self._model.word_vectors
        if own is None and self._table:
            own = HubVectors(**self._table).open()
        return None if own is None else _table_of(own)

    def _are_its_own(self, vectors: WordVectors | None) -> bool:
        return vectors is not None and _table_of(vectors) == self._own_content

    def _own_vectors(self) -> Choice:
        if self._model.word_vectors is None:
            return Choice.named("vectors", "hub", **self._table) if self._table else AUTOMATIC
        if isinstance(self._subject.source, Blueprint):
            return self._subject.source.vectors
        return vectors_choice(self._model.word_vectors)

    def _vectors_on(self, kind: Kind) -> Choice | None:
        if not self._lacks_vectors or kind.task.is_synthetic:
            return self._vectors
        if self._spares_glove:
            return None
        return AUTOMATIC if kind.has_classifier else Choice.named("vectors", "hub")

    def fetch_vectors(self, kind: Kind, names: Sequence[str]) -> None:
        """So that missing ones stop the audit before the encoder, which may charge, gets a text."""
        if any(map(reads_vectors, names)) and (vectors := self._vectors_on(kind)):
            self._planner.encoder(Blueprint(Choice.named("encoder", "boe"), vectors), [kind.task])

    def on(self, kind: Kind, width: int, names: Sequence[str]) -> Blueprints:
        """For a task on which the subject has `width` features."""
        width = _DENSE_WIDTH if self._subject.encoder.sparse else width
        if width > _WIDEST:
            raise InputError(
                f"The encoder has {width:,} features, but baselines go up to {_WIDEST:,}. "
                "Audit a projection of it: project_to=4096, or untrained.Projected in Python."
            )
        found = Blueprints()
        for name in (name for name in names if name not in (JOINED, FUSED)):
            found |= self.twins([name], width) if name in _TWINS else self._of(name, kind, width)
        if not found:
            raise InputError("This encoder's architecture cannot be built with random weights.")
        return found

    def _of(self, name: str, kind: Kind, width: int) -> Iterator[tuple[Model, Blueprint]]:
        choice = Choice.named("encoder", name)
        settings, family = setting_names(choice.cls), choice.cls.__name__
        lexical, words = "vectors" not in settings, self._vectors_on(kind)
        if not lexical and words is None:
            return
        if not lexical and self._model.word_vectors:  # it reads the same tokens
            same = {key: self._model.settings[key] for key in ("unknown_words", "max_tokens")}
            choice = choice.changed(**same)
        if "max_features" in settings and not kind.takes_sparse:
            choice = choice.changed(max_features=_DENSE_WIDTH // 2)  # of words, and of characters
        poolings = _POOLINGS if kind.has_classifier else _POOLINGS[:1]
        for ending, changes in _variants(name, kind, lexical).items():
            changes = dict(changes)
            dim = changes.pop("dim", width + -width % choice.cls.dim_step)
            vectors = words or AUTOMATIC
            if changes.get("unit_length") and vectors.name == "hub":
                vectors = vectors.changed(pieces="sum")  # rare words have more pieces, and say more
            for pooling in poolings if "pooling" in settings else [None]:
                blueprint = Blueprint(choice.changed(**changes), vectors, dim, pooling=pooling)
                built = self._planner.encoder(blueprint, [kind.task])
                title = f"{family} {pooling}{ending}" if pooling else family + ending
                matched = self._are_its_own(built.word_vectors)
                yield Model(title, family, built.depends_on_seed, matched, lexical), blueprint

    def twins(self, names: Sequence[str], width: int | None = None) -> dict[Model, Blueprint]:
        """The subject's architecture with random weights, where it has the settings for that."""
        model, found = self._model, {}
        for title, changes in (_TWINS[name] for name in names if name in _TWINS):
            if (twin := optional.random_twin(model)) and changes.keys() <= model.settings.keys():
                choice = Choice.of(type(model), **model.settings | twin | changes)
                projection = width if "projected_from" in self._subject.encoder.identity else None
                blueprint = Blueprint(choice, self._vectors, project_to=projection)
                found[Model(title, ARCHITECTURE, varies_by_run=True)] = blueprint
        return found

    def layers(self, names: Sequence[str]) -> Iterator[tuple[int, Model, Blueprint]]:
        """Each layer of the subject, with random weights, and of any other twin among `names`."""
        model = self._model
        if not optional.layer_count(model):
            raise InputError(
                f"{self._subject.title} has no layers to plot: that needs a Transformer from the "
                "hub or a folder."
            )
        trained = Blueprint(Choice.of(type(model), **model.settings))
        twins = self.twins([ARCHITECTURE, *names])
        for role, blueprint in {self._subject.model: trained, **twins}.items():
            for layer in range(optional.layer_count(model)):
                yield layer, role, Blueprint(blueprint.encoder.changed(layer=layer))


def _table_of(vectors: WordVectors) -> dict[str, Any]:
    """What identifies them, however a word is made of its pieces."""
    return {key: own for key, own in content_of(vectors.identity).items() if key != "pieces"}


def _variants(name: str, kind: Kind, lexical: bool) -> Variants:
    if name == "lsa" and kind.cluster_count:
        return {"": {"dim": kind.cluster_count}, " wide": {"dim": 2 * kind.cluster_count}}
    if lexical or kind.has_classifier:
        return _FOR_CLASSIFIERS.get(name, _AS_IT_IS)
    # What all texts share hides how they differ. Only in a search has it been seen to help.
    return _FOR_DISTANCES.get(name, _AS_IT_IS | _CENTRED if kind.searches else _CENTRED)
