"""A search's scores, in the layout of `GridSearchCV.cv_results_`."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .rounds import Key, Rounds

Parameters = dict[str, Any]


def in_order(rounds: Rounds, grid: dict[str, list[Any]]) -> list[Key]:
    """The cells that were tried, in the order of `ParameterGrid`. Extensions follow their lists."""
    places = {name: {it: k for k, it in enumerate(values)} for name, values in grid.items()}

    def order(key: Key) -> list[tuple[int, Any]]:
        values = sorted(parameters(key, grid).items())
        return [(places[name].get(it, len(places[name])), it) for name, it in values]

    return sorted(rounds.scores, key=order)


def parameters(key: Key, grid: dict[str, list[Any]]) -> Parameters:
    named = dict(zip(("gamma", "C", "epsilon"), key, strict=True))
    return {name: named[name] for name in sorted(grid)}


def tabulate(rounds: Rounds, grid: dict[str, list[Any]], is_cut_short: bool) -> dict[str, Any]:
    """Fails if no cell has a score in all the folds that count, and warns of failed fits."""
    keys, scored = in_order(rounds, grid), list(rounds.whole.folds)
    cells = [parameters(key, grid) for key in keys]
    if all(np.isnan(rounds.scores[key][scored]).any() for key in keys):
        if is_cut_short:
            raise ValueError("no cell of the grid finished all its folds within search_time")
        undefined = "the score is NaN, or some fold's test rows have no weight"
        cause = next(iter(rounds.failures.values()), undefined)
        raise ValueError(f"no cell of the grid has a score: {cause}")
    warn_of_failures(rounds, keys, cells)
    scores = np.array([rounds.scores[key] for key in keys])
    means = scores[:, scored].mean(axis=1)
    # Round the means, so that those that differ only by the order of summation tie.
    comparable = np.nan_to_num([float(f"{mean:.12g}") for mean in means], nan=-np.inf)
    return {
        "params": cells,
        **{f"param_{name}": column([cell[name] for cell in cells]) for name in cells[0]},
        **{f"split{fold}_test_score": own for fold, own in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores[:, scored].std(axis=1),
        "rank_test_score": rankdata(-comparable, "min").astype(np.int32),
    }


def warn_of_failures(rounds: Rounds, keys: list[Key], cells: list[Parameters]) -> None:
    def lacks_score(key: Key) -> bool:
        return bool(np.isnan(rounds.scores[key][list(rounds.folds[key])]).any())

    failures = [
        (key, cell) for key, cell in zip(keys, cells, strict=True) if key in rounds.failures
    ]
    for category, is_unscored in [(FitFailedWarning, True), (ConvergenceWarning, False)]:
        if failed := [(key, cell) for key, cell in failures if lacks_score(key) == is_unscored]:
            first = f"at {failed[0][1]}, {rounds.failures[failed[0][0]]}"
            fate = "have no score" if is_unscored else "did not converge"
            message = f"{len(failed)} of {len(cells)} cells {fate}; {first}"
            warnings.warn(message, category, stacklevel=4)


def column(values: list[Any]) -> NDArray[Any]:
    return np.array(values, object if any(isinstance(it, str) for it in values) else np.float64)


def best_first(results: dict[str, Any]) -> list[int]:
    """The indices of the cells that have a score, best first. The simplest model wins a tie."""

    def order(index: int) -> tuple[float, ...]:
        cell, rank = results["params"][index], results["rank_test_score"][index]
        gamma = 0 if isinstance(cell.get("gamma", ""), str) else cell["gamma"]
        return rank, cell["C"], -cell.get("epsilon", 0), gamma

    return sorted(np.flatnonzero(~np.isnan(results["mean_test_score"])).tolist(), key=order)
