"""Splits a search into independent pieces, which joblib may run in any process or machine.

The pieces depend on the data and the grid alone, so that every backend gives the same bits.
"""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from copy import copy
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
# A cell's C and epsilon, its score in each of the piece's folds, and the reason if a fit failed.
CellScores = tuple[float, float | None, list[float | None], str | None]

MAX_FAILED_ATTEMPTS = 3


@dataclass(frozen=True, eq=False)
class SharedData:
    """The large arrays as one object, so that joblib sends each Dask worker only one copy."""

    problem: Problem
    folds: list[Fold]

    def __sizeof__(self) -> int:
        """joblib uses this size to decide what to send to the workers ahead of the tasks."""
        X = self.problem.X
        arrays = [X.data, X.indices, X.indptr] if issparse(X) else [X]
        arrays += [self.problem.y, *(rows for fold in self.folds for rows in fold)]
        return sum(array.nbytes for array in arrays)


@dataclass(frozen=True)
class Piece:
    """One task of a search: a single kernel on some of the folds, with every C and epsilon."""

    settings: _settings.Settings
    c: list[float]
    epsilon: list[float] | None
    metric: str
    folds: tuple[int, ...]
    n_jobs: int | None


def split(piece: Piece, rows: int) -> list[Piece]:
    """Makes a piece of each fold, unless the folds can share a kernel matrix within the budget."""
    if 8 * rows * rows <= piece.settings.memory:
        return [piece]
    return [replace(piece, folds=(fold,)) for fold in piece.folds]


def score(number: int, piece: Piece, shared: SharedData) -> tuple[int, list[CellScores]]:
    # Unpickled arrays may be misaligned, which Rust cannot borrow, so copy the small ones.
    problem = shared.problem
    problem = replace(problem, y=problem.y.copy(), weights=copy(problem.weights))
    folds = (shared.folds[fold] for fold in piece.folds)
    rows: list[Fold] = [(train.astype(np.uintp), test.astype(np.uintp)) for train, test in folds]
    return number, _native.cross_validate(piece, problem, rows, _settings.threads(piece.n_jobs))


def score_all(pieces: Sequence[Piece], shared: SharedData, verbose: int) -> list[list[CellScores]]:
    done: dict[int, list[CellScores]] = {}
    failed_attempts = 0
    # Take the results one by one where possible, so that they survive the loss of a later piece.
    form = "generator_unordered" if get_active_backend()[0].supports_return_generator else "list"
    while left := [number for number in range(len(pieces)) if number not in done]:
        parallel = Parallel(batch_size=1, return_as=form, verbose=verbose)
        try:
            done.update(parallel(delayed(score)(k, pieces[k], shared) for k in left))
        except (CancelledError, TypeError):
            # Losing the worker with the only copy of the data cancels the waiting pieces, which
            # joblib reports as one of these. The next call sends the data again.
            made_no_progress = len(done) + len(left) == len(pieces)
            failed_attempts += made_no_progress
            if failed_attempts == MAX_FAILED_ATTEMPTS:
                raise
    return [done[number] for number in range(len(pieces))]
