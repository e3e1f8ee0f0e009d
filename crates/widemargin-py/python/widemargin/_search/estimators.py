"""Estimators that choose their own C and gamma by cross-validation."""

import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import Tags, indexable
from sklearn.utils.validation import check_is_fitted

from .. import _native, _settings
from .._classification import SVC
from .._estimator import Path, forget_fit
from .._kernel import Kernel
from .._problem import ClassWeight, Data, Problem
from .._regression import SVR
from .pieces import Fold, Piece, SharedData, Workers
from .results import best_first, in_order, tabulate
from .rounds import Gamma, Rounds, Strategy
from .scoring import Scorer, Scoring, check_scorer, resolve_scoring


def distinct(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list of values, not {values!r}")
    numbers = (it if isinstance(it, str) else _settings.number(name, it) for it in values)
    return list(dict.fromkeys(numbers))


@dataclass(kw_only=True, repr=False, eq=False)
class Search(BaseEstimator):
    Cs: Iterable[float] | None = None
    gammas: Iterable[float | str] | None = None
    cv: Any = None
    scoring: str | Scorer | None = None
    search: Literal["grid", "quick"] = "grid"
    search_time: float | None = None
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

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Scores the cells of the grid, and trains the best on all rows.

        Sample weights count in the fits and in the scores. `groups` go to the splitter.
        """
        forget_fit(self)
        is_quick = _settings.choice("search", self.search, ("grid", "quick")) == "quick"
        grid, deadline = self._grid(), time.monotonic() + self._seconds()
        scoring = resolve_scoring(self.scoring, is_classifier(self))[0]
        problem = self._estimator()._problem(X, y, sample_weight)
        if scoring.metric == "roc_auc" and (classes := len(problem.classes)) > 2:
            raise ValueError(f"the scoring 'roc_auc' is for two classes, and y has {classes}")
        for cell in ParameterGrid(grid):
            _native.check(self._estimator().set_params(**cell)._settings(problem.X.shape[1]))

        labels = problem.classes[problem.y.astype(np.intp)] if is_classifier(self) else problem.y
        splitter, rows = check_cv(self.cv, labels, classifier=is_classifier(self)), len(labels)
        numbers = np.arange(rows, dtype=np.min_scalar_type(rows))
        folds = [(numbers[a], numbers[b]) for a, b in splitter.split(*indexable(X, y, groups))]
        rounds, gammas = self._rounds(problem, folds, grid, scoring), grid.get("gamma", ["scale"])
        is_cut_short = False
        if is_quick or self.search_time is not None:
            kernels = list({it.gamma: it for it in map(rounds.settings_for, gammas)}.values())
            kernels.sort(key=lambda settings: settings.gamma or 0)
            seconds = None if self.search_time is None else max(0, deadline - time.monotonic())
            extends = self.Cs is None, self.gammas is None
            strategy = Strategy(kernels, is_quick, *extends, scoring.scorer is not None, seconds)
            is_cut_short = rounds.climb(gammas, strategy)
        else:
            rounds.fill(gammas)
        self.cv_results_ = tabulate(rounds, grid, is_cut_short)
        if is_quick or self.search_time is not None:
            self.cv_results_["n_folds"] = np.array(
                [len(rounds.folds[it]) for it in in_order(rounds, grid)]
            )
        self.n_splits_ = len(folds)
        self._refit(X, y, sample_weight)
        return self

    def _seconds(self) -> float:
        if self.search_time is None:
            return np.inf
        if not (seconds := _settings.number("search_time", self.search_time)) > 0:
            raise ValueError(f"search_time must be positive, not {self.search_time!r}")
        return seconds

    def _rounds(
        self, problem: Problem, folds: list[Fold], grid: dict[str, list[Any]], scoring: Scoring
    ) -> Rounds:
        """Sets up the fits, on the folds that the score is defined on."""
        counted = tuple(
            fold
            for fold, (_, test) in enumerate(folds)
            if not scoring.needs_distinct_targets or len(np.unique(problem.y[test])) > 1
        )
        if not counted:
            raise ValueError(f"no fold has test rows that {self.scoring or 'r2'} is defined on")
        if scoring.scorer:
            check_scorer(scoring.scorer, problem, folds[0][1])

        def settings_for(gamma: Gamma) -> _settings.Settings:
            estimator = self._estimator()
            estimator.gamma = gamma
            return estimator._settings(problem.X.shape[1])

        settings = settings_for("scale")
        whole = Piece(settings, grid["C"], grid.get("epsilon"), scoring, counted, self.n_jobs)
        return Rounds(
            Workers(SharedData(problem, folds), 10 * int(self.verbose)), whole, settings_for
        )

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
        scorer = resolve_scoring(self.scoring, is_classifier(self))[1]
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(scorer(self._best(), X, y, **weights))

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
    scoring : str or callable, default=None
        Any of scikit-learn's scorers that rests on `predict` or `decision_function`, by its name or
        from `make_scorer`. `None` is accuracy.
    search : {"grid", "quick"}, default="grid"
        "quick" climbs the grid instead of filling it, which is many times faster. It may go three
        steps past the ends of the default lists.
    search_time : float, default=None
        About how many seconds the whole search may take, with its final fit.
    cache_size : float, default=1024
        The MiB that each piece of the search may use for kernel values.
    n_jobs : int, default=None
        The number of threads for each piece of the search, and for the final fit.

    Attributes
    ----------
    cv_results_, best_params_, best_score_, best_index_, best_estimator_, n_splits_
        As `GridSearchCV` has them, without the times. Of equal scores, the least C wins, and then
        the least gamma. A quick or a timed search lists only the cells that it tried, with their
        `n_folds`. A cell without all the folds has no mean, and cannot win.
    certificate_ : Certificate
        The certificate of `best_estimator_`.
    """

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
    scoring : str or callable, default=None
        `None` is R².
    """

    epsilons: Iterable[float] | None = None

    score = Search.score

    def _grid(self) -> dict[str, list[Any]]:
        grid = super()._grid()
        if self.epsilons is not None:
            grid["epsilon"] = distinct("epsilons", self.epsilons)
        return grid
