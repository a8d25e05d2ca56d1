"""Keeps the stored results of an encoder with no version from being reused after it has changed.

Each result holds a witness: a sketch of the vectors of a few of its task's texts. A plan encodes
those again. If they differ, its cells get the next `edition`, and so other ids.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from untrained.devices import float32_products
from untrained.encoders.adapters.compressed import TRUNCATED_FROM
from untrained.encoders.adapters.derived import sources_of
from untrained.encoders.adapters.joined import BESIDE, FUSED_WITH, FUSION, UNVERSIONED
from untrained.encoders.base import Encoder
from untrained.encoders.sameness import agree, may_change_unseen, serves_every_seed, telling_sample
from untrained.evaluation.encoding import fit_to_task
from untrained.io.files import canonical_json, digest
from untrained.progress import console, say
from untrained.results.cell import BATCHES, Cell, Setup
from untrained.results.store import Store, pack, unpack
from untrained.sweeps.loader import Loader
from untrained.sweeps.plan import Work
from untrained.sweeps.spec import EDITION
from untrained.tasks.task import Origin, Task

WITNESS = "witness"  # in a result's details
_SKETCH_WIDTH = 32


def watched_in(encoder: Encoder) -> list[Encoder]:
    """The sources that may change unseen. A result holds their witnesses, one after another."""
    return [*filter(may_change_unseen, sources_of(encoder))]


def witness_of(encoder: Encoder, task: Task) -> list[str]:
    """A random projection of each sampled text's vector, which keeps distances but no text."""
    fresh = encoder.copy_to_fit()
    with torch.no_grad(), float32_products():
        fit_to_task(fresh, task)
        features: Any = fresh.embed(telling_sample(task.sentences()))
    vectors = features.toarray() if fresh.sparse else features.cpu().numpy()
    # NumPy promises the same numbers from this generator in every version.
    matrix = np.random.RandomState(0).standard_normal((vectors.shape[1], _SKETCH_WIDTH))
    return [*map(pack, np.nan_to_num(vectors, posinf=0, neginf=0) @ matrix)]


class _Stored(NamedTuple):
    """What this needs of a result."""

    cell: Cell
    task: dict[str, Any]  # its origin
    witness: list[str] | None


class Editions:
    def __init__(self, store: Store, loader: Loader) -> None:
        self._store, self._loader = store, loader
        self._witnesses: dict[Any, list[str]] = {}
        self._read: set[str] = set()  # an audit plans several times, and reads each file once
        self._stored: dict[str, dict[int, list[_Stored]]] = defaultdict(dict)  # by model, edition

    def checked(self, works: Sequence[Work]) -> list[Work]:
        """The same cells in the same order, each in the edition that its encoder now is."""
        doubtful = defaultdict(list)
        for work in works:
            if work.may_be_stale:
                doubtful[_model(work.cell.setup)].append(work)
        if doubtful:
            self._read_new_results()
        editions = {
            work: edition
            for model, own in doubtful.items()
            for edition in [self._edition(own, self._stored[model])]
            for work in own
        }
        return [_in_edition(work, editions.get(work, 1)) for work in works]

    def bears_out(self, work: Work, witness: list[str] | None) -> bool:
        """Whether the cell's encoder still gives this witness on its task."""
        return self._bears_out(work, _Stored(work.cell, {}, witness), work.task)

    def _read_new_results(self) -> None:
        for result in self._store.results(leave_out=self._read):
            cell, setup = result.cell, result.cell.setup
            self._read.add(cell.id)
            stored = _Stored(cell, result.config.get("task", {}), result.details.get(WITNESS))
            edition = setup.settings.get(EDITION, 1)
            self._stored[_model(setup)].setdefault(edition, []).append(stored)

    def _edition(self, works: Sequence[Work], stored: dict[int, list[_Stored]]) -> int:
        """The latest whose results it still bears out, or else a new one."""
        latest = max(stored, default=1)
        for edition in sorted(stored, reverse=True) or [1]:
            # Only its own results can show that an encoder has gone back to an earlier edition.
            if all(self._trials(works, stored.get(edition, [])) or [edition == latest]):
                return edition
        title = self._encoder(works[0], works[0].cell.setup.seed).title
        say(
            f"{title} has no version, and may have changed since its results were stored. "
            f"It is scored again, as {EDITION}={latest + 1}."
        )
        return latest + 1

    def _trials(self, works: Sequence[Work], results: Sequence[_Stored]) -> list[bool]:
        """Whether it bears out each result on these tasks, or else one on another task.

        Without that one, a changed encoder's new tasks would stand in a row with the old ones.
        """
        origins = {work.cell.content: work.task for work in works}
        if own := [one for one in results if one.cell.content in origins]:
            return [self._bears_out(works[0], one, origins[one.cell.content]) for one in own]
        tried = {content for _, content, _ in self._witnesses}
        others = {one.cell.content: one for one in results}.values()
        for result in sorted(others, key=lambda one: one.cell.content not in tried):
            # Its files may have gone, and an encoder may know only the present tasks' texts.
            with suppress(Exception), console.capture():
                origin = Origin(**result.task)
                if result.cell.content.startswith(self._loader.task(origin).fingerprint):
                    return [self._bears_out(works[0], result, origin)]
        return []

    def _bears_out(self, work: Work, result: _Stored, origin: Origin) -> bool:
        if result.witness is None:
            return False
        encoder = self._encoder(work, result.cell.setup.seed)
        watched = watched_in(encoder)
        seed = None if all(map(serves_every_seed, watched)) else result.cell.setup.seed
        if (key := (_model(work.cell.setup), result.cell.content, seed)) not in self._witnesses:
            task = self._loader.task(origin)
            self._witnesses[key] = [row for one in watched for row in witness_of(one, task)]
        both = result.witness, self._witnesses[key]
        earlier, now = (np.array_split(_matrix(own), len(watched)) for own in both)
        return all(map(agree, watched, earlier, now))

    def _encoder(self, work: Work, seed: int) -> Encoder:
        # Jobs may have a GPU that the planning machine lacks.
        return self._loader.encoder(work.spec.blueprint, seed, "auto")[0]


def _matrix(witness: Iterable[str]) -> np.ndarray:
    return np.array([*map(unpack, witness)])


def _model(setup: Setup) -> str:
    """Equal for all seeds, protocols and editions of one encoder, also compressed or joined."""
    settings = {k: v for k, v in setup.settings.items() if k not in (EDITION, BATCHES, FUSION)}
    if TRUNCATED_FROM in settings and "projected_from" not in settings:
        settings["dim"] = settings.pop(TRUNCATED_FROM)
        del settings["truncate"]
    if settings.get("precision") in ("int8", "binary"):
        del settings["precision"]
    further = [settings.pop(key, []) for key in (BESIDE, FUSED_WITH)]
    watched = [parts for parts in further if UNVERSIONED in canonical_json(parts)]
    return digest([setup.encoder.partition("+")[0], settings, setup.vectors, watched])


def _in_edition(work: Work, edition: int) -> Work:
    if edition == 1:
        return work
    setup = replace(work.cell.setup, settings={**work.cell.setup.settings, EDITION: edition})
    cell = replace(work.cell, setup=setup)
    return replace(work, cell=cell, spec=replace(work.spec, edition=edition))
