"""A Python peer as a runner: kernel_fit.py PEER FORM, and the options of the Rust timer.

Every peer gets tolerance 1e-3, a 2000 MB cache, the cores that it can use, and its input in the
form asked for. Loading and converting the data are not timed.
"""

import argparse
import json
import sys
from typing import Any

import numpy as np
from scipy.sparse import issparse

from harness import load, timed

TOLERANCE = 1e-3
CACHE_MB = 2000

# By scikit-learn's names. Only a regression has an epsilon.
Settings = dict[str, float]


class Libsvm:
    def __init__(self, x: Any, y: np.ndarray, test: Any, settings: Settings) -> None:
        from libsvm import svmutil

        kind = f"-s 3 -p {settings['epsilon']}" if "epsilon" in settings else "-s 0"
        options = f"{kind} -c {settings['C']} -g {settings['gamma']} -e {TOLERANCE} -m {CACHE_MB}"
        self.api, self.parameters = svmutil, svmutil.svm_parameter(f"-q {options}")
        self.problem = svmutil.svm_problem(y, x)
        self.test = svmutil.svm_problem(np.zeros(test.shape[0]), test)

    def fit(self) -> None:
        self.fitted = self.api.svm_train(self.problem, self.parameters)

    def predict(self) -> None:
        for row in self.test.x[: self.test.l]:
            self.api.libsvm.svm_predict(self.fitted, row)

    def model(self) -> dict[str, Any]:
        rows = [row - 1 for row in self.fitted.get_sv_indices()]
        u = [coefficients[0] for coefficients in self.fitted.get_sv_coef()]
        return {"rows": rows, "u": u, "bias": -self.fitted.rho[0]}


class ScikitLearn:
    def __init__(self, x: Any, y: np.ndarray, test: Any, settings: Settings) -> None:
        kind = self.module().SVR if "epsilon" in settings else self.module().SVC
        self.x, self.y, self.test = x, y, test
        self.estimator = kind(**settings, tol=TOLERANCE, cache_size=CACHE_MB)

    @staticmethod
    def module() -> Any:
        from sklearn import svm

        return svm

    def fit(self) -> None:
        self.estimator.fit(self.x, self.y)

    def predict(self) -> None:
        self.estimator.predict(self.test)

    def model(self) -> dict[str, Any]:
        u = self.estimator.dual_coef_
        return {
            "rows": self.estimator.support_.tolist(),
            "u": (u.toarray() if issparse(u) else u)[0].tolist(),
            "bias": float(self.estimator.intercept_[0]),
        }


class OneDal(ScikitLearn):
    @staticmethod
    def module() -> Any:
        from sklearnex import svm

        return svm

    def fit(self) -> None:
        super().fit()
        if not hasattr(self.estimator, "_onedal_estimator"):
            raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")


class Widemargin(ScikitLearn):
    """Our own package, with the Rust library's default budget."""

    def __init__(self, x: Any, y: np.ndarray, test: Any, settings: Settings) -> None:
        super().__init__(x, y, test, settings)
        self.estimator.set_params(cache_size=1024)

    @staticmethod
    def module() -> Any:
        import widemargin

        return widemargin


PEERS: dict[str, type[Libsvm | ScikitLearn]] = {
    "widemargin": Widemargin,
    "oneDAL": OneDal,
    "LIBSVM": Libsvm,
    "scikit-learn": ScikitLearn,
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("form", help="such as dense-f32 or sparse-f64")
    parser.add_argument("--data", required=True)
    parser.add_argument("--test", required=True)
    for name in ["--c", "--gamma", "--epsilon"]:
        parser.add_argument(name, type=float)
    args = parser.parse_args()

    (x, y), (test, _) = load(args.data), load(args.test)
    test.resize(test.shape[0], x.shape[1])
    layout, precision = args.form.split("-f")
    x, test = (rows.astype(f"float{precision}") for rows in (x, test))
    if layout == "dense":
        x, test = x.toarray(), test.toarray()
    given = {"C": args.c, "gamma": args.gamma, "epsilon": args.epsilon}
    peer = PEERS[args.peer](x, y, test, {k: v for k, v in given.items() if v is not None})

    print("null", flush=True)
    for line in sys.stdin:
        seconds, result = timed(getattr(peer, line.strip()))
        print(json.dumps(result or seconds), flush=True)


if __name__ == "__main__":
    main()
