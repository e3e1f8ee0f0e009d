"""How a search scores a fold: by a metric of the Rust library, or by one of scikit-learn's scorers.

A fold's model never becomes a Python estimator, so a scorer gets a stand-in with its predictions.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from .._problem import Data, Problem

# The predicted targets or class numbers, the classes that the fold knows, and their scores.
Predictions = tuple[NDArray[np.float64], list[int], NDArray[np.float64]]
Scorer = Callable[..., float]
Scores = NDArray[np.float64]

REFUSAL = "a search takes only scorers that rest on predict or decision_function of the test rows"


def negative_square(errors: Scores) -> Scores:
    return -(errors**2)


@dataclass(frozen=True)
class Scoring:
    # With a `scorer`, it only tells the climb how many folds give a clear score.
    metric: str
    convert: Callable[[Scores], Scores] = np.positive
    # Whether it is undefined on a fold whose test rows all have the same target.
    needs_distinct_targets: bool = False
    scorer: Scorer | None = None


# The first of each is the default.
CLASSIFICATION = {
    "accuracy": Scoring("accuracy"),
    "balanced_accuracy": Scoring("balanced_accuracy"),
    "f1_macro": Scoring("macro_f1"),
    "matthews_corrcoef": Scoring("matthews"),
    "roc_auc": Scoring("roc_auc", needs_distinct_targets=True),
}
REGRESSION = {
    "r2": Scoring("r2", needs_distinct_targets=True),
    "neg_root_mean_squared_error": Scoring("rmse", np.negative),
    "neg_mean_squared_error": Scoring("rmse", negative_square),
    "neg_mean_absolute_error": Scoring("mae", np.negative),
}


def resolve_scoring(given: object, is_classifier: bool) -> tuple[Scoring, Scorer]:
    """The way to score the folds, and scikit-learn's scorer for the same."""
    native = CLASSIFICATION if is_classifier else REGRESSION
    given = next(iter(native)) if given is None else given
    if not isinstance(given, str) and not callable(given):
        raise ValueError(f"scoring must be one scorer or its name, not {given!r}")
    scorer: Scorer = get_scorer(given)
    if isinstance(given, str) and given in native:
        return native[given], scorer
    return Scoring("balanced_accuracy" if is_classifier else "rmse", scorer=scorer), scorer


class HeldOut(BaseEstimator):
    """Stands in for a fold's model, on that fold's test rows alone."""

    def __init__(self, X: Data, predicted: NDArray[Any]) -> None:
        self.X, self.predicted = X, predicted

    def _check(self, X: Data) -> None:
        if X is not self.X:
            raise AttributeError("it predicts other rows")

    def predict(self, X: Data) -> NDArray[Any]:
        self._check(X)
        return self.predicted


class HeldOutRegressor(RegressorMixin, HeldOut):
    pass


class HeldOutClassifier(ClassifierMixin, HeldOut):
    classes_: NDArray[Any]
    scores_: Scores

    def decision_function(self, X: Data) -> Scores:
        self._check(X)
        return self.scores_[:, 1] if len(self.classes_) == 2 else self.scores_


def counted_classes(problem: Problem) -> NDArray[Any]:
    """The classes that have any weight, which are those that the library numbers."""
    totals = np.bincount(problem.y.astype(np.intp), problem.weights, len(problem.classes))
    return np.asarray(problem.classes[totals * np.array(problem.class_weights or 1.0) > 0])


def apply_scorer(
    scorer: Scorer, problem: Problem, test: NDArray[np.integer], found: Predictions
) -> float:
    (predicted, known, scores), X, y = found, problem.X[test], problem.y[test]
    model: HeldOut = HeldOutRegressor(X, predicted)
    if len(problem.classes):
        classes, y = counted_classes(problem), problem.classes[y.astype(np.intp)]
        model = HeldOutClassifier(X, classes[predicted.astype(np.intp)])
        model.classes_, model.scores_ = classes[known], scores.reshape(len(test), len(known))
    weights = {} if problem.weights is None else {"sample_weight": problem.weights[test]}
    result = scorer(model, X, y, **weights)
    if not isinstance(result, Real):
        raise TypeError(f"it returns {result!r}, which is not one number")
    return float(result)


def check_scorer(scorer: Scorer, problem: Problem, test: NDArray[np.integer]) -> None:
    """Tries the scorer on good predictions, so that one that cannot work fails before any fit."""
    # A deviance takes a count of 0 as a target, but not as a prediction.
    y, known, scores = (problem.y[test] + problem.y.mean()) / 2, [], np.empty(0)
    if len(problem.classes):
        classes = counted_classes(problem)
        labels = problem.classes[problem.y[test].astype(np.intp)]
        y = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        # Scores that do not sum to 1 expose a scorer that needs probabilities.
        known, scores = list(range(len(classes))), 3.0 * np.eye(len(classes))[y] - 1.0
    try:
        with warnings.catch_warnings(action="ignore"):
            apply_scorer(scorer, problem, test, (y.astype(np.float64), known, scores))
    except (AttributeError, TypeError, ValueError) as error:
        cause = str(error).replace(HeldOutClassifier.__name__, "a fold's model")
        cause = cause.replace(HeldOutRegressor.__name__, "a fold's model")
        reason = f"{cause} ({REFUSAL})" if isinstance(error, AttributeError) else cause
        raise ValueError(f"the scoring {scorer!r} cannot be used: {reason}") from error
