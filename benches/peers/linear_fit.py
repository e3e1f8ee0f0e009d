"""Prints a peer's seconds and distances: linear_fit.py PEER dense|sparse FILE C OPTIMUM GOAL

Every peer's `w` is judged on the hinge objective with a free bias, and with the bias that is best
for it, since the peers penalise theirs. Loading and converting the data are not timed.
"""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from harness import load, repeat, timed

# A peer gets ever tighter settings, until a fit takes this long or comes as near as the goal.
MAX_FIT_SECONDS = 8.0

# Fits that return `w`, from the loosest settings to the tightest.
Sweep = Iterator[Callable[[], Any]]
# Tolerances and limits on the epochs. Either may be what ends a fit soonest at a given distance.
STOPPING_RULES = [
    (1.0, 30),
    (0.3, 100),
    (0.1, 300),
    (0.1, 1000),
    (0.03, 1000),
    (0.01, 3000),
    (1e-3, 10_000),
    (1e-4, 100_000),
]


def liblinear(x: Any, y: np.ndarray, c: float) -> Sweep:
    from liblinear.liblinearutil import parameter, problem, train

    data = problem(y, x)

    def fit(tolerance: float) -> Any:
        model = train(data, parameter(f"-q -s 3 -B 1 -c {c} -e {tolerance}"))
        return model.get_labels()[0] * np.ctypeslib.as_array(model.w, (x.shape[1],))

    return (partial(fit, tolerance) for tolerance in dict(STOPPING_RULES))


def linear_svc(x: Any, y: np.ndarray, c: float) -> Sweep:
    from sklearn.svm import LinearSVC

    def fit(tolerance: float, epochs: int) -> Any:
        settings = LinearSVC(C=c, loss="hinge", tol=tolerance, max_iter=epochs, random_state=0)
        return settings.fit(x, y).coef_[0]

    return (partial(fit, *setting) for setting in STOPPING_RULES)


def sgd_classifier(x: Any, y: np.ndarray, c: float) -> Sweep:
    from sklearn.linear_model import SGDClassifier

    def fit(epochs: int) -> Any:
        settings = SGDClassifier(alpha=1 / (c * len(y)), max_iter=epochs, tol=None, random_state=0)
        return settings.fit(x, y).coef_[0]

    return (partial(fit, epochs) for epochs in [3, 10, 30, 100, 300, 1000])


def rehline(x: Any, y: np.ndarray, c: float) -> Sweep:
    from rehline import ReHLine

    padded, slopes = np.column_stack([x, np.ones(len(y))]), -c * y[np.newaxis]

    def fit(tolerance: float, epochs: int) -> Any:
        settings = ReHLine(U=slopes, V=np.full_like(slopes, c), tol=tolerance, max_iter=epochs)
        settings.fit(padded)
        return settings.coef_[:-1]

    return (partial(fit, *setting) for setting in STOPPING_RULES)


# Each peer's sweep, and the forms of input that it takes.
PEERS = {
    "LIBLINEAR": (liblinear, {"sparse"}),
    "LinearSVC": (linear_svc, {"dense", "sparse"}),
    "SGDClassifier": (sgd_classifier, {"dense", "sparse"}),
    "ReHLine": (rehline, {"dense"}),
}


def objective(x: Any, y: np.ndarray, c: float, w: np.ndarray) -> float:
    """Each row's loss bends at b = y − w·x, and the slope of their sum rises by C there."""
    f = x @ w
    b = np.sort(y - f)[np.count_nonzero(y > 0)]
    return float(w @ w / 2 + c * np.maximum(0, 1 - y * (f + b)).sum())


def main() -> None:
    peer, form, file = sys.argv[1:4]
    c, optimum, goal = map(float, sys.argv[4:])
    warnings.simplefilter("ignore")
    x, y = load(file)
    curve = []
    for fit in PEERS[peer][0](x.toarray() if form == "dense" else x, y, c):
        seconds, w = repeat(partial(timed, fit))
        curve.append((seconds, objective(x, y, c, w) / optimum - 1))
        if seconds > MAX_FIT_SECONDS or curve[-1][1] <= goal:
            break
    print(json.dumps(curve))


if __name__ == "__main__":
    main()
