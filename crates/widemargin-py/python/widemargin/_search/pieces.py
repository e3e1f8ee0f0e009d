"""A search in independent pieces, which joblib may send anywhere.

The pieces depend on the data and the grid alone, so that every backend gives the same bits.
"""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import NDArray
from scipy.sparse import issparse

from .. import _native, _settings
from .._problem import Problem

# The training rows and the test rows.
Fold = tuple[NDArray[np.integer], NDArray[np.integer]]
# A cell's C and epsilon, its score in each of the piece's folds, and what went wrong.
Scored = tuple[float, float | None, list[float | None], str | None]

FRUITLESS_ATTEMPTS = 3


@dataclass(frozen=True, eq=False)
class Shared:
    """All that is large, as one object: joblib sends each worker of a Dask cluster one copy."""

    problem: Problem
    folds: list[Fold]

    def __sizeof__(self) -> int:
        """joblib goes by this."""
        X = self.problem.X
        arrays = [X.data, X.indices, X.indptr] if issparse(X) else [X]
        arrays += [self.problem.y, *(rows for fold in self.folds for rows in fold)]
        return sum(array.nbytes for array in arrays)


@dataclass(frozen=True)
class Piece:
    """One kernel in some folds, with every C and epsilon."""

    settings: _settings.Settings
    c: list[float]
    epsilon: list[float] | None
    metric: str
    folds: tuple[int, ...]
    n_jobs: int | None


def split(piece: Piece, rows: int) -> list[Piece]:
    """Folds stay together only while they can share a kernel matrix within the budget."""
    if 8 * rows * rows <= piece.settings.memory:
        return [piece]
    return [replace(piece, folds=(fold,)) for fold in piece.folds]


def score(number: int, piece: Piece, shared: Shared) -> tuple[int, list[Scored]]:
    # Arrays that have travelled may be misaligned, so the small ones are copied.
    y, weights = shared.problem.y, shared.problem.weights
    problem = replace(
        shared.problem, y=y.copy(), weights=None if weights is None else weights.copy()
    )
    folds = (shared.folds[fold] for fold in piece.folds)
    rows: list[Fold] = [
        (training.astype(np.uintp), test.astype(np.uintp)) for training, test in folds
    ]
    return number, _native.cross_validate(piece, problem, rows, _settings.threads(piece.n_jobs))


def score_all(pieces: Sequence[Piece], shared: Shared, verbose: int) -> list[list[Scored]]:
    done: dict[int, list[Scored]] = {}
    fruitless = 0
    # Results that arrive one by one survive the loss of a later piece.
    form = "generator_unordered" if get_active_backend()[0].supports_return_generator else "list"
    while left := [number for number in range(len(pieces)) if number not in done]:
        parallel = Parallel(batch_size=1, return_as=form, verbose=verbose)
        try:
            done.update(parallel(delayed(score)(k, pieces[k], shared) for k in left))
        except (CancelledError, TypeError):
            # A worker that is lost with the only copy of the data cancels the waiting pieces, which
            # joblib reports as either of these. Another call sends the data again.
            fruitless += len(done) + len(left) == len(pieces)
            if fruitless == FRUITLESS_ATTEMPTS:
                raise
    return [done[number] for number in range(len(pieces))]
