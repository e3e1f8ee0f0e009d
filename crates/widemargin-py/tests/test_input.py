"""Data in every form gives one answer, and what cannot be honoured is refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from widemargin import SVC, SVCCV, SVR, LinearSVC, NuSVC, OneClassSVM


def wide_indices(X):
    X = csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def repeated_indices(X):
    X = csr_array(X / 2)
    return csr_array((X.data.repeat(2), X.indices.repeat(2), 2 * X.indptr), X.shape)


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


BORROWED = {
    "float64": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "strided": lambda X: X[::-1, ::-1].repeat(2, axis=1)[::-1, ::-2],
    "csr": csr_array,
    "csr32": lambda X: csr_array(X.astype(np.float32)),
    "wide indices": wide_indices,
}
CONVERTED = {
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "float16": lambda X: X.astype(np.float16),
    "big-endian": lambda X: X.astype(">f8"),
    "coo": coo_array,
    "repeated indices": repeated_indices,
    "misaligned": misaligned,
}


@pytest.mark.parametrize("form", BORROWED | CONVERTED)
def test_every_form_gives_the_same_model(digits, form):
    X, y = digits
    given = (BORROWED | CONVERTED)[form](X)
    expected = SVC(tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(SVC(tol=1e-9).fit(given, y).decision_function(given), expected, atol=1e-7)


@pytest.mark.parametrize("form", BORROWED)
def test_numpy_makes_no_copy(form):
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    X = BORROWED[form](random.random((4000, 200)) + y[:, None])
    tracemalloc.start()
    try:
        SVC().fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4000 * 200 * 4 / 2


def test_the_callers_matrix_is_left_alone(digits):
    X = repeated_indices(digits[0])
    indices = X.indices.copy()
    SVC().fit(X, digits[1])
    assert_array_equal(X.indices, indices)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["é", "b", "A"]),
        pd.Categorical(["x", "z", "y"]),
        np.array([3.0, -1.0, 2.0]),
        np.array([2**64 - 1, 0, 5], np.uint64),
        np.array([True, False, True]),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(wine, labels):
    X, y = wine
    assert_array_equal(SVC(C=100).fit(X, labels[y]).predict(X), labels[y])


def test_a_kernel_function_takes_anything():
    def shared_letters(left, right):
        return [[len(set(a) & set(b)) for b in right] for a in left]

    words = ["ab", "abc", "xy", "xyz"]
    assert SVC(kernel=shared_letters).fit(words, [0, 0, 1, 1]).predict(["zx"]).tolist() == [1]
    assert OneClassSVM(kernel=shared_letters).fit(words).predict(["q"]).tolist() == [-1]


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (SVC(C=-1), "C must be positive"),
        (SVC(C="1"), "C must be"),
        (SVC(gamma=float("nan")), "gamma"),
        (SVC(gamma="wide"), "gamma"),
        (SVC(kernel="gauss"), "kernel"),
        (SVC(kernel="poly", degree=0), "degree"),
        (SVC(cache_size=0), "cache_size"),
        (SVC(max_iter=-2), "max_iter"),
        (SVC(n_jobs=0), "n_jobs"),
        (SVC(shrinking="no"), "shrinking"),
        (SVC(class_weight="even"), "class_weight"),
        (SVC(class_weight={7: 2}), "class_weight"),
        (SVC(decision_function_shape=None), "decision_function_shape"),
        (NuSVC(nu=0.99), "at most"),
        (SVR(C=float("inf")), "finite"),
        (LinearSVC(penalty="l1", loss="hinge"), "penalty"),
        (LinearSVC(multi_class="crammer_singer"), "multi_class"),
        (LinearSVC(intercept_scaling=10), "intercept_scaling"),
        (SVCCV(scoring="f1"), "scoring"),
        (SVCCV(scoring="roc_auc"), "two classes"),
        (SVCCV(Cs=10), "Cs"),
        (SVCCV(Cs=[]), "C"),
        (SVCCV(Cs=[1, -1]), "C must be positive"),
        (SVCCV(kernel="linear", gammas=[1]), "gammas"),
    ],
    ids=repr,
)
def test_refusals_name_their_cause(wine, estimator, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        estimator.fit(*wine)


def test_a_failed_fit_leaves_no_stale_model(wine):
    model = SVC(kernel="linear").fit(*wine).set_params(kernel="rbf")
    assert not hasattr(model.fit(*wine), "coef_")
    with pytest.raises(ValueError, match="sample weight"):
        model.fit(*wine, sample_weight=-1)
    with pytest.raises(NotFittedError):
        model.predict(wine[0])


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM, LinearSVC, SVCCV])
def test_a_new_fit_forgets_the_last_and_spares_a_subclass(wine, kind):
    model = kind().fit(pd.DataFrame(wine[0]).add_prefix("x"), wine[1])
    model.own_ = 1
    with pytest.raises(ValueError, match="Expected 2D"):
        model.fit([], [])
    assert [name for name in vars(model) if name.endswith("_")] == ["own_"]


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM, LinearSVC])
def test_a_fit_that_is_cut_short_warns(cancer, kind):
    with pytest.warns(ConvergenceWarning, match="iteration limit"):
        model = kind(max_iter=1).fit(*cancer)
    assert model.certificate_.stop == "iteration_limit"
    assert model.certificate_.gap > 0
    assert np.isfinite(model.predict(cancer[0])).all()


def test_only_verbose_prints(wine, capfd):
    SVC().fit(*wine)
    assert capfd.readouterr() == ("", "")
    SVC(verbose=True).fit(*wine)
    assert "converged" in capfd.readouterr().out


@pytest.mark.parametrize("search", ["grid", "quick"])
def test_verbose_shows_progress_and_a_searchs_best_score(search, wine, capfd):
    model = SVCCV(Cs=[1, 10], search=search, verbose=True).fit(*wine)
    bars = capfd.readouterr().err
    assert f"best score {model.best_score_:.5g}" in bars
    assert "SVC 100%" in bars
    assert ("SVCCV 100%" in bars) == (search == "grid")
