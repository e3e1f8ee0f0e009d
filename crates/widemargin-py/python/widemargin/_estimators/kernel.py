"""What the estimators with a kernel share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.utils import Tags, check_array, check_X_y, indexable

from .. import _native, _settings
from .._problem import ZERO_COPY_FORMATS, Data, Problem
from .._summary import Summary
from .base import Estimator
from .block_kernel import BlockKernel, Blocks, against_support, count

Kernel = str | Callable[[Data, Data], Data]
# Whether each kernel has a gamma.
KERNELS = dict(_native.kernels())
KERNEL_ATTRIBUTES = (
    "coef_ dual_coef_ fit_status_ gamma_ intercept_ n_support_ shape_fit_ support_ support_vectors_"
)


def as_sparse(matrix: Data) -> Data:
    """Converts to the sparse class that scikit-learn is configured to return."""
    return (csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix)(matrix)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(Estimator):
    kernel: Kernel = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    max_iter: int = -1
    assume_psd: bool = False

    def _settings(self, features: int) -> _settings.Settings:
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        return _settings.Settings(
            kind=self._kind,
            kernel=_settings.choice("kernel", kernel, KERNELS),
            degree=_settings.integer("degree", self.degree, 0, 1000),
            gamma=_settings.gamma(self.gamma, features),
            coef0=_settings.number("coef0", self.coef0),
            tolerance=_settings.number("tol", self.tol),
            shrinking=_settings.flag("shrinking", self.shrinking),
            memory=_settings.memory(self.cache_size),
            max_iterations=_settings.iteration_limit(self.max_iter),
            seed=_settings.seed(getattr(self, "random_state", None)),
            assumes_psd=_settings.flag("assume_psd", self.assume_psd) and kernel == "precomputed",
            c=self._optional_number("C"),
            nu=self._optional_number("nu"),
            epsilon=self._optional_number("epsilon"),
        )

    def _optional_number(self, name: str) -> float | None:
        """The value of a parameter, or `None` if this estimator does not have it."""
        return _settings.number(name, getattr(self, name)) if hasattr(self, name) else None

    def _validate(self, X: Data, y: Data) -> tuple[Data, Data]:
        if not callable(self.kernel):
            return super()._validate(X, y)
        if isinstance(self.kernel, BlockKernel):
            (self._training_rows,) = indexable(X)
            rows = check_array(np.arange(float(count(self._training_rows)))[:, None])
        else:
            self._training_rows, rows = X, check_array(self.kernel(X, X), **ZERO_COPY_FORMATS)
        if not self.__sklearn_tags__().target_tags.required:
            return rows, None
        return rows, check_X_y(rows, y, **ZERO_COPY_FORMATS)[1]

    def _training_problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        problem = super()._training_problem(X, y, sample_weight)
        if isinstance(self.kernel, BlockKernel):
            return replace(problem, fill=Blocks(self.kernel, self._training_rows))
        return problem

    def _batches(self, X: Data) -> Iterable[Data]:
        if not callable(self.kernel):
            return super()._batches(X)
        if isinstance(self.kernel, BlockKernel):
            return against_support(self.kernel, X, self._training_rows, np.sort(self.support_))
        return [check_array(self.kernel(X, self._training_rows), **ZERO_COPY_FORMATS)]

    def _sort_support(self, summary: Summary, coefficients: csr_array) -> tuple[NDArray[Any], Data]:
        """Sets `n_support_`, and returns the order of `support_` and `dual_coef_` in that order."""
        self.n_support_ = np.array([coefficients.shape[1]], np.int32)
        return np.arange(coefficients.shape[1]), coefficients.toarray()

    def _sign(self, summary: Summary) -> float:
        """The factor that turns the model's decision values into scikit-learn's."""
        return 1.0

    def _set_fitted_attributes(self, summary: Summary, problem: Problem | None) -> None:
        rows, machines, sign = self._model.support_rows(), summary["machines"], self._sign(summary)
        coefficients = csr_array(self._model.coefficients(), (len(machines), len(rows)))
        order, dual = self._sort_support(summary, coefficients)
        self.support_ = rows[order].astype(np.int32)
        self.support_vectors_ = self._vectors(summary, problem, order)
        is_sparse = issparse(self.support_vectors_)
        self.dual_coef_ = as_sparse(sign * dual) if is_sparse else sign * dual
        self.intercept_ = sign * np.array([machine["bias"] for machine in machines])
        if summary["kernel"] == "linear":
            weights = sign * self._weights(summary)
            self.coef_ = as_sparse(weights) if is_sparse else weights.toarray()
        iterations = np.array([machine["iterations"] for machine in machines])
        self.n_iter_ = iterations if summary["classes"] else int(iterations[0])
        self.fit_status_ = int(not summary["is_finished"])
        # scikit-learn has only the private name, which programs use for want of another.
        self.gamma_, self._gamma = summary["gamma"], summary["gamma"] or 0.0
        if problem is not None:
            self.shape_fit_ = (problem.X.shape[0], summary["features"])

    def _vectors(self, summary: Summary, problem: Problem | None, order: NDArray[Any]) -> Data:
        if problem is not None and summary["kernel"] != "precomputed":
            vectors = problem.X[self.support_].astype(np.float64, copy=False)
            return as_sparse(vectors) if issparse(vectors) else vectors
        if (stored := self._model.support_vectors()) is None:
            return np.empty((0, 0))
        vectors = csr_array(stored, (len(order), summary["features"]))[order]
        is_full = vectors.nnz == len(order) * summary["features"]
        return vectors.toarray() if is_full else as_sparse(vectors)

    def _model_to_save(self) -> _native.Model:
        if callable(self.kernel):
            raise ValueError("a model file cannot hold a Python function; pickle this")
        return super()._model_to_save()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kernel == "chi2"
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
