"""The base of every estimator: scikit-learn's parameter handling, with parameters checked as soon as they are given."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

Self = TypeVar("Self", bound="Estimator")


class Estimator(BaseEstimator, ABC):
    """Gives `get_params`, `set_params`, `clone` and a `repr`.

    A subclass's `__init__` stores each argument unchanged under its own name, and then calls `_check_params`. So does
    `fit`, since a parameter can be assigned at any time. `fit` sets `model_` once it has succeeded. Predictions and
    saved files depend only on what `fit` learnt, so a changed parameter has no effect until the next `fit`.
    """

    @abstractmethod
    def score(self, *args: Any, **kwargs: Any) -> float:
        """How well the predictions match the true targets. Higher is better. Each task names its own arguments."""

    @abstractmethod
    def _check_params(self) -> None:
        """Refuse a parameter that `fit` could not use."""

    def set_params(self: Self, **params: object) -> Self:
        """Change parameters for the next `fit`. If one is refused, none is changed."""
        trial = type(self)(**self.get_params(deep=False))
        BaseEstimator.set_params(trial, **params)
        trial._check_params()
        return super().set_params(**params)

    def clone(self: Self) -> Self:
        """A new estimator with the same parameters, which has learnt nothing."""
        return clone(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted. Call fit, or read one with {name}.load.")


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own, which JSON can hold. Anything else stays as it is."""
    return value.item() if isinstance(value, np.generic) else value
