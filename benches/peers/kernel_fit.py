"""Prints the seconds of one peer's RBF fit: kernel_fit.py PEER dense|sparse FILE C GAMMA

Every peer gets tolerance 1e-3, a 2000 MB cache, all cores, and its input in the form asked for.
Loading and converting the data are not timed.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from harness import load, repeat, timed

TOLERANCE = 1e-3
CACHE_MB = 2000


def libsvm(x: Any, y: np.ndarray, c: float, gamma: float) -> Callable[[], object]:
    from libsvm.svmutil import svm_parameter, svm_problem, svm_train

    problem = svm_problem(y, x)
    settings = svm_parameter(f"-q -c {c} -g {gamma} -e {TOLERANCE} -m {CACHE_MB}")
    return lambda: svm_train(problem, settings)


def scikit_learn(x: Any, y: np.ndarray, c: float, gamma: float) -> Callable[[], object]:
    from sklearn.svm import SVC

    return lambda: SVC(C=c, gamma=gamma, tol=TOLERANCE, cache_size=CACHE_MB).fit(x, y)


def onedal(x: Any, y: np.ndarray, c: float, gamma: float) -> Callable[[], object]:
    from sklearnex.svm import SVC

    x = x.astype(np.float32)

    def fit() -> None:
        model = SVC(C=c, gamma=gamma, tol=TOLERANCE, cache_size=CACHE_MB).fit(x, y)
        if not hasattr(model, "_onedal_estimator"):
            raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")

    return fit


PEERS = {"LIBSVM": libsvm, "scikit-learn": scikit_learn, "oneDAL": onedal}


def main() -> None:
    peer, form, file, c, gamma = sys.argv[1:]
    x, y = load(file)
    fit = PEERS[peer](x.toarray() if form == "dense" else x, y, float(c), float(gamma))
    seconds, _ = repeat(lambda: timed(fit))
    print(seconds)


if __name__ == "__main__":
    main()
