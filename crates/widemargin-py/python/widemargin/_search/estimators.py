"""Estimators that choose their own parameters by cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from .. import _native, _settings
from .._estimators.base import gives_probabilities
from .._estimators.classification import SVC
from .._estimators.glossary import documented
from .._estimators.kernel import KERNELS, Kernel
from .._estimators.linear import LinearSVC, LinearSVR
from .._estimators.regression import SVR
from .._problem import ClassWeight, Data, Problem
from .base import Grid, Search, distinct

RESULTS = (
    "best_estimator_ best_index_ best_params_ best_score_ coef_ cv_results_ intercept_ n_splits_"
)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelSearch(Search):
    gammas: Iterable[float | str] | None = None
    kernel: Kernel = "rbf"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 1024
    max_iter: int = -1
    assume_psd: bool = False

    def _grid(self, problem: Problem) -> Grid:
        grid = super()._grid(problem)
        settings = self._estimator()._checked_settings(problem.X.shape[1])
        if KERNELS[settings.kernel]:
            given = _native.usual_gamma(settings, problem) if self.gammas is None else self.gammas
            grid["gamma"] = distinct("gammas", given)
        elif self.gammas is not None:
            message = f"there are gammas, but the kernel {self.kernel!r} takes none"
            raise _settings.ParameterError(message)
        return grid


@dataclass(kw_only=True, repr=False, eq=False)
class LinearSearch(Search):
    dual: bool | str = "auto"
    tol: float = 1e-4
    fit_intercept: bool = True
    max_iter: int = 1000
    random_state: _settings.RandomState = None


@dataclass(kw_only=True, repr=False, eq=False)
class ClassifierSearch(ClassifierMixin, Search):
    class_weight: ClassWeight = None
    random_state: _settings.RandomState = None

    score = Search.score

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """The decision values of `best_estimator_`."""
        return np.asarray(self._best().decision_function(X))


@dataclass(kw_only=True, repr=False, eq=False)
class RegressorSearch(RegressorMixin, Search):
    epsilons: Iterable[float] | None = None

    score = Search.score


@documented(RESULTS, "classes_ gamma_")
@dataclass(kw_only=True, repr=False, eq=False)
class SVCCV(ClassifierSearch, KernelSearch):
    """An `SVC` that chooses C and gamma, far faster than `GridSearchCV` would.

    The cells of one gamma share their kernel values, and each starts from the last one's solution.
    The gammas go through joblib: see `joblib.parallel_config`. It has `break_ties=True`.
    """

    probability: bool | str = False

    def _default_estimator(self) -> SVC:
        return SVC(break_ties=True)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """The probabilities of `best_estimator_`. Only that final fit is calibrated."""
        return np.asarray(self._best().predict_proba(X))

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: Data) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        return np.asarray(self._best().predict_log_proba(X))


@documented(RESULTS, "gamma_")
@dataclass(kw_only=True, repr=False, eq=False)
class SVRCV(RegressorSearch, KernelSearch):
    """An `SVR` that chooses C, gamma and epsilon, in the way of `SVCCV`."""

    def _default_estimator(self) -> SVR:
        return SVR()


@documented(RESULTS, "classes_")
@dataclass(kw_only=True, repr=False, eq=False)
class LinearSVCCV(ClassifierSearch, LinearSearch):
    """A `LinearSVC` that chooses C. Each value starts from the solution for the one before."""

    penalty: str = "l2"
    loss: str = "squared_hinge"

    def _default_estimator(self) -> LinearSVC:
        return LinearSVC()


@documented(RESULTS)
@dataclass(kw_only=True, repr=False, eq=False)
class LinearSVRCV(RegressorSearch, LinearSearch):
    """A `LinearSVR` that chooses C and epsilon, in the way of `LinearSVCCV`."""

    loss: str = "epsilon_insensitive"

    def _default_estimator(self) -> LinearSVR:
        return LinearSVR()
