"""A user's kernel that is asked for blocks of its matrix, and never for the whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import _safe_indexing, gen_batches, indexable

from .._problem import Data

# The most kernel values that a prediction holds at a time.
MAX_VALUES = 1 << 22
# Symmetry is checked on this many rows, and to this share of the largest value.
SAMPLED_ROWS = 64
ASYMMETRY = 1e-4


@dataclass(frozen=True)
class BlockKernel:
    """Wraps a callable kernel, so that a fit stays within `cache_size`.

    A plain callable is asked once for the whole matrix. A wrapped one is asked for the blocks that
    the solver needs, from any thread, and a prediction asks only for the support vectors.

    Parameters
    ----------
    function : callable
        Takes some rows `A` and some rows `B` of your data, and returns the matrix of shape
        `(len(A), len(B))`. A value must depend on its two rows alone.
    """

    function: Callable[[Data, Data], Data]

    def __call__(self, A: Data, B: Data) -> NDArray[np.float64]:
        found = self.function(A, B)
        block = np.asarray(found.toarray() if issparse(found) else found, np.float64)
        if block.shape != (shape := (count(A), count(B))):
            raise ValueError(f"the kernel returned the shape {block.shape}, and not {shape}")
        if not np.isfinite(block).all():
            raise ValueError("the kernel returned NaN or infinity")
        return block


def count(X: Data) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The matrix of a kernel on the training rows."""

    kernel: BlockKernel
    rows: Data

    def __post_init__(self) -> None:
        rows = count(self.rows)
        sample = np.arange(0, rows, -(-rows // SAMPLED_ROWS))
        block = self(sample, sample).reshape(len(sample), -1)
        if abs(block - block.T).max() > ASYMMETRY * abs(block).max():
            raise ValueError("the kernel is not symmetric: k(A, B) must equal k(B, A).T")

    def __call__(self, first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.float64]:
        """A block by its row numbers, as the flat array that Rust takes."""
        block = self.kernel(_safe_indexing(self.rows, first), _safe_indexing(self.rows, second))
        return np.require(block, requirements=["C", "A"]).ravel()


def against_support(
    kernel: BlockKernel, X: Data, training: Data, support: NDArray[Any]
) -> Iterator[csr_array]:
    """Batches of rows of the precomputed kernel for `X`, with only the support's columns."""
    (X,), vectors = indexable(X), _safe_indexing(training, support)
    if count(X) == 0:
        raise ValueError("X has no rows")
    for batch in gen_batches(count(X), max(1, MAX_VALUES // max(1, len(support)))):
        rows = batch.stop - batch.start
        values = kernel(_safe_indexing(X, batch), vectors) if len(support) else np.empty(0)
        parts = np.ravel(values), np.tile(support, rows), len(support) * np.arange(rows + 1)
        yield csr_array(parts, (rows, count(training)))
