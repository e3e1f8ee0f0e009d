"""Linear classification."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from . import _settings
from ._estimator import Classifier
from ._kernel import as_sparse
from ._problem import Data, Problem
from ._summary import Summary

SOLVERS = {"auto": "auto", True: "coordinate", False: "newton"}


@dataclass(repr=False, eq=False)
class LinearSVC(Classifier):
    """Linear classification, one class against the rest, in place of `sklearn.svm.LinearSVC`.

    It has that class's parameters and fitted attributes, and `n_jobs` and `certificate_` as `SVC`
    has them. The intercept is never penalised. `dual=True` is coordinate descent, and `dual=False`
    Newton's method. `penalty="l1"`, `multi_class="crammer_singer"` and an `intercept_scaling` other
    than 1 are refused.
    """

    _kind = "svc"

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: bool | str = "auto"
    tol: float = 1e-4
    C: float = 1.0
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    verbose: bool | int = 0
    max_iter: int = 1000

    def _settings(self, features: int) -> _settings.Settings:
        _settings.choice("penalty", self.penalty, ["l2"])
        has_bias = _settings.flag("fit_intercept", self.fit_intercept)
        if has_bias and self.intercept_scaling != 1:
            raise ValueError("intercept_scaling must be 1: the intercept is never penalised")
        return _settings.Settings(
            kind=self._kind,
            kernel="linear",
            c=_settings.number("C", self.C),
            tolerance=_settings.number("tol", self.tol),
            max_iterations=_settings.integer("max_iter", self.max_iter, 0),
            seed=_settings.seed(self.random_state),
            solver=SOLVERS[_settings.choice("dual", self.dual, SOLVERS)],
            loss=_settings.choice("loss", self.loss, ["hinge", "squared_hinge"]),
            multiclass=_settings.choice("multi_class", self.multi_class, ["ovr"]),
            has_bias=has_bias,
        )

    @classmethod
    def _can_hold(cls, summary: Summary) -> bool:
        is_one_vs_rest = summary["multiclass"] == "ovr" or len(summary["classes"]) == 2
        return super()._can_hold(summary) and summary["kernel"] == "linear" and is_one_vs_rest

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        self.coef_: Data = self._weights(summary).toarray()
        biases = np.array([machine["bias"] for machine in summary["machines"]])
        self.intercept_ = biases if self.fit_intercept else 0.0
        self.n_iter_ = max(machine["iterations"] for machine in summary["machines"])

    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each row. If classes tie, as they may on an empty row, the first wins."""
        check_is_fitted(self)
        if self._is_calibrated:
            return super().predict(X)
        values = self.decision_function(X)
        positions = values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)
        classes: NDArray[Any] = self.classes_[positions]
        return classes

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """A value for each row and class. Of two classes, only the value for `classes_[1]`."""
        values = self._decision_values(X)
        return values if len(self.classes_) == 2 else values.reshape(-1, len(self.classes_))

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix."""
        check_is_fitted(self)
        self.coef_ = as_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if issparse(self.coef_) else self.coef_
        return self
