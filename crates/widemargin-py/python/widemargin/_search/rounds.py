"""Runs a search in rounds: one for a whole grid, or as many as the library's climb proposes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from .. import _native
from .._progress import SearchBar
from .._settings import Settings
from .pieces import Piece, Workers, split, widened
from .scoring import Scores

Gamma = float | str
# A cell's gamma, C and epsilon. Epsilon is `None` if the search has no list of it.
Key = tuple[Gamma, float, float | None]


@dataclass(frozen=True)
class Strategy:
    # Those with a value of gamma must be in a row.
    kernels: list[Settings]
    is_quick: bool
    extends_c: bool
    extends_gamma: bool
    seconds: float | None


@dataclass(eq=False)
class Rounds:
    workers: Workers
    # The whole grid for one gamma, on the folds that count.
    whole: Piece
    settings_for: Callable[[Gamma], Settings]
    # For each cell that was tried, its score in every fold, the folds it has had, and any failure.
    scores: dict[Key, Scores] = field(default_factory=dict)
    folds: dict[Key, set[int]] = field(default_factory=dict)
    failures: dict[Key, str] = field(default_factory=dict)
    bar: SearchBar | None = None

    def fill(self, gammas: list[Gamma]) -> None:
        self._run([(gamma, self.whole) for gamma in gammas])

    def climb(self, gammas: list[Gamma], strategy: Strategy) -> bool:
        """Returns whether the time ran out."""
        shared, counted = self.workers.shared, self.whole.folds
        given = {self.settings_for(gamma).gamma: gamma for gamma in gammas}
        folds = widened([shared.folds[fold] for fold in counted])
        climb = _native.Climb(strategy, self.whole, shared.problem, folds)
        while proposal := climb.propose():
            cells, positions, seconds = proposal
            keys: dict[int, Key] = {
                cell: (given.get(gamma, gamma or gammas[0]), c, epsilon)
                for cell, gamma, c, epsilon in cells
            }
            deadline = None if seconds is None else time.time() + seconds
            base = replace(
                self.whole, folds=tuple(counted[k] for k in positions), deadline=deadline
            )
            paths = groupby(keys.values(), lambda key: (key[0], key[2]))
            self._run(
                [
                    (gamma, replace(base, c=[c for _, c, _ in path], epsilon=as_list(epsilon)))
                    for (gamma, epsilon), path in paths
                ]
            )
            for cell, key in keys.items():
                if (had := self.folds.get(key, set())) >= set(base.folds):
                    scores = self.scores[key][sorted(had)]
                    climb.record(cell, scores.mean(), scores.std())
        return climb.is_cut_short()

    def _run(self, paths: list[tuple[Gamma, Piece]]) -> None:
        shared = self.workers.shared
        pieces = [
            (gamma, piece)
            for gamma, path in paths
            for piece in split(
                replace(path, settings=self.settings_for(gamma)), len(shared.problem.y)
            )
        ]
        for number, outcome in self.workers.score_all([piece for _, piece in pieces], self.bar):
            gamma, piece = pieces[number]
            for c, epsilon, scores, failure in outcome:
                key = gamma, c, epsilon if piece.epsilon else None
                own = self.scores.setdefault(key, np.full(len(shared.folds), np.nan))
                own[list(piece.folds)] = scores
                self.folds.setdefault(key, set()).update(piece.folds)
                if failure:
                    self.failures[key] = failure
            if self.bar:
                self.bar.add(len(outcome) * len(piece.folds), self._best_score())

    def _best_score(self) -> float | None:
        means = (scores[list(self.whole.folds)].mean() for scores in self.scores.values())
        return max((mean for mean in means if not np.isnan(mean)), default=None)


def as_list(value: float | None) -> list[float] | None:
    return None if value is None else [value]
