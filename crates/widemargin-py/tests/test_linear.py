"""Linear regression, and the L1 penalty."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV

import widemargin
from widemargin import SVR, LinearSVC, LinearSVCCV, LinearSVR, LinearSVRCV, l1_min_c

LOSSES = {"epsilon_insensitive": 1, "squared_epsilon_insensitive": 2}
TIGHT = {"fit_intercept": False, "tol": 1e-8, "max_iter": 100_000}


@pytest.mark.parametrize("dual", ["auto", True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_regression_brackets_scikit_learns_objective(loss, dual, diabetes):
    X, y = diabetes
    ours = LinearSVR(loss=loss, epsilon=0.1, dual=dual, **TIGHT).fit(X, y)
    theirs = svm.LinearSVR(loss=loss, epsilon=0.1, random_state=0, **TIGHT).fit(X, y)

    def objective(w):
        return w @ w / 2 + (np.maximum(0, abs(X @ w - y) - 0.1) ** LOSSES[loss]).sum()

    assert ours.certificate_.primal_objective == pytest.approx(objective(ours.coef_), rel=1e-12)
    assert ours.certificate_.dual_objective <= objective(theirs.coef_) * (1 + 1e-12)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert ours.intercept_ == theirs.intercept_ == 0


@pytest.mark.parametrize("loss", LOSSES)
def test_a_regressions_intercept_is_free(loss, diabetes, tmp_path):
    X, y = diabetes
    near, far = (LinearSVR(loss=loss, tol=1e-7).fit(X, y + it) for it in (0, 1e4))
    assert_allclose(far.predict(X), near.predict(X) + 1e4, atol=1e-4, rtol=0)
    assert far.intercept_.shape == (1,)
    far.save(tmp_path / "model.svm")
    assert LinearSVR.load(tmp_path / "model.svm").loss == loss
    assert_array_equal(widemargin.load(tmp_path / "model.svm").predict(X), far.predict(X))


def test_a_linear_svr_keeps_its_support_vectors(diabetes):
    X, y = diabetes
    ours, theirs = (it(kernel="linear", tol=1e-7).fit(X, y) for it in (SVR, svm.SVR))
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)
    assert_allclose(ours.dual_coef_ @ ours.support_vectors_, ours.coef_, atol=1e-5)


@pytest.mark.parametrize("model", [SVR(kernel="linear"), LinearSVR()])
def test_unscaled_populations_converge(model):
    table = pd.read_csv(next(Path(__file__).parents[2].glob("*/tests/**/population.csv")))
    assert model.fit(table.iloc[:, :-1], table.iloc[:, -1]).certificate_.stop == "converged"


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_l1_has_scikit_learns_weights_and_zeros(form, cancer):
    X, y = cancer
    ours = LinearSVC(penalty="l1", C=0.05, **TIGHT).fit(form(X), y)
    theirs = svm.LinearSVC(penalty="l1", C=0.05, random_state=0, **TIGHT).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert ours.certificate_.relative_gap < 1e-8


def test_l1_selects_features_and_is_saved(wine, tmp_path):
    selector = SelectFromModel(LinearSVC(penalty="l1", C=0.01)).fit(*wine)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.any(axis=0))
    assert 0 < selector.get_support().sum() < 13
    selector.estimator_.save(tmp_path / "model.svm")
    loaded = widemargin.load(tmp_path / "model.svm")
    assert (type(loaded), loaded.penalty) == (LinearSVC, "l1")
    assert_array_equal(loaded.coef_, selector.estimator_.coef_)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("data", ["cancer", "wine", "digits"])
def test_l1_min_c_is_where_the_first_weight_appears(data, fit_intercept, request):
    X, y = request.getfixturevalue(data)
    least = l1_min_c(X, y, fit_intercept=fit_intercept)
    model = LinearSVC(penalty="l1", fit_intercept=fit_intercept)
    assert not model.set_params(C=0.99 * least).fit(X, y).coef_.any()
    assert model.set_params(C=1.01 * least).fit(X, y).coef_.any()


@pytest.mark.parametrize(
    ("search", "model", "data"),
    [
        (LinearSVCCV(penalty="l1"), LinearSVC(penalty="l1"), "wine"),
        (LinearSVRCV(), LinearSVR(), "diabetes"),
    ],
)
def test_a_search_scores_as_separate_fits_do(search, model, data, request):
    (X, y), Cs = request.getfixturevalue(data), [0.01, 0.03, 0.1, 1]
    ours = search.set_params(Cs=Cs, tol=1e-8).fit(X, y)
    theirs = GridSearchCV(model.set_params(tol=1e-8), {"C": Cs}).fit(X, y)
    assert_allclose(*(it.cv_results_["mean_test_score"] for it in (ours, theirs)), atol=1e-5)
    assert_allclose(ours.coef_, theirs.best_estimator_.coef_)
