"""Outlier detection."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from .._problem import Data, Problem
from .._summary import Summary
from .base import gives_probabilities
from .glossary import documented
from .kernel import KERNEL_ATTRIBUTES, KernelEstimator


@documented(KERNEL_ATTRIBUTES, "offset_")
@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(OutlierMixin, KernelEstimator):
    """A boundary around most of the training rows, in place of `sklearn.svm.OneClassSVM`.

    A row on the boundary, to within the tolerance, is an inlier.
    """

    _kind = "one_class"

    nu: float = 0.5

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Trains on the rows of `X`, and ignores `y`."""
        return self._fit(X, None, sample_weight)

    def _problem(self, X: Data, y: None, sample_weight: Data) -> Problem:
        return Problem.of_targets(self._validate(X, y)[0], [], sample_weight)

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        super()._set_fitted_attributes(summary, problem)
        self.offset_ = -self.intercept_

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """A value for each row, which is negative for an outlier."""
        return self._decision_values(X)

    def score_samples(self, X: Data) -> NDArray[np.float64]:
        """The decision values, before `offset_` is taken off."""
        return self._decision_values(X) + float(self.offset_[0])

    def predict(self, X: Data) -> NDArray[Any]:
        """1 for each inlier, and -1 for each outlier."""
        return np.where(self._apply(self._fitted_model().are_inliers, X), 1, -1)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """The probabilities of an outlier and an inlier, if the model's file had them."""
        inlier = self._apply(self._model.probabilities, X)
        return np.column_stack([1 - inlier, inlier])
