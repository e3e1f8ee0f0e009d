"""Prints a peer's seconds and distances on the L1 penalty or on a linear regression.

    objective_fit.py PEER dense|sparse FILE OBJECTIVE C EPSILON OPTIMUM GOAL

Every peer's `w` is judged with the bias that is best for it. LIBLINEAR leaves its own unpenalised
where it can. To spare a penalised one, dense columns and a regression's targets are centred
first. None of that is timed.
"""

import json
import sys
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from harness import load, repeat, timed
from linear_fit import MAX_FIT_SECONDS, Sweep

TOLERANCES = [10 ** (-k / 2) for k in range(2, 17)]
# scikit-learn's limit on the epochs, for each tolerance. Either may end a fit.
EPOCHS = [round(10 ** (k / 3)) for k in range(4, 19)]
# Each objective's flags for widemargin, and LIBLINEAR's solvers for it.
OBJECTIVES = {
    "l1": (["--penalty", "l1"], ["-s 5 -R"]),
    "svr": ([], ["-s 13"]),
    "squared-svr": (["--loss", "squared-hinge"], ["-s 11 -R", "-s 12"]),
}


@dataclass(frozen=True)
class Task:
    x: Any
    y: np.ndarray
    objective: str
    c: float
    epsilon: float

    def value(self, w: np.ndarray) -> float:
        f = self.x @ w

        def loss(b: float) -> float:
            if self.objective == "l1":
                return float(np.sum(np.maximum(0, 1 - self.y * (f + b)) ** 2))
            slack = np.maximum(0, np.abs(self.y - f - b) - self.epsilon)
            return float(np.sum(slack if self.objective == "svr" else slack**2))

        bounds = (self.y - f).min(), (self.y - f).max()
        least = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-10}).fun
        return float((np.abs(w).sum() if self.objective == "l1" else w @ w / 2) + self.c * least)


def liblinear(task: Task) -> list[Sweep]:
    from liblinear.liblinearutil import parameter, problem, train

    data = problem(task.y, task.x)

    def fit(solver: str, tolerance: float) -> Any:
        options = f"-q {solver} -B 1 -c {task.c} -p {task.epsilon} -e {tolerance}"
        model = train(data, parameter(options))
        sign = model.get_labels()[0] if task.objective == "l1" else 1
        return sign * np.ctypeslib.as_array(model.w, (task.x.shape[1],))

    solvers = OBJECTIVES[task.objective][1]
    return [iter([partial(fit, solver, it) for it in TOLERANCES]) for solver in solvers]


def scikit_learn(task: Task) -> list[Sweep]:
    from sklearn.svm import LinearSVC, LinearSVR

    def fit(dual: bool, tolerance: float, epochs: int) -> Any:
        shared = {"C": task.c, "dual": dual, "tol": tolerance, "max_iter": epochs}
        loss = "epsilon_insensitive" if task.objective == "svr" else "squared_epsilon_insensitive"
        estimator = (
            LinearSVC(penalty="l1", random_state=0, **shared)
            if task.objective == "l1"
            else LinearSVR(loss=loss, epsilon=task.epsilon, random_state=0, **shared)
        )
        return estimator.fit(task.x, task.y).coef_.ravel()

    duals = {"l1": [False], "svr": [True], "squared-svr": [False, True]}[task.objective]
    rules = list(zip(TOLERANCES, EPOCHS, strict=True))
    return [iter([partial(fit, dual, *rule) for rule in rules]) for dual in duals]


PEERS = {"LIBLINEAR": liblinear, "scikit-learn": scikit_learn}


def main() -> None:
    peer, form, file, objective = sys.argv[1:5]
    c, epsilon, optimum, goal = map(float, sys.argv[5:])
    warnings.simplefilter("ignore")
    x, y = load(file)
    y = y if objective == "l1" else y - np.median(y)
    task = Task(
        x.toarray() - np.ravel(x.mean(axis=0)) if form == "dense" else x, y, objective, c, epsilon
    )
    curve = []
    for sweep in PEERS[peer](task):
        for fit in sweep:
            seconds, w = timed(fit)
            excess = task.value(w) / optimum - 1
            curve.append((repeat(partial(timed, fit))[0] if excess <= goal else seconds, excess))
            if seconds > MAX_FIT_SECONDS or excess <= goal:
                break
    print(json.dumps(curve))


if __name__ == "__main__":
    main()
