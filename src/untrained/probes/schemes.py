"""SentEval's validation schemes: which fits are made, and how their scores become a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from untrained.probes.cuts import FOLD_SEED, Cut, hold_out, in_row_order, places
from untrained.probes.fitting import NO_ROWS, Backend, Fit, Problem
from untrained.progress import progress

L2_VALUES = (1e-5, 1e-4, 1e-3, 1e-2)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The problem's metric in percent or Pearson's r, and a prediction for each tested row."""

    dev: float | None  # None: the rows were too few to hold any out
    test: float
    predictions: np.ndarray
    folds: Sequence[np.ndarray] = ()  # the places in `predictions` of each model's test rows
    losses: np.ndarray | None = None  # converged, classes: each tested row's cross-entropy in bits
    warnings: Sequence[str] = ()


def percent(accuracy: float) -> float:
    return round(100 * accuracy, 2)


@dataclass(frozen=True, eq=False)
class Validation:
    problem: Problem
    backend: Backend
    description: str
    unpenalised: bool = False  # SNLI

    def run(self, train: np.ndarray, dev: np.ndarray | None, test: np.ndarray | None) -> Outcome:
        """Scores the problem by the scheme that fits the splits it has."""
        if not self.problem.classes:
            return self._relatedness(train, dev, test)
        if test is None:
            return self._nested(train)
        if dev is None:
            return self._cross_validated([(train, test)], self.problem.seed, range(-1, 6))[0]
        return self._split(train, dev, test)

    def _penalties(self, exponents: range) -> tuple[float, ...]:
        """L2 values, or in scikit-learn's mode the values 2^exponent of its C."""
        if self.problem.protocol.usepytorch:
            return (1e-9,) if self.unpenalised else L2_VALUES
        return (1e9,) if self.unpenalised else tuple(2.0**exponent for exponent in exponents)

    def _split(self, train: np.ndarray, dev: np.ndarray, test: np.ndarray) -> Outcome:
        fit = Fit(train, dev, test, self._penalties(range(-2, 4)))
        with progress(self.description, 1) as advance:
            (models,) = self.backend(self.problem, [fit], advance)
        best = max(models, key=lambda model: percent(model.dev))  # the first best wins
        accuracy = self.problem.score(best.predictions, test)
        return Outcome(percent(best.dev), percent(accuracy), best.predictions)

    def _nested(self, rows: np.ndarray) -> Outcome:
        outer = self.problem.folds(rows)
        outcomes = self._cross_validated(outer, FOLD_SEED, range(-2, 4))
        predictions = in_row_order(outer, [outcome.predictions for outcome in outcomes])
        dev = float(round(np.array([outcome.dev for outcome in outcomes]).mean(), 2))
        test = float(round(np.mean([outcome.test for outcome in outcomes]), 2))
        # SentEval's mean over folds misleads if groups make them unequal, or one lacks a class.
        grouped = len(np.unique(self.problem.groups_of(rows))) < len(rows)
        if grouped or self.problem.metric == "macro_f1":
            test = percent(self.problem.score(predictions, rows))
        return Outcome(dev, test, predictions, places(outer))

    def _cross_validated(
        self, cases: Sequence[Cut], fold_seed: int, exponents: range
    ) -> list[Outcome]:
        """For each (train, test): chooses the penalty by k-fold on train, refits, and tests."""
        penalties = self._penalties(exponents)
        searches = [
            Fit(inner_train, inner_dev, NO_ROWS, penalties)
            for train, _ in cases
            for inner_train, inner_dev in self.problem.folds(train, fold_seed)
        ]
        with progress(self.description, len(searches) + len(cases)) as advance:
            searched = self.backend(self.problem, searches, advance)
            accuracies = np.array([[model.dev for model in models] for models in searched])
            dev_scores = [
                [percent(np.mean(by_fold.tolist())) for by_fold in case.T]
                for case in np.split(accuracies, len(cases))
            ]
            refits = [
                self._holding_out(0.05, train, test, penalties[np.argmax(scores)])
                for (train, test), scores in zip(cases, dev_scores, strict=True)
            ]
            refitted = self.backend(self.problem, refits, advance)
        return [
            Outcome(
                float(max(scores)),
                percent(self.problem.score(model.predictions, fit.test)),
                model.predictions,
            )
            for scores, fit, (model,) in zip(dev_scores, refits, refitted, strict=True)
        ]

    def _relatedness(
        self, train: np.ndarray, dev: np.ndarray | None, test: np.ndarray | None
    ) -> Outcome:
        """SentEval's tasks have all three splits. Users' may lack some: a tenth then serves."""
        cases = self.problem.folds(train) if test is None else [(train, test)]
        fits = [
            self._holding_out(0.1, *case, 0.0) if dev is None else Fit(case[0], dev, case[1], (0,))
            for case in cases
        ]
        with progress(self.description, len(fits)) as advance:
            models = [model for (model,) in self.backend(self.problem, fits, advance)]
        predictions = in_row_order(cases, [model.predictions for model in models])
        # A mean over folds: each model has its own scale, so pooling would understate them.
        scores = [
            (model.dev, self.problem.score(model.predictions, fit.test))
            for model, fit in zip(models, fits, strict=True)
        ]
        mean_dev, mean_test = np.mean(scores, axis=0).tolist()
        return Outcome(mean_dev, mean_test, predictions, places(cases))

    def _holding_out(self, share: float, rows: np.ndarray, test: np.ndarray, l2: float) -> Fit:
        """A fit that stops early on `share` of its own rows. scikit-learn needs none."""
        if not self.problem.protocol.usepytorch:
            return Fit(rows, NO_ROWS, test, (l2,))
        kept, held = hold_out(rows, share, self.problem.seed, self.problem.groups_of(rows))
        return Fit(kept, held, test, (l2,), held_out=True)
