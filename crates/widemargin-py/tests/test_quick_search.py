"""`search="quick"` and `search_time`."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.datasets import make_moons
from sklearn.model_selection import GroupKFold

from widemargin import SVCCV, SVRCV


@pytest.fixture
def moons():
    """Enough rows for one fold to screen a cell."""
    return make_moons(2500, noise=0.3, random_state=0)


def cells(results):
    return [tuple(cell.values()) for cell in results["params"]]


@pytest.mark.parametrize("scoring", [None, "f1"])
def test_it_comes_near_the_grid_with_few_of_its_fits(moons, scoring):
    lists = {"Cs": 4.0 ** np.arange(-3, 4), "gammas": 4.0 ** np.arange(-4, 2), "scoring": scoring}
    grid, quick = (SVCCV(search=it, tol=1e-6, **lists).fit(*moons) for it in ("grid", "quick"))
    whole, found = grid.cv_results_, quick.cv_results_
    assert grid.best_score_ - quick.best_score_ <= whole["std_test_score"][grid.best_index_] / 2

    places = [cells(whole).index(cell) for cell in cells(found)]
    tried, all_folds = ([it[f"split{k}_test_score"] for k in range(5)] for it in (found, whole))
    is_tried = ~np.isnan(tried)
    assert_allclose(np.array(tried)[is_tried], np.array(all_folds)[:, places][is_tried])
    assert_equal(is_tried.sum(axis=0), found["n_folds"])
    assert_equal(np.isnan(found["mean_test_score"]), found["n_folds"] < 5)
    assert found["n_folds"].min() == 1
    assert found["n_folds"].sum() < 60


def test_only_a_default_list_is_extended():
    X, y = np.linspace(0, 1, 200)[:, None], np.arange(200) // 20 % 2
    search = SVCCV(search="quick", Cs=[1], cv=GroupKFold(5))
    assert search.fit(X, y, groups=np.arange(200) % 5).best_params_["gamma"] in (128, 512)
    assert set(search.cv_results_["param_C"]) == {1}
    search.set_params(gammas=[0.5, 2, 8]).fit(X, y, groups=np.arange(200) % 5)
    assert search.cv_results_["param_gamma"].max() == 8


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_and_threads_change_no_bit(diabetes, backend):
    search = SVRCV(search="quick", gammas=[0.01, "scale", 0.3, "auto"], epsilons=[0.1, 0.5])
    expected = search.set_params(n_jobs=1).fit(*diabetes).cv_results_
    with joblib.parallel_config(backend, n_jobs=2):
        assert_equal(search.set_params(n_jobs=3).fit(*diabetes).cv_results_, expected)


def test_a_kernel_without_gamma(wine):
    search = SVCCV(search="quick", kernel="linear").fit(*wine)
    assert search.best_params_.keys() == {"C"}
    assert search.best_score_ == SVCCV(kernel="linear").fit(*wine).best_score_


def test_ample_time_fills_the_grid(wine):
    lists = {"Cs": [10, 0.1, 1], "gammas": [0.3, "scale", 0.01], "tol": 1e-8}
    found = SVCCV(search_time=3600, **lists).fit(*wine).cv_results_
    assert_equal(found.pop("n_folds"), 5)
    assert_equal(found, SVCCV(**lists).fit(*wine).cv_results_)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"search_time": 1e-9}, "no cell.*search_time"),
        ({"search_time": 0}, "positive"),
        ({"search_time": np.nan}, "positive"),
        ({"search": "fast"}, "quick"),
    ],
)
def test_refusals(wine, options, expected):
    with pytest.raises(ValueError, match=expected):
        SVCCV(**options).fit(*wine)
