"""Splits a search into independent pieces, which joblib may run in any process or machine.

The pieces depend on the data and the grid alone, so that every backend gives the same bits.
"""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import NDArray

from .. import _native, _settings
from .._problem import Problem
from .scoring import Scores, Scoring, apply_scorer

# The training rows and the test rows.
Fold = tuple[NDArray[np.integer], NDArray[np.integer]]
# A cell's C and epsilon, its score in each of the piece's folds, and the reason if a fit failed.
CellScores = tuple[float, float | None, Scores, str | None]

MAX_FAILED_ATTEMPTS = 3


@dataclass(frozen=True, eq=False)
class SharedData:
    """The large arrays as one object, so that each Dask worker gets only one copy."""

    problem: Problem
    folds: list[Fold]


@dataclass(frozen=True)
class Piece:
    """One task of a search: a single kernel on some of the folds, with every C and epsilon."""

    settings: _settings.Settings
    c: list[float]
    epsilon: list[float] | None
    scoring: Scoring
    folds: tuple[int, ...]
    n_jobs: int | None
    # When to give up, by `time.time`, which unlike other clocks is the same on every machine.
    deadline: float | None = None

    @property
    def metric(self) -> str:
        return self.scoring.metric


def split(piece: Piece, rows: int) -> list[Piece]:
    """Makes a piece of each fold, unless the folds can share a kernel matrix within the budget."""
    if 8 * rows * rows <= piece.settings.memory:
        return [piece]
    return [replace(piece, folds=(fold,)) for fold in piece.folds]


def score(number: int, piece: Piece, shared: SharedData) -> tuple[int, list[CellScores]]:
    # Unpickled arrays may be misaligned, which Rust cannot borrow, so copy the small ones.
    problem = shared.problem
    problem = replace(problem, y=problem.y.copy(), weights=copy(problem.weights))
    folds, scorer = [shared.folds[fold] for fold in piece.folds], piece.scoring.scorer
    seconds = None if piece.deadline is None else piece.deadline - time.time()
    threads = _settings.threads(piece.n_jobs)
    cells = _native.cross_validate(piece, problem, widened(folds), threads, bool(scorer), seconds)
    outcome = []
    for c, epsilon, native, predictions, failure in cells:
        scores = piece.scoring.convert(np.array(native, np.float64))
        for k, ((_, test), found) in enumerate(zip(folds, predictions, strict=True)):
            if scorer and found:
                try:
                    scores[k] = apply_scorer(scorer, problem, test, found)
                except (ArithmeticError, ValueError) as error:
                    # A scorer may be undefined on one cell's predictions, such as negative ones.
                    scores[k], failure = np.nan, f"the scorer fails: {error}"
        outcome.append((c, epsilon, scores, failure))
    return number, outcome


def widened(folds: Sequence[Fold]) -> list[Fold]:
    """The folds with the type of integer that Rust borrows."""
    return [(train.astype(np.uintp), test.astype(np.uintp)) for train, test in folds]


@dataclass(eq=False)
class Workers:
    """Runs the rounds of one search on joblib's active backend."""

    shared: SharedData
    verbose: int
    # Under Dask, the data's future. joblib would send the data again for every round.
    sent: Any = field(default=None, init=False)

    def _data(self) -> Any:
        client = getattr(backend := get_active_backend()[0], "client", None)
        # With just one worker thread, joblib runs the pieces in this process.
        if not hasattr(client, "scatter") or backend.effective_n_jobs(-1) == 1:
            return self.shared
        if self.sent is None:
            self.sent = backend.client.scatter(self.shared, hash=False)
        return self.sent

    def score_all(self, pieces: Sequence[Piece]) -> list[list[CellScores]]:
        done: dict[int, list[CellScores]] = {}
        failed_attempts = 0
        # Take the results one by one where possible, so that they survive the loss of a later one.
        is_lazy = get_active_backend()[0].supports_return_generator
        form = "generator_unordered" if is_lazy else "list"
        while left := [number for number in range(len(pieces)) if number not in done]:
            parallel = Parallel(batch_size=1, return_as=form, verbose=self.verbose)
            try:
                data = self._data()
                done.update(parallel(delayed(score)(k, pieces[k], data) for k in left))
            except (CancelledError, TypeError):
                # Losing the worker with the only copy of the data cancels the waiting pieces, which
                # joblib reports as one of these. The next attempt sends the data again.
                self.sent = None
                made_no_progress = len(done) + len(left) == len(pieces)
                failed_attempts += made_no_progress
                if failed_attempts == MAX_FAILED_ATTEMPTS:
                    raise
        return [done[number] for number in range(len(pieces))]
