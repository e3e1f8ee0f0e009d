"""Prints the seconds of one peer's RBF fit: kernel_fit.py PEER dense|sparse FILE C GAMMA [EPSILON]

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

# By scikit-learn's names. Only a regression has an epsilon.
Settings = dict[str, float]


def libsvm(x: Any, y: np.ndarray, settings: Settings) -> Callable[[], object]:
    from libsvm.svmutil import svm_parameter, svm_problem, svm_train

    kind = f"-s 3 -p {settings['epsilon']}" if "epsilon" in settings else "-s 0"
    options = f"-q {kind} -c {settings['C']} -g {settings['gamma']} -e {TOLERANCE} -m {CACHE_MB}"
    problem, parameters = svm_problem(y, x), svm_parameter(options)
    return lambda: svm_train(problem, parameters)


def estimator(module: Any, settings: Settings) -> Any:
    kind = module.SVR if "epsilon" in settings else module.SVC
    return kind(**settings, tol=TOLERANCE, cache_size=CACHE_MB)


def scikit_learn(x: Any, y: np.ndarray, settings: Settings) -> Callable[[], object]:
    from sklearn import svm

    return lambda: estimator(svm, settings).fit(x, y)


def onedal(x: Any, y: np.ndarray, settings: Settings) -> Callable[[], object]:
    from sklearnex import svm

    x = x.astype(np.float32)

    def fit() -> None:
        if not hasattr(estimator(svm, settings).fit(x, y), "_onedal_estimator"):
            raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")

    return fit


PEERS = {"LIBSVM": libsvm, "scikit-learn": scikit_learn, "oneDAL": onedal}


def main() -> None:
    peer, form, file, *numbers = sys.argv[1:]
    settings = dict(zip(["C", "gamma", "epsilon"], map(float, numbers), strict=False))
    x, y = load(file)
    fit = PEERS[peer](x.toarray() if form == "dense" else x, y, settings)
    seconds, _ = repeat(lambda: timed(fit))
    print(seconds)


if __name__ == "__main__":
    main()
