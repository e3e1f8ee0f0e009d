"""`SVCCV` and `SVRCV` find what `GridSearchCV` does with scikit-learn's own machines."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import model_selection, svm
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

from widemargin import SVCCV, SVRCV

CS, GAMMAS = [0.1, 10.0, 1.0], [0.01, "scale", 0.3]


def assert_same_search(ours, theirs, near=1e-12):
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param_"):
            assert_array_equal(ours.cv_results_[key], expected)
        elif key.endswith("test_score") and key != "rank_test_score":
            assert_allclose(ours.cv_results_[key], expected, atol=near, err_msg=key)
    assert_allclose(ours.best_score_, theirs.best_score_, atol=near)
    assert ours.cv_results_["rank_test_score"][ours.best_index_] == 1
    assert ours.best_params_.items() <= ours.best_estimator_.get_params().items()


def reference(grid=None, **options):
    grid = grid or {"C": CS, "gamma": GAMMAS}
    return GridSearchCV(svm.SVC(tol=1e-8, break_ties=True), grid, **options)


@pytest.mark.parametrize(
    ("data", "scoring"),
    [("wine", None), ("wine", "balanced_accuracy"), ("wine", "f1_macro"), ("cancer", "roc_auc")],
)
@pytest.mark.parametrize("cache_size", [1024, 0.1], ids=["by gamma", "by fold"])
def test_each_score(request, data, scoring, cache_size):
    X, y = request.getfixturevalue(data)
    ours = SVCCV(Cs=CS, gammas=GAMMAS, scoring=scoring, tol=1e-8, cache_size=cache_size).fit(X, y)
    theirs = reference(scoring=scoring).fit(X, y)
    # Far rows have the same decision value but for rounding, which then decides their order.
    assert_same_search(ours, theirs, 1e-3 if scoring == "roc_auc" else 1e-12)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "neg_mean_squared_error"])
def test_regression(diabetes, scoring):
    grid = {"C": [0.1, 1.0], "gamma": [0.01, 0.1], "epsilon": [0.5, 0.1]}
    ours = SVRCV(Cs=grid["C"], gammas=grid["gamma"], epsilons=grid["epsilon"], tol=1e-8)
    theirs = GridSearchCV(svm.SVR(tol=1e-8), grid, scoring=scoring).fit(*diabetes)
    assert_same_search(ours.set_params(scoring=scoring).fit(*diabetes), theirs, 1e-5)
    assert ours.best_params_ == theirs.best_params_
    assert_allclose(ours.predict(diabetes[0]), theirs.predict(diabetes[0]), atol=1e-4)


@pytest.mark.parametrize(
    "cv",
    [
        3,
        model_selection.GroupKFold(3),
        model_selection.LeaveOneGroupOut(),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        model_selection.TimeSeriesSplit(3),
        [(np.arange(178) % 2 == 0, np.arange(178) % 2 == 1)],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter(wine, cv):
    order = np.random.default_rng(0).permutation(178)
    X, y, groups = wine[0][order], np.array(["a", "b", "c"])[wine[1][order]], np.arange(178) % 4
    ours = SVCCV(Cs=CS, gammas=GAMMAS, cv=cv, tol=1e-8).fit(csr_array(X), y, groups=groups)
    assert_same_search(ours, reference(cv=cv).fit(X, y, groups=groups))


def test_a_splitter_sees_the_callers_frame(wine):
    class ByYear(model_selection.BaseCrossValidator):
        def get_n_splits(self, X=None, y=None, groups=None):
            return 3

        def _iter_test_masks(self, X, y, groups):
            return (X.index == year for year in X.index.unique())

    X, y = pd.DataFrame(wine[0], 2000 + np.arange(178) % 3), wine[1]
    ours = SVCCV(Cs=CS, gammas=GAMMAS, cv=ByYear(), tol=1e-8).fit(X, y)
    assert_same_search(ours, reference(cv=ByYear()).fit(X, y))


def test_sample_weights_count_in_fits_and_scores(wine):
    weights, grid = 1.0 + np.arange(178) % 3, {"C": CS, "gamma": [0.01, 0.3]}
    ours = SVCCV(Cs=CS, gammas=grid["gamma"], tol=1e-8).fit(*wine, sample_weight=weights)
    assert_same_search(ours, reference(grid).fit(*wine, sample_weight=weights))


def test_class_weights_count_in_fits_alone(wine):
    weights = {0: 100, 1: 0.01}
    ours = SVCCV(Cs=CS, gammas=GAMMAS, class_weight=weights, tol=1e-8).fit(*wine)
    assert_same_search(ours, reference().set_params(estimator__class_weight=weights).fit(*wine))


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_kernels_without_gamma(wine, kernel):
    X, y = rbf_kernel(wine[0]) if kernel == "precomputed" else wine[0], wine[1]
    theirs = reference({"C": CS}).set_params(estimator__kernel=kernel).fit(X, y)
    assert_same_search(SVCCV(Cs=CS, kernel=kernel, tol=1e-8).fit(X, y), theirs)


def test_the_default_grid_and_ties():
    X, y = np.repeat([[0.0], [1000.0]], 10, axis=0), np.repeat([0, 1], 10)
    search = SVCCV().fit(X, y)
    assert (search.cv_results_["mean_test_score"] == 1).sum() == 110
    backwards = SVCCV(Cs=[2**3, 2**-5], gammas=[1, 2**-15]).fit(X, y)
    assert search.best_params_ == backwards.best_params_ == {"C": 2**-5, "gamma": 2**-15}


def test_failed_cells_warn_and_the_search_goes_on(cancer):
    X, y = cancer[0][:, :2], cancer[1]
    with pytest.warns(FitFailedWarning, match="1 of 2 cells.*not separable"):
        search = SVCCV(Cs=[float("inf"), 1], kernel="linear").fit(X, y)
    assert search.best_params_ == {"C": 1}
    assert np.isnan(search.cv_results_["mean_test_score"][0])
    with pytest.raises(ValueError, match="no cell.*not separable"):
        search.set_params(Cs=[float("inf")]).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="iteration limit"):
        assert SVCCV(Cs=[1], gammas=[1], max_iter=3).fit(X, y).best_score_ > 0


def test_a_fold_that_the_score_is_undefined_on_is_left_out(cancer):
    X, y = cancer
    mixed, pure = np.arange(100, 200), np.flatnonzero(y[:100])
    search = SVCCV(Cs=[1], gammas=[0.1], scoring="roc_auc")
    results = (
        search.set_params(cv=[(mixed + 100, pure), (mixed + 100, mixed)]).fit(X, y).cv_results_
    )
    assert np.isnan(results["split0_test_score"])
    assert results["mean_test_score"] == results["split1_test_score"]


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_joblib_changes_no_bit(diabetes, backend):
    expected = SVRCV(Cs=CS, gammas=GAMMAS).fit(*diabetes).cv_results_
    with joblib.parallel_config(backend, n_jobs=2):
        found = SVRCV(Cs=CS, gammas=GAMMAS).fit(*diabetes).cv_results_
    assert_array_equal(found["mean_test_score"], expected["mean_test_score"])
