"""Estimators that choose their own C and gamma by cross-validation."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import Tags, indexable
from sklearn.utils.validation import check_is_fitted

from .. import _native, _settings
from .._classification import SVC
from .._estimator import Path, forget_fit
from .._kernel import Kernel
from .._problem import ClassWeight, Data
from .._regression import SVR
from .pieces import Piece, SharedData, score_all, split
from .results import Parameters, best_first, tabulate


class Scoring(NamedTuple):
    """How to get one of scikit-learn's scores from a metric of the Rust library."""

    metric: str
    convert: Callable[[NDArray[np.float64]], NDArray[np.float64]] = np.positive
    # Whether it is undefined on a fold whose test rows all have the same target.
    needs_distinct_targets: bool = False


def distinct(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list of values, not {values!r}")
    numbers = (it if isinstance(it, str) else _settings.number(name, it) for it in values)
    return list(dict.fromkeys(numbers))


@dataclass(kw_only=True, repr=False, eq=False)
class Search(BaseEstimator):
    _scorings: ClassVar[dict[str, Scoring]]

    Cs: Iterable[float] | None = None
    gammas: Iterable[float | str] | None = None
    cv: Any = None
    scoring: str | None = None
    kernel: Kernel = "rbf"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 1024
    max_iter: int = -1
    verbose: bool | int = False
    n_jobs: int | None = None

    def _estimator(self) -> SVC | SVR:
        estimator = SVC(break_ties=True) if is_classifier(self) else SVR()
        shared = estimator.get_params().keys() & self.get_params(deep=False).keys()
        estimator.set_params(**{name: getattr(self, name) for name in shared})
        return estimator

    def _grid(self) -> dict[str, list[Any]]:
        grid = {"C": distinct("Cs", _native.USUAL_C if self.Cs is None else self.Cs)}
        if self.kernel in ("rbf", "poly", "sigmoid"):
            given = self.gammas
            grid["gamma"] = distinct("gammas", _native.USUAL_GAMMA if given is None else given)
        elif self.gammas is not None:
            raise ValueError(f"there are gammas, but the kernel {self.kernel!r} takes none")
        return grid

    def _scoring(self) -> str:
        name = next(iter(self._scorings)) if self.scoring is None else self.scoring
        return str(_settings.choice("scoring", name, self._scorings))

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Scores every cell of the grid, and trains the best on all rows.

        Sample weights count in the fits and in the scores. `groups` go to the splitter.
        """
        forget_fit(self)
        grid, scoring = self._grid(), self._scorings[self._scoring()]
        cells: list[Parameters] = list(ParameterGrid(grid))
        problem = self._estimator()._problem(X, y, sample_weight)
        if scoring.metric == "roc_auc" and (classes := len(problem.classes)) > 2:
            raise ValueError(f"the scoring 'roc_auc' is for two classes, and y has {classes}")
        for cell in cells:
            _native.check(self._estimator().set_params(**cell)._settings(problem.X.shape[1]))

        labels = problem.classes[problem.y.astype(np.intp)] if is_classifier(self) else problem.y
        splitter, rows = check_cv(self.cv, labels, classifier=is_classifier(self)), len(labels)
        numbers = np.arange(rows, dtype=np.min_scalar_type(rows))
        folds = [(numbers[a], numbers[b]) for a, b in splitter.split(*indexable(X, y, groups))]
        scored = [
            fold
            for fold, (_, test) in enumerate(folds)
            if not scoring.needs_distinct_targets or len(np.unique(problem.y[test])) > 1
        ]
        if not scored:
            raise ValueError(f"no fold has test rows that {self._scoring()} is defined on")

        scores = self._scores(SharedData(problem, folds), scored, grid, cells, scoring.metric)
        self.cv_results_ = tabulate(cells, scoring.convert(scores), scored)
        self.n_splits_ = len(folds)
        self._refit(X, y, sample_weight)
        return self

    def _scores(
        self,
        shared: SharedData,
        folds: list[int],
        grid: dict[str, list[Any]],
        cells: list[Parameters],
        metric: str,
    ) -> NDArray[np.float64]:
        rows, features = shared.problem.X.shape
        gammas, pieces = [], []
        for gamma in grid.get("gamma", ["scale"]):
            settings = self._estimator().set_params(gamma=gamma)._settings(features)
            whole = Piece(settings, grid["C"], grid.get("epsilon"), metric, (*folds,), self.n_jobs)
            parts = split(whole, rows)
            gammas += [gamma] * len(parts)
            pieces += parts
        outcomes = score_all(pieces, shared, 10 * int(self.verbose))

        # Without `epsilons`, a regression's cells have the default epsilon and no key for it.
        index = {
            (cell["C"], cell.get("epsilon"), cell.get("gamma", "scale")): position
            for position, cell in enumerate(cells)
        }
        scores, failures = np.full((len(cells), len(shared.folds)), np.nan), {}
        for gamma, piece, outcome in zip(gammas, pieces, outcomes, strict=True):
            for c, epsilon, fold_scores, failure in outcome:
                position = index[c, epsilon if piece.epsilon else None, gamma]
                scores[position, piece.folds] = np.array(fold_scores, np.float64)
                if failure:
                    failures[position] = failure

        has_no_score = np.isnan(scores[:, folds]).any(axis=1)
        if has_no_score.all():
            cause = next(iter(failures.values()), "some fold's test rows have no weight")
            raise ValueError(f"no cell of the grid has a score: {cause}")
        for category, is_unscored in [(FitFailedWarning, True), (ConvergenceWarning, False)]:
            if failed := sorted(k for k in failures if has_no_score[k] == is_unscored):
                first = f"at {cells[failed[0]]}, {failures[failed[0]]}"
                message = f"{len(failed)} of {len(cells)} cells did not converge; {first}"
                warnings.warn(message, category, stacklevel=3)
        return scores

    def _refit(self, X: Data, y: Data, sample_weight: Data) -> None:
        """Fits the best cell on all rows. That can fail though every fold worked: try the next."""
        ranking = best_first(self.cv_results_)
        for index in ranking:
            cell = self.cv_results_["params"][index]
            try:
                best = self._estimator().set_params(**cell).fit(X, y, sample_weight)
                break
            except ValueError as error:
                if index == ranking[-1]:
                    raise
                warnings.warn(f"on all rows at {cell}, {error}", FitFailedWarning, stacklevel=3)
        self.best_index_, self.best_params_ = index, cell
        self.best_score_ = float(self.cv_results_["mean_test_score"][index])
        for name in ["certificate_", "classes_", "feature_names_in_", "n_features_in_", "n_iter_"]:
            if hasattr(best, name):
                setattr(self, name, getattr(best, name))
        self.best_estimator_ = best

    def _best(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def predict(self, X: Data) -> NDArray[Any]:
        """The predictions of `best_estimator_`."""
        return np.asarray(self._best().predict(X))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The score of `best_estimator_`, by `scoring`."""
        return float(get_scorer(self._scoring())(self._best(), X, y, sample_weight=sample_weight))

    def save(self, path: Path) -> None:
        """Writes the model file of `best_estimator_`."""
        self._best().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class SVCCV(ClassifierMixin, Search):
    """An `SVC` that chooses C and gamma, far faster than `GridSearchCV` would.

    The cells of one gamma share their kernel values, and each starts from the last one's solution.
    The gammas go through joblib: see `joblib.parallel_config`. The other parameters are `SVC`'s.

    Parameters
    ----------
    Cs : list of float, default=None
        The values of C. `None` is 2**-5, 2**-3, ... 2**15.
    gammas : list of float, "scale" or "auto", default=None
        The values of gamma. `None` is 2**-15, 2**-13, ... 2**3, which suits scaled features.
    cv : int, splitter or iterable, default=None
        As for `GridSearchCV`. `None` is five stratified folds.
    scoring : {"accuracy", "balanced_accuracy", "f1_macro", "roc_auc"}, default=None
        `None` is accuracy.
    cache_size : float, default=1024
        The MiB that each piece of the search may use for kernel values.
    n_jobs : int, default=None
        The number of threads for each piece of the search, and for the final fit.

    Attributes
    ----------
    cv_results_, best_params_, best_score_, best_index_, best_estimator_, n_splits_
        As `GridSearchCV` has them, without the times. Of equal scores, the least C wins, and then
        the least gamma.
    certificate_ : Certificate
        The certificate of `best_estimator_`.
    """

    _scorings: ClassVar[dict[str, Scoring]] = {
        "accuracy": Scoring("accuracy"),
        "balanced_accuracy": Scoring("balanced_accuracy"),
        "f1_macro": Scoring("macro_f1"),
        "roc_auc": Scoring("roc_auc", needs_distinct_targets=True),
    }

    class_weight: ClassWeight = None
    random_state: _settings.RandomState = None

    score = Search.score

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """The decision values of `best_estimator_`."""
        return np.asarray(self._best().decision_function(X))


@dataclass(kw_only=True, repr=False, eq=False)
class SVRCV(RegressorMixin, Search):
    """An `SVR` that chooses C, gamma and epsilon. It differs from `SVCCV` only as follows.

    Parameters
    ----------
    epsilons : list of float, default=None
        The values of epsilon. `None` keeps `SVR`'s 0.1.
    scoring : {"r2", "neg_root_mean_squared_error", "neg_mean_squared_error"}, default=None
        `None` is R².
    """

    _scorings: ClassVar[dict[str, Scoring]] = {
        "r2": Scoring("r2", needs_distinct_targets=True),
        "neg_root_mean_squared_error": Scoring("rmse", np.negative),
        "neg_mean_squared_error": Scoring("rmse", lambda errors: -(errors**2)),
    }

    epsilons: Iterable[float] | None = None

    score = Search.score

    def _grid(self) -> dict[str, list[Any]]:
        grid = super()._grid()
        if self.epsilons is not None:
            grid["epsilon"] = distinct("epsilons", self.epsilons)
        return grid
