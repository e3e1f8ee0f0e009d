"""Classification with a kernel."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from .. import _native, _settings
from .._problem import Data, Problem
from .._summary import Summary
from .base import Classifier, gives_probabilities
from .glossary import documented
from .kernel import KERNEL_ATTRIBUTES, KernelEstimator

CLASS_ATTRIBUTES = "class_weight_ classes_ probA_ probB_"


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
    probability: bool | str = False

    def _settings(self, features: int) -> _settings.Settings:
        self._has_pairwise_shape()
        _settings.flag("break_ties", self.break_ties)
        _settings.choice("probability", self.probability, (True, False, "deprecated"))
        return replace(super()._settings(features), has_probabilities=gives_probabilities(self))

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
        # A file with the native rule must predict as it does everywhere else.
        self._keeps_rule = problem is None and summary["breaks_ties"]
        sigmoids = np.reshape(self._model.calibration(), (-1, 2))
        self.probA_, self.probB_ = sigmoids[:, 0], -sigmoids[:, 1]
        if problem is not None:
            self.class_weight_ = class_factors(problem)

    def _breaks_ties(self) -> bool:
        if self.break_ties and self._has_pairwise_shape():
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return bool(self.break_ties)

    def _scoring_model(self) -> _native.Model:
        return self._model if self._keeps_rule else self._model.scored_as_in_scikit_learn()

    def _predicting_model(self) -> _native.Model:
        model, breaks_ties = self._fitted_model(), self._breaks_ties()
        if not self._votes:
            return model
        return self._scoring_model() if breaks_ties else model.with_tie_breaking(False)

    def _model_to_save(self) -> _native.Model:
        model, breaks_ties = super()._model_to_save(), self._breaks_ties()
        if not self._votes:
            return model
        # The native rule would predict the most probable class.
        if breaks_ties and self._is_calibrated and not self._keeps_rule:
            warnings.warn("a saved model with probabilities drops break_ties", stacklevel=3)
            breaks_ties = False
        return model.with_tie_breaking(breaks_ties)

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """For two classes, a value for each row, which is positive for `classes_[1]`.

        For more, a score for each class or, under `decision_function_shape="ovo"`, a value for each
        pair of classes, which is positive for the first.
        """
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self._decision_values(X)
        if self._votes and self._has_pairwise_shape():
            return -self._decision_values(X).reshape(-1, len(self.intercept_))
        return self._apply(self._scoring_model().scores, X).reshape(-1, len(self.classes_))


@documented(KERNEL_ATTRIBUTES, CLASS_ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class SVC(KernelClassifier):
    """Support vector classification by C, in place of `sklearn.svm.SVC`.

    `C=float("inf")` is the hard margin.
    """

    _kind = "svc"

    C: float = 1.0


@documented(KERNEL_ATTRIBUTES, CLASS_ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(KernelClassifier):
    """Support vector classification by ν, in place of `sklearn.svm.NuSVC`."""

    _kind = "nu_svc"

    nu: float = 0.5
