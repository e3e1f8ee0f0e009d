"""Classification with a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils import compute_class_weight

from . import _native, _settings
from ._estimator import Classifier
from ._kernel import KernelEstimator
from ._problem import Data, Problem
from ._summary import Summary


def is_pairwise(summary: Summary) -> bool:
    """Whether the model is one-vs-one. Only a model from a file can be one-vs-rest."""
    return summary["multiclass"] == "ovo" or len(summary["classes"]) <= 2


def class_factors(problem: Problem) -> NDArray[np.float64]:
    """The factor on C of each class that has any weight, for `class_weight_`."""
    totals = np.bincount(problem.y.astype(np.intp), problem.weights, len(problem.classes))
    factors = np.array(problem.class_weights or np.ones(len(totals)))
    kept = np.flatnonzero(totals * factors)
    if problem.is_balanced:
        factors[kept] = compute_class_weight(
            "balanced", classes=kept, y=kept, sample_weight=totals[kept]
        )
    return factors[kept]


@dataclass(kw_only=True, repr=False, eq=False)
class KernelClassifier(Classifier, KernelEstimator):
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    def _settings(self, features: int) -> _settings.Settings:
        self._has_pairwise_shape()
        _settings.flag("break_ties", self.break_ties)
        return super()._settings(features)

    def _has_pairwise_shape(self) -> bool:
        shape = self.decision_function_shape
        return bool(_settings.choice("decision_function_shape", shape, ("ovr", "ovo")) == "ovo")

    def _sign(self, summary: Summary) -> float:
        # With more than two classes, scikit-learn takes the lesser of each pair as positive.
        return -1.0 if is_pairwise(summary) and len(summary["classes"]) > 2 else 1.0

    def _sort_support(self, summary: Summary, coefficients: csr_array) -> tuple[NDArray[Any], Data]:
        """As in LIBSVM, vectors are sorted by class, with a coefficient for each other class."""
        if not is_pairwise(summary):
            return super()._sort_support(summary, coefficients)
        classes, terms = len(summary["classes"]), coefficients.tocoo()
        lesser, greater = (side[terms.row] for side in np.triu_indices(classes, 1))
        own = np.where(terms.data > 0, greater, lesser)
        other = lesser + greater - own
        class_of = np.zeros(terms.shape[1], np.intp)
        class_of[terms.col] = own
        dual = np.zeros((classes - 1, len(class_of)))
        dual[other - (other > own), terms.col] = terms.data
        order = np.argsort(class_of, kind="stable")
        self.n_support_ = np.bincount(class_of, minlength=classes).astype(np.int32)
        return order, dual[:, order]

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        super()._set_fitted_attributes(summary, problem)
        # Whether the model predicts by one-vs-one votes among more than two classes.
        self._votes = self._sign(summary) < 0
        if problem is not None:
            self.class_weight_ = class_factors(problem)

    def _predicting_model(self) -> _native.Model:
        if self.break_ties and self._has_pairwise_shape():
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return self._model.with_tie_breaking(bool(self.break_ties)) if self._votes else self._model

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """For two classes, a value for each row, which is positive for `classes_[1]`.

        For more, a score for each class or, under `decision_function_shape="ovo"`, a value for each
        pair of classes, which is positive for the first.
        """
        rows, threads, classes = self._rows(X), self._threads(), len(self.classes_)
        if classes == 2:
            return self._model.decision_values(rows, threads)
        if self._votes and self._has_pairwise_shape():
            return -self._model.decision_values(rows, threads).reshape(-1, len(self.intercept_))
        return self._model.with_tie_breaking(True).scores(rows, threads).reshape(-1, classes)


@dataclass(kw_only=True, repr=False, eq=False)
class SVC(KernelClassifier):
    """Support vector classification by C, in place of `sklearn.svm.SVC`.

    It has that class's parameters and fitted attributes, and these.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on margin violations. `float("inf")` is the hard margin.
    n_jobs : int, default=None
        The number of threads, which changes no result. `None` is one for each core or, in a worker
        process of joblib or Dask, that worker's share. -1 is all of them, and -2 all but one.

    Attributes
    ----------
    certificate_ : Certificate
        Why the fit stopped, and how near the optimum it is.
    """

    _kind = "svc"

    C: float = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(KernelClassifier):
    """Support vector classification by ν, in place of `sklearn.svm.NuSVC`.

    It has that class's parameters and fitted attributes, and `n_jobs` and `certificate_` as `SVC`
    has them.
    """

    _kind = "nu_svc"

    nu: float = 0.5
