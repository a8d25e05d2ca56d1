"""SentEval's validation schemes: which fits are made, and how their scores become a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from untrained.probes.fitting import NO_ROWS, Backend, Fit, Problem
from untrained.progress import progress

L2_VALUES = (1e-5, 1e-4, 1e-3, 1e-2)
_NESTED_FOLD_SEED = 1111  # whatever the run's seed


@dataclass(frozen=True, eq=False)
class Outcome:
    """Accuracies in percent or Pearson's r, and a prediction for each test row."""

    dev: float
    test: float
    predictions: np.ndarray
    folds: Sequence[np.ndarray] = ()  # for relatedness, the test rows of each model


def _percent(accuracy: float) -> float:
    return round(100 * accuracy, 2)


def folds(
    rows: np.ndarray, labels: np.ndarray | None, count: int, seed: int = _NESTED_FOLD_SEED
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training and test rows of each fold, stratified where there are labels."""
    from sklearn.model_selection import KFold, StratifiedKFold  # slow to import

    splitter = (KFold if labels is None else StratifiedKFold)(
        count, shuffle=True, random_state=seed
    )
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, labels)]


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
        best = max(models, key=lambda model: _percent(model.dev))  # the first best wins
        accuracy = self.problem.score(best.predictions, test)
        return Outcome(_percent(best.dev), _percent(accuracy), best.predictions)

    def _nested(self, rows: np.ndarray) -> Outcome:
        outer = self._folds(rows, _NESTED_FOLD_SEED)
        outcomes = self._cross_validated(outer, _NESTED_FOLD_SEED, range(-2, 4))
        return Outcome(
            float(round(np.mean([outcome.dev for outcome in outcomes]), 2)),
            float(round(np.mean([outcome.test for outcome in outcomes]), 2)),
            _in_row_order(outer, [outcome.predictions for outcome in outcomes]),
        )

    def _cross_validated(
        self, cases: Sequence[tuple[np.ndarray, np.ndarray]], fold_seed: int, exponents: range
    ) -> list[Outcome]:
        """For each (train, test): chooses the penalty by k-fold on train, refits, and tests."""
        penalties = self._penalties(exponents)
        searches = [
            Fit(inner_train, inner_dev, NO_ROWS, penalties)
            for train, _ in cases
            for inner_train, inner_dev in self._folds(train, fold_seed)
        ]
        with progress(self.description, len(searches) + len(cases)) as advance:
            searched = self.backend(self.problem, searches, advance)
            accuracies = np.array([[model.dev for model in models] for models in searched])
            dev_scores = [
                [_percent(np.mean(by_fold.tolist())) for by_fold in case.T]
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
                _percent(self.problem.score(model.predictions, fit.test)),
                model.predictions,
            )
            for scores, fit, (model,) in zip(dev_scores, refits, refitted, strict=True)
        ]

    def _relatedness(
        self, train: np.ndarray, dev: np.ndarray | None, test: np.ndarray | None
    ) -> Outcome:
        """SentEval's tasks have all three splits. Users' may lack some: a tenth then serves."""
        cases = self._folds(train, _NESTED_FOLD_SEED) if test is None else [(train, test)]
        fits = [
            self._holding_out(0.1, *case, 0.0) if dev is None else Fit(case[0], dev, case[1], (0,))
            for case in cases
        ]
        with progress(self.description, len(fits)) as advance:
            models = [model for (model,) in self.backend(self.problem, fits, advance)]
        predictions = _in_row_order(cases, [model.predictions for model in models])
        # A mean over folds: each model has its own scale, so pooling would understate them.
        scores = [
            (model.dev, self.problem.score(model.predictions, fit.test))
            for model, fit in zip(models, fits, strict=True)
        ]
        mean_dev, mean_test = np.mean(scores, axis=0).tolist()
        tested = train if test is None else test
        places = [np.searchsorted(tested, fit.test) for fit in fits]
        return Outcome(mean_dev, mean_test, predictions, places)

    def _folds(self, rows: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        labels = self.problem.targets[rows] if self.problem.classes else None
        return folds(rows, labels, self.problem.protocol.kfold, seed)

    def _holding_out(self, share: float, rows: np.ndarray, test: np.ndarray, l2: float) -> Fit:
        """A fit that stops early on `share` of its own rows. scikit-learn needs none."""
        if not self.problem.protocol.usepytorch:
            return Fit(rows, NO_ROWS, test, (l2,))
        shuffled = rows[np.random.RandomState(self.problem.seed).permutation(len(rows))]
        cut = max(1, int(share * len(rows)))
        return Fit(shuffled[cut:], shuffled[:cut], test, (l2,), held_out=True)


def _in_row_order(
    cases: Sequence[tuple[np.ndarray, np.ndarray]], predictions: Sequence[np.ndarray]
) -> np.ndarray:
    tested = np.concatenate([test for _, test in cases])
    return np.concatenate(predictions)[np.argsort(tested)]
