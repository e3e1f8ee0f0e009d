"""Checked training data, in the form that the Rust library borrows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from ._settings import ParameterError

# An array, a sparse matrix, a frame, or whatever else scikit-learn takes.
Data = Any
Rows = NDArray[np.floating] | tuple[tuple[NDArray[Any], NDArray[Any]], NDArray[np.floating], int]
ClassWeight = Mapping[Any, float] | Literal["balanced"] | None
# The options of `validate_data` for the formats that Rust reads in place.
ZERO_COPY_FORMATS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def borrow(X: Data) -> Rows:
    """The arrays for Rust, copied only if misaligned or if indices are unsorted or repeated."""
    if not issparse(X):
        dense: NDArray[np.floating] = np.require(X, requirements="A")
        return dense
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    index = np.result_type(X.indptr, X.indices)
    offsets, indices = (np.require(it, index, ["C", "A"]) for it in (X.indptr, X.indices[: X.nnz]))
    return (offsets, indices), np.require(X.data[: X.nnz], None, ["C", "A"]), X.shape[1]


def column_means(X: Data) -> NDArray[np.float64]:
    if issparse(X):
        return np.ravel(X.mean(axis=0, dtype=np.float64))
    # On few columns this is several times as fast as `mean`.
    means: NDArray[np.float64] = np.einsum("ij->j", X, dtype=np.float64) / len(X)
    return means


def check_weights(sample_weight: Data, rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights: NDArray[np.float64] = check_array(
        given, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and X has {rows} rows")
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return weights


def storable_labels(classes: NDArray[Any]) -> list[bool | int | str] | None:
    """The classes as booleans, integers or text, or `None` if a model file cannot hold them."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    if classes.dtype.kind in "mM":
        return None
    if all(isinstance(label, str) for label in labels):
        return labels
    if all(isinstance(label, int | float) and abs(label) < 2**63 for label in labels):
        return [int(label) if isinstance(label, float) else label for label in labels]
    return None


@dataclass(frozen=True, eq=False)
class Problem:
    X: Data
    # A regression's targets, or each row's class as a position in `classes`.
    y: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    classes: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    class_weights: list[float] = field(default_factory=list)
    is_balanced: bool = False
    # Each feature's name and mean, and the name of `y`.
    columns: list[tuple[str, float]] | None = None
    label: str | None = None
    # Gives the kernel's values for two arrays of row numbers. `X` then holds only those numbers.
    fill: Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.float64]] | None = None

    @classmethod
    def of_targets(cls, X: Data, y: Data, sample_weight: Data) -> Self:
        return cls(X, np.array(y, np.float64), check_weights(sample_weight, X.shape[0]))

    @classmethod
    def of_labels(cls, X: Data, y: Data, sample_weight: Data, class_weight: ClassWeight) -> Self:
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise ValueError("a classifier needs at least two classes, and y has 1 class")
        problem = cls.of_targets(X, np.searchsorted(classes, y), sample_weight)
        if isinstance(class_weight, Mapping):
            factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
            return replace(problem, classes=classes, class_weights=factors.tolist())
        if class_weight is not None and str(class_weight) != "balanced":
            raise ParameterError(f"class_weight must be a dict or 'balanced', not {class_weight!r}")
        return replace(problem, classes=classes, is_balanced=class_weight is not None)

    @property
    def rows(self) -> Rows:
        return borrow(self.X)

    @property
    def labels(self) -> list[bool | int | str]:
        """The labels that the model gets: the classes if it can hold them, or their positions."""
        return storable_labels(self.classes) or list(range(len(self.classes)))
