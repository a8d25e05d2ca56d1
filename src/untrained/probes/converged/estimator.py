"""The classifier of `protocol=converged`, as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from untrained.errors import warn
from untrained.pickling import PickledByName
from untrained.probes.converged.models import Examples, Logistic
from untrained.probes.converged.scaling import Matrix, Scaling
from untrained.probes.converged.search import inner_cuts, tune

_AS_OWN_MATRIX = {"accept_sparse": "csr", "dtype": np.float32, "copy": True}  # scaled in place


class ConvergedClassifier(PickledByName, ClassifierMixin, BaseEstimator):
    """Logistic regression that scales its features and chooses its own penalty.

    Features may be dense or sparse. They are centred, and scaled by one number, or each by its own
    with `standardise`. After `fit`, `C_` is the inverse penalty that had the lowest cross-entropy
    on held-out folds, for features whose variances add up to 1.
    """

    def __init__(self, standardise: bool = False) -> None:
        self.standardise = standardise

    def fit(self, X: Any, y: Any, groups: Any = None) -> "ConvergedClassifier":
        """Rows with equal `groups`, such as repeated texts, stay in one fold."""
        x, y = validate_data(self, X, y, **_AS_OWN_MATRIX)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._scaling = Scaling.of(x, self.standardise)
        train = Examples(self._scaling.apply(x), labels)
        cuts = inner_cuts(labels, np.arange(len(y)) if groups is None else np.asarray(groups))
        trials = [(train.take(kept), train.take(held)) for kept, held in cuts]
        tuned = tune(Logistic.blank(len(self.classes_), x.shape[1]), train, trials)
        for warning in tuned.warnings:
            warn(f"ConvergedClassifier: {warning}.")
        self._model, self.C_ = tuned.model, tuned.c
        return self

    def predict(self, X: Any) -> np.ndarray:
        x = self._scaled(X)
        return self.classes_[self._model.predict(x)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        x = self._scaled(X)
        return self._model.probabilities(x)

    def _scaled(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self._scaling.apply(validate_data(self, X, reset=False, **_AS_OWN_MATRIX))

    def _pickled(self) -> dict[str, Any]:
        own = vars(self).items()  # scikit-learn's conventions name all but two
        content = {name: one for name, one in own if not isinstance(one, Scaling | Logistic)}
        if hasattr(self, "C_"):
            content |= {"scaling": vars(self._scaling), "model": vars(self._model)}
        return content

    def _unpickle(self, content: dict[str, Any]) -> None:
        if "model" in content:
            self._scaling = Scaling(**content.pop("scaling"))
            self._model = Logistic(**content.pop("model"))
        self.__dict__.update(content)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
