"""The untrained encoders that match a given one: in width, word vectors and architecture."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from untrained.encoders.adapters.foreign import ForeignEncoder
from untrained.encoders.adapters.projected import Projected
from untrained.encoders.base import Encoder
from untrained.encoders.trained import pretrained
from untrained.encoders.trained.hub import HubEncoder
from untrained.encoders.words import WordEncoder
from untrained.errors import InputError, UntrainedError, describe, unknown, warn
from untrained.results.tuning import NAMES, PAPER_WIDE
from untrained.settings import setting_names
from untrained.sweeps.hydra.embedded import configs, group_of, single_config
from untrained.sweeps.parts import Config
from untrained.vectors.cache import FileVectors
from untrained.vectors.keys import name_of
from untrained.vectors.published import PUBLICATIONS
from untrained.vectors.sources import HubVectors

ARCHITECTURE = "architecture"
_TWIN_TITLE = "random weights"
_POOLINGS = ("mean", "max")


def checked_kinds(kinds: str | Sequence[str] | None) -> list[str]:
    choices = [*NAMES, ARCHITECTURE]
    wanted = choices if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    for kind in wanted or [""]:
        if kind not in choices:
            raise unknown("baseline", kind, choices)
    return [kind for kind in choices if kind in wanted]


def vector_keys(vectors: Any) -> dict[str, Any]:
    """The config group for a name, a path, or what `load_vectors` returned."""
    if isinstance(vectors, FileVectors):
        if name := name_of(vectors):
            return _vectors(name)
        return _vectors("file", path=str(vectors.path), member=vectors.member)
    if not isinstance(vectors, str | Path):
        raise InputError(f"vectors should be a name, a path or from load_vectors: {vectors!r:.60}")
    if vectors in (*PUBLICATIONS, "demo", "hub", "random") and not Path(vectors).is_file():
        return _vectors(str(vectors))
    return _vectors("file", path=str(Path(vectors).expanduser().absolute()))


def _vectors(name: str, **settings: Any) -> dict[str, Any]:
    return single_config([f"vectors={name}"])["vectors"] | settings


class Baselines:
    """`overrides` are the keys that the encoder and its baselines share."""

    def __init__(
        self,
        encoder: Encoder,
        kinds: Sequence[str],
        overrides: Sequence[str],
        vectors: dict[str, Any] | None,
        models_folder: Path,
    ) -> None:
        self._projection = encoder.dim if isinstance(encoder, Projected) else None
        inner = encoder.encoder if isinstance(encoder, Projected) else encoder
        self._model = _as_hub_model(inner, models_folder) or inner
        self._base = single_config(overrides)
        if vectors or not any(group_of(override) == "vectors" for override in overrides):
            self._base["vectors"] = vectors or _own_table(self._model) or self._base["vectors"]
        self._plain = list(self._plain_baselines([kind for kind in kinds if kind in NAMES]))
        self._twin = _twin(self._model) if ARCHITECTURE in kinds else None
        if not self._plain and not self._twin:
            raise InputError("This encoder's architecture cannot be built with random weights.")

    def _plain_baselines(self, kinds: Sequence[str]) -> Iterator[tuple[str, Config]]:
        words = {}
        if isinstance(self._model, WordEncoder):  # they read the same tokens as it does
            words = {name: getattr(self._model, name) for name in ("unknown_words", "max_tokens")}
        for point in configs([f"encoder={','.join(kinds)}"], len(kinds)) if kinds else []:
            for pooling in _POOLINGS:
                title = f"{NAMES[point['encoder']['_name_']]} {pooling}"
                yield title, {"encoder": point["encoder"] | words, "pooling": pooling}

    def at_width(self, width: int) -> Iterator[tuple[str, Config]]:
        """Each baseline's title and config."""
        if width > PAPER_WIDE:
            raise InputError(
                f"The encoder has {width:,} features, but baselines go up to {PAPER_WIDE:,}. "
                "Audit a projection of it: project_to=4096, or untrained.Projected in Python."
            )
        for title, own in self._plain:
            # A bidirectional encoder needs an even width.
            dim = width + width % 2 * (own["encoder"]["_name_"] in ("randlstm", "esn"))
            yield title, {**self._base, **own, "dim": dim}
        if self._twin:
            yield _TWIN_TITLE, {**self._base, "encoder": self._twin, "project_to": self._projection}


def _own_table(model: Encoder) -> dict[str, Any] | None:
    if isinstance(model, WordEncoder) and isinstance(model.vectors, FileVectors):
        return vector_keys(model.vectors)
    if not isinstance(model, HubEncoder):
        return None
    try:
        HubVectors(model.model, model.revision).open()
    except InputError as error:
        warn(f"The baselines cannot use the encoder's own word vectors. {error}")
        return None
    return _vectors("hub", model=model.model, revision=model.revision)


def _twin(model: Encoder) -> dict[str, Any] | None:
    """The config group of the same architecture with random weights."""
    if model.random_twin is None:
        return None
    kind = type(model)
    names = [name for name in setting_names(kind) if name not in ("vectors", "seed", "device")]
    settings = {name: getattr(model, name) for name in names} | model.random_twin
    plain = {name: str(v) if isinstance(v, Path) else v for name, v in settings.items()}
    return {"_name_": model.name, "_target_": f"{kind.__module__}.{kind.__name__}", **plain}


def _as_hub_model(encoder: Encoder, folder: Path) -> HubEncoder | None:
    """Saves a SentenceTransformer, so that jobs anywhere can read its table and architecture."""
    library = sys.modules.get("sentence_transformers")
    model = encoder.model if isinstance(encoder, ForeignEncoder) else None
    if not (library and isinstance(model, library.SentenceTransformer)):
        return None
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch, pretrained.quietly():
            draft = Path(scratch, "model")
            model.save(str(draft), create_model_card=False)
            saved = folder / HubEncoder(str(draft))._snapshot.revision / "model"
            if not saved.exists():
                saved.parent.mkdir(exist_ok=True)
                shutil.move(draft, saved)
    except (UntrainedError, OSError) as error:
        warn(f"The baselines cannot use the encoder's table and architecture. {describe(error)}")
        return None
    return HubEncoder(str(saved))
