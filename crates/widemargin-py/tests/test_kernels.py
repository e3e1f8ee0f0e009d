"""Every family of kernel through every front end, and a user's own kernels."""

import json
import pickle

import numpy as np
import onnxruntime
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.metrics import pairwise
from sklearn.model_selection import GridSearchCV

import widemargin
from widemargin import SVC, SVCCV, SVR, BlockKernel, NuSVC, NuSVR, OneClassSVM, _native

BUILT_IN = [(name, has_gamma) for name, has_gamma in _native.kernels() if name != "precomputed"]


def tanimoto(A, B):
    return A @ B.T / ((A * A).sum(1)[:, None] + (B * B).sum(1) - A @ B.T)


MATRICES = {
    "laplacian": lambda A, B: pairwise.laplacian_kernel(A, B, 0.1),
    "chi2": lambda A, B: pairwise.chi2_kernel(A, B, 0.1),
    "tanimoto": tanimoto,
}


@pytest.mark.parametrize("density", [1.0, 0.05])
@pytest.mark.parametrize(("name", "has_gamma"), BUILT_IN)
def test_every_family_gives_the_same_values_everywhere(name, has_gamma, density, cli):
    random = np.random.default_rng(0)
    X = random.random((120, 40)) * (random.random((120, 40)) < density)
    X[[0, -1]] = 0
    y = X @ random.normal(size=40)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=y).to_csv("rows.csv", index=False)

    rows = frame if density == 1 else csr_array(X)
    model = SVR(kernel=name, gamma=0.05, tol=1e-9).fit(rows, y)
    model.save("python.svm")
    exact, size = (it[:, 0] for it in oracle.decision_values("python.svm", X))
    assert (abs(model.predict(rows) - exact) <= 1e-13 * size).all()
    assert_array_equal(widemargin.load("python.svm").predict(rows), model.predict(rows))
    assert model.gamma_ == (0.05 if has_gamma else None)
    for dtype, rounding in [(np.float64, 1e-12), (np.float32, 1e-5)]:
        session = onnxruntime.InferenceSession(widemargin.to_onnx(model, dtype))
        (value,) = session.run(None, {session.get_inputs()[0].name: X.astype(dtype)})
        assert (abs(value - exact) <= rounding * size).all()

    flags = f"--kernel {name} {'--gamma 0.05' * has_gamma} --scale none --tolerance 1e-9"
    cli(f"train rows.csv --label y --type svr --epsilon 0.1 {flags} --output shell.svm")
    assert json.loads(cli("inspect shell.svm --json"))["kernel"] == name
    assert_allclose(np.array(cli("predict shell.svm rows.csv").split(), float), exact, atol=1e-5)


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize("name", MATRICES)
def test_new_kernels_agree_with_scikit_learn_on_their_matrix(name, kind, digits):
    X, y = digits[0][:200], digits[1][:200] % 2
    ours = kind(kernel=name, gamma=0.1, tol=1e-7).fit(X, y)
    theirs = getattr(svm, kind.__name__)(kernel=MATRICES[name], tol=1e-7).fit(X, y)
    method = "predict" if kind in (SVR, NuSVR) else "decision_function"
    assert_allclose(*(getattr(it, method)(digits[0]) for it in (ours, theirs)), atol=1e-4)
    assert ours.certificate_.relative_gap < 1e-6


def test_chi2_names_a_negative_feature(digits):
    X, y = digits
    model = SVC(kernel="chi2").fit(X, y)
    X[7, 12] = -0.5
    for use in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(ValueError, match=r"12.*negative|negative.*12"):
            use(X)


@pytest.mark.parametrize("name", ["laplacian", "chi2"])
def test_the_default_grid_follows_the_kernels_distance(name, digits):
    X, y = digits[0][:150], digits[1][:150]
    small, large = (SVCCV(kernel=name, Cs=[10]).fit(it * X, y) for it in (1, 1024))
    assert small.best_score_ == large.best_score_ > 0.85
    assert small.gamma_ == pytest.approx(1024 * large.gamma_)
    automatic = 2 ** np.log2(SVC(kernel=name).fit(X, y).gamma_).round()
    assert_allclose(small.cv_results_["param_gamma"], automatic * 4.0 ** np.arange(-5, 3))


@pytest.mark.parametrize("form", ["precomputed", "callable", "blocks"])
def test_vouching_for_a_kernel_gives_the_gap(form, digits):
    X, y = digits[0][:200], digits[1][:200]
    kernel = {"callable": tanimoto, "blocks": BlockKernel(tanimoto)}.get(form, form)
    rows = tanimoto(X, X) if form == "precomputed" else X
    assert SVC(kernel=kernel).fit(rows, y).certificate_.gap is None
    vouched = SVC(kernel=kernel, assume_psd=True).fit(rows, y).certificate_
    proven = SVC(kernel="tanimoto", tol=1e-8).fit(X, y).certificate_
    assert vouched.dual_objective <= proven.primal_objective
    assert proven.dual_objective <= vouched.primal_objective
    assert vouched.relative_gap <= 1e-3


def test_a_file_remembers_the_claim(digits, tmp_path):
    X, y = digits[0][:50], digits[1][:50]
    SVC(kernel="precomputed", assume_psd=True).fit(tanimoto(X, X), y).save(tmp_path / "model")
    assert widemargin.load(tmp_path / "model").assume_psd


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, OneClassSVM])
def test_a_block_kernel_is_never_asked_for_the_whole_matrix(kind):
    random, shapes = np.random.default_rng(0), []
    X = random.random((3000, 5))
    y = X[:, 0] > X[:, 1]

    def recorded(A, B):
        shapes.append((len(A), len(B)))
        return tanimoto(A, B)

    model = kind(kernel=BlockKernel(recorded), cache_size=8, assume_psd=True, tol=1e-6).fit(X, y)
    assert 8 * max(a * b for a, b in shapes) <= 8 << 20
    shapes.clear()
    method = "predict" if kind is SVR else "decision_function"
    expected = getattr(kind(kernel="tanimoto", tol=1e-6).fit(X, y), method)(X)
    assert_allclose(getattr(model, method)(X), expected, atol=1e-3)
    assert {b for _, b in shapes} == {len(model.support_)}


def shared_letters(A, B):
    return [[len(set(a) & set(b)) for b in B] for a in A]


def test_a_block_kernel_takes_rows_of_any_type():
    words, y = ["abc", "abd", "bcd", "xyz", "wxy", "wyz"] * 3, [0, 0, 0, 1, 1, 1] * 3
    for rows in words, pd.Series(words, index=range(100, 118)):
        model = SVC(kernel=BlockKernel(shared_letters), probability=True).fit(rows, y)
        assert pickle.loads(pickle.dumps(model)).predict(["cab", "zyx"]).tolist() == [0, 1]
        assert model.predict_proba(["cab"])[0, 0] > 0.5


@pytest.mark.parametrize("search", ["grid", "quick"])
def test_a_search_takes_a_block_kernel(search, digits):
    X, y, Cs = digits[0][:200], digits[1][:200], [0.1, 1, 10]
    ours = SVCCV(kernel=BlockKernel(tanimoto), Cs=Cs, search=search).fit(X, y)
    theirs = GridSearchCV(svm.SVC(kernel=tanimoto, break_ties=True), {"C": Cs}).fit(X, y)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda A, B: {}["key"], KeyError, "key"),
        (lambda A, B: np.ones((len(A), len(B) + 1)), ValueError, "returned the shape"),
        (lambda A, B: np.full((len(A), len(B)), np.nan), ValueError, "NaN"),
        (lambda A, B: A @ B.T + A[:, :1], ValueError, "not symmetric"),
    ],
)
def test_a_block_kernels_error_reaches_the_caller(function, error, message, wine):
    with pytest.raises(error, match=message):
        SVC(kernel=BlockKernel(function)).fit(*wine)
