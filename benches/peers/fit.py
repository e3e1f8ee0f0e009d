"""Times one peer on one file, in a process of its own, and prints the seconds of each fit.

Every peer gets tolerance 1e-3, a 2000 MB cache, all cores, and its input in the form asked for.
Loading and converting the data are not timed.
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

TOLERANCE = 1e-3
CACHE_MB = 2000
# A fit is repeated until it has run this often or this long.
REPEATS = 5
PATIENCE_SECONDS = 10.0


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


def has_run_enough(seconds: list[float]) -> bool:
    return len(seconds) >= REPEATS or sum(seconds) >= PATIENCE_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("form", choices=["dense", "sparse"])
    parser.add_argument("file")
    parser.add_argument("c", type=float)
    parser.add_argument("gamma", type=float)
    args = parser.parse_args()

    x, y = load_svmlight_file(args.file)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    fit = PEERS[args.peer](x.toarray() if args.form == "dense" else x, y, args.c, args.gamma)
    seconds: list[float] = []
    while not has_run_enough(seconds):
        start = time.perf_counter()
        fit()
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
