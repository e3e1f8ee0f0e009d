"""What all the estimators share: a fit, a model and its file."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native, _settings
from .._certificate import certificate_of
from .._problem import (
    ZERO_COPY_FORMATS,
    ClassWeight,
    Data,
    Problem,
    Rows,
    borrow,
    column_means,
    storable_labels,
)
from .._progress import fit_bar
from .._settings import Settings
from .._summary import Summary
from .._table import Table
from .glossary import ATTRIBUTES

Path = str | PathLike[str]
# They are listed by name, because a subclass may have fitted attributes that must be kept.
PRIVATE_ATTRIBUTES = "_gamma _is_calibrated _label _means _model _table _training_rows"


def forget_fit(estimator: BaseEstimator) -> None:
    """Clears the last fit, so that a failed one cannot pair the old model with new columns."""
    for name in (*ATTRIBUTES, *PRIVATE_ATTRIBUTES.split()):
        vars(estimator).pop(name, None)


def gives_probabilities(estimator: BaseEstimator) -> bool:
    """By its parameter if it has one, and otherwise by the file that it came from."""
    flag = getattr(estimator, "probability", getattr(estimator, "_is_calibrated", False))
    return flag != "deprecated" and bool(flag)


# The estimators are dataclasses only for the constructors, which store each parameter unchanged.
@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, ABC):
    _kind: ClassVar[str]

    verbose: bool | int = False
    n_jobs: int | None = None

    @abstractmethod
    def _settings(self, features: int) -> Settings:
        """Checks the parameters, and returns them as the Rust library's settings."""

    @abstractmethod
    def _problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        """Checks the training data, and returns it in the form that the Rust library takes."""

    @abstractmethod
    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        """Sets the attributes of this class. `problem` is `None` for a model from a file."""

    def _checked_settings(self, features: int) -> Settings:
        with _settings.parameter_errors():
            _native.check(settings := self._settings(features))
        return settings

    def _training_problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        """The problem, with whatever the kernel adds to it."""
        return self._problem(X, y, sample_weight)

    @classmethod
    def _recorded_parameters(cls, summary: Summary) -> dict[str, Any]:
        """The parameters that a model records, by scikit-learn's names. `None` is unknown."""
        return {
            "kernel": summary["kernel"],
            "gamma": summary["gamma"],
            "degree": summary["degree"],
            "coef0": summary["coef0"],
            "assume_psd": summary["kernel"] == "precomputed" and summary["is_psd"],
            "C": summary["c"],
            "nu": summary["nu"],
            "epsilon": summary["epsilon"],
            "tol": summary["tolerance"],
            "loss": summary["loss"],
            "penalty": summary["penalty"],
            "probability": summary["has_probabilities"],
            "fit_intercept": summary["has_bias"],
            "break_ties": summary["breaks_ties"] and len(summary["classes"]) > 2,
        }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Trains on the rows of `X`. A sample weight of k counts as k copies of its row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Data, y: Data, sample_weight: Data) -> Self:
        forget_fit(self)
        problem = self._training_problem(X, y, sample_weight)
        has_names = hasattr(self, "feature_names_in_")
        # A file with column names needs the means. In a pipeline only the scaler has the names, and
        # hands on a dense array.
        if (
            has_names or not issparse(problem.X)
        ) and not self.__sklearn_tags__().input_tags.pairwise:
            self._means = column_means(problem.X)
            self._label = y.name if isinstance(getattr(y, "name", None), str) else None
            if has_names:
                columns = list(zip(self.feature_names_in_, self._means.tolist(), strict=True))
                problem = replace(problem, columns=columns, label=self._label)
        settings = self._checked_settings(problem.X.shape[1])
        with fit_bar(type(self).__name__, bool(self.verbose)) as show:
            model = _native.fit(settings, problem, self._threads(), show)
        summary = self._set_model(model, problem)
        if self.verbose:
            print(f"[widemargin] {summary['report']}")
        if summary["warning"]:
            warnings.warn(summary["warning"], ConvergenceWarning, stacklevel=3)
        return self

    def _set_model(self, model: _native.Model, problem: Problem | None) -> Summary:
        summary = model.summary()
        self._model, self.certificate_ = model, certificate_of(summary)
        self._is_calibrated = summary["has_probabilities"]
        self._set_fitted_attributes(summary, problem)
        return summary

    def _threads(self) -> int:
        return _settings.threads(self.n_jobs)

    def _validate(self, X: Data, y: Data) -> tuple[Data, Data]:
        """Also records the columns. `y` may be `None` only if the estimator has no targets."""
        checked = validate_data(self, X, y, **ZERO_COPY_FORMATS)
        return (checked, None) if y is None else (checked[0], checked[1])

    def _batches(self, X: Data) -> Iterable[Data]:
        """The checked rows to predict, in the form that the model takes."""
        if hasattr(self, "_table") and (features := self._table.encode(X)) is not None:
            return [check_array(features, input_name="X")]
        return [validate_data(self, X, reset=False, **ZERO_COPY_FORMATS)]

    def _apply(self, predict: Callable[[Rows, int], NDArray[Any]], X: Data) -> NDArray[Any]:
        """What a method of a model gives for each row, as a flat array in row-major order."""
        parts = [predict(borrow(rows), self._threads()) for rows in self._batches(X)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _fitted_model(self) -> _native.Model:
        check_is_fitted(self)
        return self._model

    def _decision_values(self, X: Data) -> NDArray[np.float64]:
        return self._apply(self._fitted_model().decision_values, X)

    def _weights(self, summary: Summary) -> csr_array:
        return csr_array(self._model.weights(), (len(summary["machines"]), summary["features"]))

    def save(self, path: Path) -> None:
        """Writes a model file, which the Rust library and the command line also read."""
        self._model_to_save().save(path)

    def _model_to_save(self) -> _native.Model:
        return self._fitted_model()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a model file of this kind, ours or LIBSVM's. `widemargin.load` takes any kind."""
        return cls._from_model(_native.Model.load(path))

    @classmethod
    def _from_model(cls, model: _native.Model) -> Self:
        summary, estimator = model.summary(), cls()
        if not cls._can_hold(summary):
            found = f"a model of the kind {summary['kind']} with the {summary['kernel']} kernel"
            raise ValueError(f"{cls.__name__} cannot hold {found}; use widemargin.load")
        if summary["may_be_cut_short"]:
            message = "the model's last line has no line break, so the file may be cut short"
            warnings.warn(message, stacklevel=3)
        params = estimator.get_params()
        known = cls._recorded_parameters(summary).items()
        estimator.set_params(**{k: v for k, v in known if k in params and v is not None})
        # A LIBSVM file records neither C nor nu, and its number of features is only a lower bound.
        if summary["c"] or summary["nu"]:
            estimator.n_features_in_ = summary["features"]
        if summary["feature_names"]:
            estimator.feature_names_in_ = np.array(summary["feature_names"], object)
            if columns := summary["columns"]:
                names, fills_missing = summary["feature_names"], summary["fills_missing"]
                estimator._table = Table(model, columns, names, fills_missing)
        estimator._set_model(model, None)
        return estimator

    @classmethod
    def _can_hold(cls, summary: Summary) -> bool:
        return summary["kind"] == cls._kind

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
        return Problem.of_labels(*self._validate(X, y), sample_weight, self.class_weight)

    def _set_model(self, model: _native.Model, problem: Problem | None) -> Summary:
        summary = super()._set_model(model, problem)
        if problem is None:
            self.classes_ = np.array(summary["classes"])
        else:
            # A class without weight is not in the model.
            self.classes_ = problem.classes[np.isin(problem.labels, summary["classes"])]
        return summary

    def _predicting_model(self) -> _native.Model:
        """The model, with the tie-breaking rule that `predict` follows."""
        return self._fitted_model()

    def _model_to_save(self) -> _native.Model:
        model = super()._model_to_save()
        if storable_labels(self.classes_) is None:
            raise ValueError("a model file's labels are integers, text or booleans; pickle this")
        return model

    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each row."""
        positions = self._apply(self._predicting_model().classify, X)
        classes: NDArray[Any] = self.classes_[positions]
        return classes

    @available_if(gives_probabilities)
    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """The probability of each class. It needs `probability=True`, or a file that has them."""
        model = self._fitted_model()
        if not self._is_calibrated:
            raise NotFittedError("this model was fitted without probability=True")
        return self._apply(model.probabilities, X).reshape(-1, len(self.classes_))

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: Data) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        logarithms: NDArray[np.float64] = np.log(self.predict_proba(X))
        return logarithms


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, Estimator):
    C: float = 1.0

    def _problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        return Problem.of_targets(*self._validate(X, y), sample_weight)

    def predict(self, X: Data) -> NDArray[np.float64]:
        """The value for each row."""
        return self._decision_values(X)
