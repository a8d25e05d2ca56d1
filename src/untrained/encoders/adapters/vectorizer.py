"""An encoder as a step of a scikit-learn pipeline."""

import dataclasses
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from untrained.encoders.adapters.foreign import as_encoder
from untrained.encoders.base import Encoder, Sentences
from untrained.errors import InputError, unknown
from untrained.pickling import PickledByName
from untrained.settings import setting_names


class SentenceVectorizer(
    PickledByName, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Turns sentences into features. The encoder's settings are parameters, as `encoder__dim`.

    `fit` fits a copy, `encoder_`, so nothing passes from one fold to another.
    """

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, X: Any, y: Any = None) -> "SentenceVectorizer":
        self.encoder_ = as_encoder(deepcopy(self.encoder)).fit(_column(X))
        self._n_features_out = self.encoder_.width
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.encoder_.encode(_column(X))

    def _pickled(self) -> dict[str, Any]:
        return dict(vars(self))  # scikit-learn's conventions name them all

    def _unpickle(self, content: dict[str, Any]) -> None:
        self.__dict__.update(content)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters = super().get_params(deep)
        if deep and isinstance(self.encoder, Encoder):
            names = setting_names(type(self.encoder))
            parameters |= {f"encoder__{name}": getattr(self.encoder, name) for name in names}
        return parameters

    def set_params(self, **parameters: Any) -> "SentenceVectorizer":
        self.encoder = parameters.pop("encoder", self.encoder)
        if not parameters or not isinstance(self.encoder, Encoder):
            return super().set_params(**parameters)
        if others := parameters.keys() - self.get_params().keys():
            raise unknown("parameter", min(others), self.get_params())
        changes = {name.removeprefix("encoder__"): value for name, value in parameters.items()}
        self.encoder = dataclasses.replace(self.encoder, **changes)
        return self


def _column(X: Any) -> Sentences:
    """Iterating over a DataFrame would give its column names."""
    if getattr(X, "ndim", 1) == 1:
        return X
    if X.shape[1:] != (1,):
        raise InputError(f"Expected one column of sentences, but got the shape {X.shape}.")
    return np.asarray(X)[:, 0]
