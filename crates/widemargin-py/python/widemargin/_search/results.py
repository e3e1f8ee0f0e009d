"""A search's scores, in the layout of `GridSearchCV.cv_results_`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Parameters = dict[str, Any]


def tabulate(
    cells: list[Parameters], scores: NDArray[np.float64], scored: list[int]
) -> dict[str, Any]:
    """`scores` has a row for each cell and a column for each fold. Only `scored` folds count."""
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


def column(values: list[Any]) -> NDArray[Any]:
    return np.array(values, object if any(isinstance(it, str) for it in values) else np.float64)


def best_first(results: dict[str, Any]) -> list[int]:
    """The indices of the cells that have a score, best first. The simplest model wins a tie."""

    def order(index: int) -> tuple[float, ...]:
        cell, rank = results["params"][index], results["rank_test_score"][index]
        gamma = 0 if isinstance(cell.get("gamma", ""), str) else cell["gamma"]
        return rank, cell["C"], -cell.get("epsilon", 0), gamma

    return sorted(np.flatnonzero(~np.isnan(results["mean_test_score"])).tolist(), key=order)
