"""Data as it comes: far from the origin, and with columns of very different sizes."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import KernelCenterer

from widemargin import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

INPUTS = Path(__file__).parents[2] / "widemargin" / "tests" / "inputs"
KERNELS = [{"kernel": "linear"}] + [
    {"kernel": kernel, "gamma": gamma} for kernel in ["rbf", "poly"] for gamma in ["auto", "scale"]
]


def table(name):
    cells = np.loadtxt(INPUTS / name, delimiter=",", skiprows=1)
    return cells[:, :-1], cells[:, -1]


def assert_converges(model, X, y):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "rounding keeps", ConvergenceWarning)
        certificate = model.fit(X, y).certificate_
    assert certificate.stop == "converged"
    assert certificate.relative_gap <= 1e-2


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("kind", [SVC, NuSVC, OneClassSVM])
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_the_bundled_classes_converge(name, kind, kernel):
    assert_converges(kind(**kernel), *getattr(datasets, f"load_{name}")(return_X_y=True))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("kind", [SVR, NuSVR])
@pytest.mark.parametrize("scaled", [False, True])
def test_diabetes_converges(scaled, kind, kernel):
    assert_converges(kind(**kernel), *datasets.load_diabetes(return_X_y=True, scaled=scaled))


def test_a_population_column_leaves_a_sane_regression():
    X, y = table("population.csv")
    assert SVR(kernel="linear").fit(X, y).score(X, y) > 0.98


def test_a_gap_that_rounding_keeps_high_has_a_warning():
    X, y = table("timestamps.csv")
    with pytest.warns(ConvergenceWarning, match="centre") as caught:
        models = [LinearSVC(loss="hinge").fit(X + [1e10 * k, 0, 0], y) for k in range(20)]
    assert {model.certificate_.stop for model in models} == {"converged"}
    assert len(caught) == sum(model.certificate_.relative_gap > 1e-5 for model in models)
    with warnings.catch_warnings(action="error"):
        LinearSVC(loss="hinge").fit(X - X.mean(axis=0), y)


def test_a_centred_gram_matrix_in_float32_is_symmetric_enough():
    X, y = datasets.load_iris(return_X_y=True)
    X = X.astype(np.float32)
    gram = KernelCenterer().fit_transform(X @ X.T)
    found, expected = SVC(kernel="precomputed").fit(gram, y), SVC(kernel="linear").fit(X, y)
    assert (found.predict(gram) == expected.predict(X)).all()
