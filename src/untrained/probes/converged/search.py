"""Chooses the penalty on held-out rows, and fits the final model with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Generic, TypeVar

import numpy as np

from untrained.probes.converged.labelwise import Labelwise
from untrained.probes.converged.models import Binned, Examples, Logistic
from untrained.probes.cuts import Cut, folds, most_folds
from untrained.probes.failures import NOT_CONVERGED
from untrained.progress import progress

Model = TypeVar("Model", Logistic, Binned, Labelwise)

_BASE = 4.0  # the search walks over C = _BASE ** step
_FIRST_STEP = 1
_DEFAULT_STEP = 2  # where no rows can be held out
STEPS = range(-8, 11)
_SMALLEST_GAIN = 1e-4  # in held-out loss. Noise and separable classes end on a plateau.
_NOTHING_TO_GAIN = 0.01  # a loss so low that a penalty at the edge needs no warning

_USUAL_FITS = 6  # for each trial
_INNER_FOLDS = 3
_ENOUGH_HELD_OUT = 2000  # rows, after which further inner folds are not fitted
_FEWEST_SCORES_IN_A_FOLD = 3  # for a correlation
_ROUGH, _FINE = 1e-4, 1e-6  # tolerances for the largest entry of the gradient


@dataclass(frozen=True, eq=False)
class Tuned(Generic[Model]):
    model: Model
    c: float
    held_out: list[np.ndarray]  # with that C, the predictions for each trial's held-out rows
    warnings: list[str]


def inner_cuts(labels: np.ndarray | None, groups: np.ndarray) -> list[Cut]:
    """Folds for the choice of penalty: as many as the rows allow and need, which may be none."""
    if labels is None:
        possible = len(np.unique(groups)) // _FEWEST_SCORES_IN_A_FOLD
    else:
        possible = most_folds(labels, groups)
    if possible < 2:
        return []
    cuts = folds(np.arange(len(groups)), labels, min(possible, _INNER_FOLDS), groups=groups)
    held_out = np.cumsum([len(held) for _, held in cuts])
    return cuts[: np.searchsorted(held_out, _ENOUGH_HELD_OUT) + 1]


def tune(
    blank: Model, train: Examples, trials: Sequence[tuple[Examples, Examples]]
) -> Tuned[Model]:
    """Each trial is some of the training rows, and rows held out from those."""
    with progress("Fitting the classifier", 1) as advance:
        # How many fits the search takes is not known, so the bar slows down as it nears its end.
        share = 1 / (1 + _USUAL_FITS * len(trials) / 2)
        steps = (share * (1 - share) ** done for done in count())
        return _tuned(blank, train, trials, lambda: advance(next(steps)))


def _tuned(
    blank: Model,
    train: Examples,
    trials: Sequence[tuple[Examples, Examples]],
    after_a_fit: Callable[[], None],
) -> Tuned[Model]:
    fitted: dict[float, list[Model]] = {}

    def fit(step: float, tolerance: float) -> list[Model]:
        nearest = min(fitted, key=lambda known: abs(known - step), default=None)
        starts = [blank] * len(trials) if nearest is None else fitted[nearest]
        models = []
        for start, (kept, _) in zip(starts, trials, strict=True):
            models.append(start.refitted(kept, _BASE**step, tolerance))
            after_a_fit()
        fitted[step] = models
        return models

    @cache
    def loss(step: int) -> float:
        # A gradient of one size leaves the weights further from their optimum as C grows.
        tolerance = float(np.clip(_ROUGH * _BASE ** (_FIRST_STEP - step), _FINE, _ROUGH))
        tried = zip(fit(step, tolerance), trials, strict=True)
        return float(np.concatenate([model.losses(held) for model, (_, held) in tried]).mean())

    step = _lowest(loss) if trials else _DEFAULT_STEP
    c = _BASE**step
    models: list[Model] = fit(step, _FINE)
    final = (models[0] if models else blank).refitted(train, c, _FINE)
    warnings = []
    if not (final.converged and all(model.converged for model in models)):
        warnings.append(NOT_CONVERGED)
    # At the other end the model already ignores the features, so its score is the right one.
    # So is that of one which fits every training row: n-grams often need no penalty at all.
    if step == STEPS[-1] and min(loss(step), final.losses(train).mean()) > _NOTHING_TO_GAIN:
        warnings.append(f"{NOT_CONVERGED}: the best penalty is the weakest tried, C={c:.2g}")
    held_out = [model.predict(held.x) for model, (_, held) in zip(models, trials, strict=True)]
    return Tuned(final, c, held_out, warnings)


def _lowest(loss: Callable[[int], float]) -> float:
    """Walks downhill, then takes the vertex of the parabola through the best step's neighbours.

    Two steps that tie give the point between them, whichever wins. So rounding errors in the
    features move the choice a little, and never by a whole step.
    """
    best = _FIRST_STEP
    for way in (1, -1):
        while best + way in STEPS and loss(best) - loss(best + way) > _SMALLEST_GAIN:
            best += way
    if best in (STEPS[0], STEPS[-1]):
        return best
    before, after = loss(best - 1) - loss(best), loss(best + 1) - loss(best)
    if before + after <= _SMALLEST_GAIN:
        return best
    return best + float(np.clip((before - after) / (before + after) / 2, -1, 1))
