"""Splits a search into independent pieces, which joblib may run in any process or machine.

The pieces depend on the data and the grid alone, so that every backend gives the same bits.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from numpy.typing import NDArray

from .. import _native, _settings
from .._problem import Problem
from .._progress import SearchBar, Show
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

    @property
    def has_scorer(self) -> bool:
        return self.scoring.scorer is not None

    @property
    def fits(self) -> int:
        return len(self.c) * len(self.epsilon or [None]) * len(self.folds)


def split(piece: Piece, rows: int) -> list[Piece]:
    """Makes a piece of each fold, unless the folds can share a kernel matrix within the budget."""
    if 8 * rows * rows <= piece.settings.memory:
        return [piece]
    return [replace(piece, folds=(fold,)) for fold in piece.folds]


def score(
    number: int, piece: Piece, shared: SharedData, show: Show | None
) -> tuple[int, list[CellScores]]:
    # Unpickled arrays may be misaligned, which Rust cannot borrow, so copy the small ones.
    problem = shared.problem
    problem = replace(problem, y=problem.y.copy(), weights=copy(problem.weights))
    folds, scorer = [shared.folds[fold] for fold in piece.folds], piece.scoring.scorer
    seconds = None if piece.deadline is None else piece.deadline - time.time()
    threads = _settings.threads(piece.n_jobs)
    cells = _native.cross_validate(piece, problem, widened(folds), threads, seconds, show)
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

    def score_all(
        self, pieces: Sequence[Piece], bar: SearchBar | None
    ) -> Iterator[tuple[int, list[CellScores]]]:
        """Each piece's number and scores, as soon as it is done."""
        done: set[int] = set()
        failed_attempts, backend = 0, get_active_backend()[0]
        # Take the results one by one where possible, so that they survive the loss of a later one.
        form = "generator_unordered" if backend.supports_return_generator else "list"
        # Only a piece that runs alone, in this process, can show its own progress.
        is_alone = effective_n_jobs(Parallel().n_jobs) == 1
        shows = [bar.part_of(piece.fits) if bar and is_alone else None for piece in pieces]
        while left := [number for number in range(len(pieces)) if number not in done]:
            parallel = Parallel(batch_size=1, return_as=form)
            try:
                data = self._data()
                for outcome in parallel(delayed(score)(k, pieces[k], data, shows[k]) for k in left):
                    done.add(outcome[0])
                    yield outcome
            except (CancelledError, TypeError):
                # Losing the worker with the only copy of the data cancels the waiting pieces, which
                # joblib reports as one of these. The next attempt sends the data again.
                self.sent = None
                made_no_progress = len(done) + len(left) == len(pieces)
                failed_attempts += made_no_progress
                if failed_attempts == MAX_FAILED_ATTEMPTS:
                    raise
