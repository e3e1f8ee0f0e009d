"""Regression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from ._kernel import KernelEstimator
from ._problem import Data, Problem


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, KernelEstimator):
    C: float = 1.0

    def _problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        return Problem.of_targets(*self._validate(X, y), sample_weight)

    def predict(self, X: Data) -> NDArray[np.float64]:
        """The value for each row."""
        return self._decision_values(X)


@dataclass(kw_only=True, repr=False, eq=False)
class SVR(Regressor):
    """Support vector regression by ε, in place of `sklearn.svm.SVR`.

    It has that class's parameters and fitted attributes, and `n_jobs` and `certificate_` as `SVC`
    has them.
    """

    _kind = "svr"

    epsilon: float = 0.1


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(Regressor):
    """Support vector regression by ν, in place of `sklearn.svm.NuSVR`.

    It has that class's parameters and fitted attributes, and `n_jobs` and `certificate_` as `SVC`
    has them.
    """

    _kind = "nu_svr"

    nu: float = 0.5
