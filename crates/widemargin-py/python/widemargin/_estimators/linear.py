"""Linear classification and regression."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import svm
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import check_X_y
from sklearn.utils.validation import check_is_fitted

from .. import _settings
from .._problem import Data, Problem
from .._summary import Summary
from .base import Classifier, Estimator, Regressor
from .glossary import documented
from .kernel import as_sparse

SOLVERS = {"auto": "auto", True: "coordinate", False: "newton"}
# The library has the hinge's names for the losses of a regression too.
REGRESSION_LOSSES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}


@dataclass(kw_only=True, repr=False, eq=False)
class LinearEstimator(Estimator):
    dual: bool | str = "auto"
    tol: float = 1e-4
    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1
    max_iter: int = 1000
    random_state: _settings.RandomState = None

    def _settings(self, features: int) -> _settings.Settings:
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
            has_bias=has_bias,
        )

    @classmethod
    def _can_hold(cls, summary: Summary) -> bool:
        return super()._can_hold(summary) and summary["kernel"] == "linear"

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        self.coef_: Data = self._weights(summary).toarray()
        biases = np.array([machine["bias"] for machine in summary["machines"]])
        self.intercept_ = biases if self.fit_intercept else 0.0
        self.n_iter_ = max(machine["iterations"] for machine in summary["machines"])


@documented("classes_ coef_ intercept_")
@dataclass(repr=False, eq=False)
class LinearSVC(Classifier, LinearEstimator):
    """Linear classification, one class against the rest, in place of `sklearn.svm.LinearSVC`."""

    _kind = "svc"

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    multi_class: str = "ovr"
    verbose: bool | int = 0

    def _settings(self, features: int) -> _settings.Settings:
        return replace(
            super()._settings(features),
            penalty=_settings.choice("penalty", self.penalty, ["l2", "l1"]),
            loss=_settings.choice("loss", self.loss, ["hinge", "squared_hinge"]),
            multiclass=_settings.choice("multi_class", self.multi_class, ["ovr"]),
        )

    @classmethod
    def _can_hold(cls, summary: Summary) -> bool:
        is_one_vs_rest = summary["multiclass"] == "ovr" or len(summary["classes"]) == 2
        return super()._can_hold(summary) and is_one_vs_rest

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


@documented("coef_ intercept_")
@dataclass(kw_only=True, repr=False, eq=False)
class LinearSVR(Regressor, LinearEstimator):
    """Linear regression, in place of `sklearn.svm.LinearSVR`."""

    _kind = "svr"

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"
    intercept_scaling: float = 1.0
    verbose: bool | int = 0

    def _settings(self, features: int) -> _settings.Settings:
        return replace(
            super()._settings(features),
            epsilon=_settings.number("epsilon", self.epsilon),
            loss=REGRESSION_LOSSES[_settings.choice("loss", self.loss, REGRESSION_LOSSES)],
        )

    @classmethod
    def _recorded_parameters(cls, summary: Summary) -> dict[str, Any]:
        loss = next((it for it, own in REGRESSION_LOSSES.items() if own == summary["loss"]), None)
        return super()._recorded_parameters(summary) | {"loss": loss}

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        super()._set_fitted_attributes(summary, problem)
        self.coef_ = self.coef_.ravel()


def l1_min_c(
    X: Data,
    y: Data,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """The C up to which every weight of `LinearSVC(penalty="l1")` is zero, without class weights.

    Parameters
    ----------
    X : array or sparse matrix
        The rows.
    y : array
        Their labels.
    loss : {"squared_hinge", "log"}, default="squared_hinge"
        "log" gives scikit-learn's bound for its logistic regression.
    fit_intercept : bool, default=True
        As in the model. A free intercept takes the mean label, so the bound is not scikit-learn's.
    intercept_scaling : float, default=1.0
        Counts only for "log".
    """
    options = {"fit_intercept": fit_intercept, "intercept_scaling": intercept_scaling}
    bound = float(svm.l1_min_c(X, y, loss=loss, **options))
    if loss == "log" or not fit_intercept:
        return bound
    X, y = check_X_y(X, y, accept_sparse=["csr", "csc"], dtype=np.float64)
    signs = LabelBinarizer(neg_label=-1).fit_transform(y)
    if (slope := np.abs(X.T @ (signs - signs.mean(axis=0))).max()) == 0:
        raise ValueError("every weight is zero at any C: no feature varies with the labels")
    return float(0.5 / slope)
