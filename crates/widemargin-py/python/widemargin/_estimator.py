"""What all the estimators share: a fit, a model and its file."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native, _settings
from ._certificate import certify
from ._problem import BORROWABLE, ClassWeight, Data, Problem, Rows, borrow, storable
from ._summary import Facts

Path = str | PathLike[str]
# By name, because a subclass may have fitted attributes of its own.
FITTED = """
    _model _training_rows best_estimator_ best_index_ best_params_ best_score_ certificate_
    class_weight_ classes_ coef_ cv_results_ dual_coef_ feature_names_in_ fit_status_ intercept_
    n_features_in_ n_iter_ n_splits_ n_support_ offset_ shape_fit_ support_ support_vectors_
"""


def forget_fit(estimator: BaseEstimator) -> None:
    """So that a fit that fails does not leave the last one's model under its own columns."""
    for name in FITTED.split():
        vars(estimator).pop(name, None)


# The estimators are dataclasses for their constructors alone, which store each parameter untouched.
@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, ABC):
    _kind: ClassVar[str]

    verbose: bool | int = False
    n_jobs: int | None = None

    @abstractmethod
    def _settings(self, features: int) -> _settings.Settings:
        """Checks the parameters."""

    @abstractmethod
    def _problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        """Checks the training data."""

    @abstractmethod
    def _describe(self, facts: Facts, problem: Problem | None) -> None:
        """Sets the fitted attributes of its own. A model from a file has no problem."""

    @classmethod
    def _parameters(cls, facts: Facts) -> dict[str, Any]:
        """Those that a model records, where the class has them. None is unknown."""
        return {
            "kernel": facts["kernel"],
            "gamma": facts["gamma"],
            "degree": facts["degree"],
            "coef0": facts["coef0"],
            "C": facts["c"],
            "nu": facts["nu"],
            "epsilon": facts["epsilon"],
            "tol": facts["tolerance"],
            "loss": facts["loss"],
            "fit_intercept": facts["has_bias"],
            "break_ties": facts["breaks_ties"] and len(facts["classes"]) > 2,
        }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Trains on the rows of `X`. A sample weight of k counts as k copies of its row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Data, y: Data, sample_weight: Data) -> Self:
        forget_fit(self)
        problem = self._problem(X, y, sample_weight)
        if hasattr(self, "feature_names_in_") and not self.__sklearn_tags__().input_tags.pairwise:
            means = np.ravel(problem.X.mean(axis=0, dtype=np.float64)).tolist()
            columns = list(zip(self.feature_names_in_, means, strict=True))
            label = y.name if isinstance(getattr(y, "name", None), str) else None
            problem = replace(problem, columns=columns, label=label)
        model = _native.fit(self._settings(problem.X.shape[1]), problem, self._threads())
        facts = self._adopt(model, problem)
        if self.verbose:
            print(f"[widemargin] {facts['report']}")
        if facts["complaint"]:
            warnings.warn(facts["complaint"], ConvergenceWarning, stacklevel=3)
        return self

    def _adopt(self, model: _native.Model, problem: Problem | None) -> Facts:
        facts = model.facts()
        self._model, self.certificate_ = model, certify(facts)
        self._describe(facts, problem)
        return facts

    def _threads(self) -> int:
        return _settings.threads(self.n_jobs)

    def _checked(self, X: Data, y: Data) -> tuple[Data, Data]:
        """Also notes the columns. `y` may be `None` only where there are no targets."""
        checked = validate_data(self, X, y, **BORROWABLE)
        return (checked, None) if y is None else (checked[0], checked[1])

    def _rows(self, X: Data) -> Rows:
        check_is_fitted(self)
        return borrow(validate_data(self, X, reset=False, **BORROWABLE))

    def _decision_values(self, X: Data) -> NDArray[np.float64]:
        """Row after row."""
        rows = self._rows(X)
        return self._model.decision_values(rows, self._threads())

    def _weights(self, facts: Facts) -> csr_array:
        return csr_array(self._model.weights(), (len(facts["machines"]), facts["features"]))

    def save(self, path: Path) -> None:
        """Writes a model file, which the Rust library and the command line also read."""
        check_is_fitted(self)
        self._model_to_save().save(path)

    def _model_to_save(self) -> _native.Model:
        return self._model

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a model file of this kind, ours or LIBSVM's. `widemargin.load` takes any kind."""
        return cls._around(_native.Model.load(path))

    @classmethod
    def _around(cls, model: _native.Model) -> Self:
        facts, estimator = model.facts(), cls()
        if not cls._can_hold(facts):
            found = f"a model of the kind {facts['kind']} with the {facts['kernel']} kernel"
            raise ValueError(f"{cls.__name__} cannot hold {found}; use widemargin.load")
        if facts["may_be_cut_short"]:
            doubt = "the model's last line has no line break, so the file may be cut short"
            warnings.warn(doubt, stacklevel=3)
        own = estimator.get_params()
        known = cls._parameters(facts).items()
        estimator.set_params(**{k: value for k, value in known if k in own and value is not None})
        # LIBSVM's files record neither the settings nor the width.
        if facts["c"] or facts["nu"]:
            estimator.n_features_in_ = facts["features"]
        if facts["feature_names"]:
            estimator.feature_names_in_ = np.array(facts["feature_names"], object)
        estimator._adopt(model, None)
        return estimator

    @classmethod
    def _can_hold(cls, facts: Facts) -> bool:
        return facts["kind"] == cls._kind

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, Estimator):
    class_weight: ClassWeight = None
    random_state: _settings.RandomState = None

    def _problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        return Problem.of_labels(*self._checked(X, y), sample_weight, self.class_weight)

    def _adopt(self, model: _native.Model, problem: Problem | None) -> Facts:
        facts = super()._adopt(model, problem)
        if problem is None:
            self.classes_ = np.array(facts["classes"])
        else:
            # A class without weight is not in the model.
            self.classes_ = problem.classes[np.isin(problem.labels, facts["classes"])]
        return facts

    def _decider(self) -> _native.Model:
        """The model under the rule that `predict` follows."""
        return self._model

    def _model_to_save(self) -> _native.Model:
        if storable(self.classes_) is None:
            raise ValueError("a model file's labels are integers, text or booleans; pickle this")
        return self._decider()

    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each row."""
        rows = self._rows(X)
        return self.classes_[self._decider().classify(rows, self._threads())]
