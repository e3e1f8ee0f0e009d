"""What all the searches share: folds, rounds of fits, and a final fit."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import Tags, indexable
from sklearn.utils.validation import check_is_fitted

from .. import _native, _settings
from .._estimators.base import Estimator, Path, forget_fit
from .._estimators.glossary import EVERY_FIT
from .._problem import Data, Problem
from .._progress import SearchBar
from .pieces import Fold, Piece, SharedData, Workers
from .results import best_first, in_order, tabulate
from .rounds import Gamma, Rounds, Strategy
from .scoring import Scorer, Scoring, check_scorer, resolve_scoring

Grid = dict[str, list[Any]]


@_settings.parameter_errors()
def distinct(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list of values, not {values!r}")
    numbers = (it if isinstance(it, str) else _settings.number(name, it) for it in values)
    return list(dict.fromkeys(numbers))


@dataclass(kw_only=True, repr=False, eq=False)
class Search(BaseEstimator, ABC):
    Cs: Iterable[float] | None = None
    cv: Any = None
    scoring: str | Scorer | None = None
    search: Literal["grid", "quick"] = "grid"
    search_time: float | None = None
    verbose: bool | int = False
    n_jobs: int | None = None

    @abstractmethod
    def _default_estimator(self) -> Estimator: ...

    def _estimator(self, **cell: Any) -> Estimator:
        estimator = self._default_estimator()
        shared = estimator.get_params().keys() & self.get_params(deep=False).keys()
        estimator.set_params(**{name: getattr(self, name) for name in shared}, **cell)
        return estimator

    def _grid(self, problem: Problem) -> Grid:
        grid = {"C": distinct("Cs", _native.USUAL_C if self.Cs is None else self.Cs)}
        if (epsilons := getattr(self, "epsilons", None)) is not None:
            grid["epsilon"] = distinct("epsilons", epsilons)
        return grid

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Scores the cells of the grid, and trains the best on all rows.

        Sample weights count in the fits and in the scores. `groups` go to the splitter.
        """
        forget_fit(self)
        with _settings.parameter_errors():
            is_quick = _settings.choice("search", self.search, ("grid", "quick")) == "quick"
            deadline = time.monotonic() + self._seconds()
            scoring = resolve_scoring(self.scoring, is_classifier(self))[0]
        problem = self._estimator()._training_problem(X, y, sample_weight)
        if scoring.metric == "roc_auc" and (classes := len(problem.classes)) > 2:
            raise ValueError(f"the scoring 'roc_auc' is for two classes, and y has {classes}")
        for cell in ParameterGrid(grid := self._grid(problem)):
            self._estimator(**cell)._checked_settings(problem.X.shape[1])

        labels = problem.classes[problem.y.astype(np.intp)] if is_classifier(self) else problem.y
        splitter, rows = check_cv(self.cv, labels, classifier=is_classifier(self)), len(labels)
        numbers = np.arange(rows, dtype=np.min_scalar_type(rows))
        folds = [(numbers[a], numbers[b]) for a, b in splitter.split(*indexable(X, y, groups))]
        rounds, gammas = self._rounds(problem, folds, grid, scoring), grid.get("gamma", ["scale"])
        climbs, is_cut_short = is_quick or self.search_time is not None, False
        with ExitStack() as stack:
            if self.verbose:
                fits = None if climbs else len(ParameterGrid(grid)) * len(rounds.whole.folds)
                rounds.bar = stack.enter_context(closing(SearchBar(type(self).__name__, fits)))
            if climbs:
                kernels = list({it.gamma: it for it in map(rounds.settings_for, gammas)}.values())
                kernels.sort(key=lambda settings: settings.gamma or 0)
                seconds = None if self.search_time is None else max(0, deadline - time.monotonic())
                extends = self.Cs is None, getattr(self, "gammas", None) is None
                is_cut_short = rounds.climb(gammas, Strategy(kernels, is_quick, *extends, seconds))
            else:
                rounds.fill(gammas)
        self.cv_results_ = tabulate(rounds, grid, is_cut_short)
        if climbs:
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

    def _rounds(self, problem: Problem, folds: list[Fold], grid: Grid, scoring: Scoring) -> Rounds:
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
            cell = {"gamma": gamma} if "gamma" in grid else {}
            return self._estimator(**cell)._settings(problem.X.shape[1])

        settings = settings_for("scale")
        whole = Piece(settings, grid["C"], grid.get("epsilon"), scoring, counted, self.n_jobs)
        return Rounds(Workers(SharedData(problem, folds)), whole, settings_for)

    def _refit(self, X: Data, y: Data, sample_weight: Data) -> None:
        """Fits the best cell on all rows. That can fail though every fold worked: try the next."""
        ranking = best_first(self.cv_results_)
        for index in ranking:
            cell = self.cv_results_["params"][index]
            try:
                best = self._estimator(**cell).fit(X, y, sample_weight)
                break
            except ValueError as error:
                if index == ranking[-1]:
                    raise
                warnings.warn(f"on all rows at {cell}, {error}", FitFailedWarning, stacklevel=3)
        self.best_index_, self.best_params_ = index, cell
        self.best_score_ = float(self.cv_results_["mean_test_score"][index])
        for name in (*EVERY_FIT.split(), "classes_", "coef_", "gamma_", "intercept_"):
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
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags
