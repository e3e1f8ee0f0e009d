"""Scorers in a search, and the library's metrics against scikit-learn's."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics, svm
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV

from widemargin import SVC, SVCCV, SVR, SVRCV, _native


def ranked(metric):
    """A metric of scores, for each class against the rest, or for the greater of two."""

    def score(y, scores, sample_weight):
        classes = range(scores.shape[1]) if scores.shape[1] > 2 else [1]
        return np.mean([metric(y == k, scores[:, k], sample_weight=sample_weight) for k in classes])

    return score


OF_LABELS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "macro_f1": partial(metrics.f1_score, average="macro"),
    "matthews": metrics.matthews_corrcoef,
}
OF_SCORES = {
    "roc_auc": ranked(metrics.roc_auc_score),
    "average_precision": ranked(metrics.average_precision_score),
}
OF_TARGETS = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}


@pytest.mark.parametrize(
    ("classes", "name", "metric"),
    [
        *((k, *item) for k in (2, 4) for item in (OF_LABELS | OF_SCORES).items()),
        (2, "binary_f1", metrics.f1_score),
        *((0, *item) for item in OF_TARGETS.items()),
    ],
)
def test_each_metric_of_the_library(classes, name, metric):
    random = np.random.default_rng(0)
    # Few distinct rows give many tied scores, and the least C predicts one class.
    X, weights = random.integers(0, 4, (300, 2)).astype(float), random.integers(0, 5, 300) / 2
    y = X[:, 0] + random.normal(size=300)
    y = np.digitize(y, np.linspace(1, 3, classes - 1)) if classes else y
    estimator = SVC(break_ties=True) if classes else SVR()
    training, test = np.split(np.arange(300, dtype=np.uintp), 2)
    piece = SimpleNamespace(
        settings=estimator._settings(2), c=[1e-4, 1.0], epsilon=None, metric=name, has_scorer=True
    )
    problem = estimator._problem(X, y, weights)
    cells = _native.cross_validate(piece, problem, [(training, test)], 1, None, None)
    assert len(cells) == 2
    for _, _, [found], [(predicted, _, scores)], _ in cells:
        given = scores.reshape(150, classes) if name in OF_SCORES else predicted
        assert found == pytest.approx(metric(y[test], given, sample_weight=weights[test]), 1e-12)


def mean_margin(model, X, y, sample_weight=None):
    signs = np.where(y == model.classes_[1], 1, -1)
    return np.average(signs * model.decision_function(X), weights=sample_weight)


@pytest.mark.parametrize(
    ("data", "scoring"),
    [
        ("wine", "matthews_corrcoef"),
        ("wine", "recall_weighted"),
        ("wine", make_scorer(metrics.top_k_accuracy_score, response_method="decision_function")),
        ("cancer", "f1"),
        ("cancer", "average_precision"),
        ("cancer", make_scorer(metrics.fbeta_score, beta=2, pos_label=-2)),
        ("cancer", mean_margin),
        ("diabetes", "neg_mean_absolute_error"),
        ("diabetes", make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)),
    ],
)
@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(600) % 3], ids=["plain", "weighted"])
def test_a_scorer_gives_what_it_does_in_scikit_learn(request, data, scoring, weights):
    X, y = request.getfixturevalue(data)
    y, weights = 3 * y - 2, None if weights is None else weights[: len(y)]
    kind, peer = (SVRCV, svm.SVR()) if data == "diabetes" else (SVCCV, svm.SVC(break_ties=True))
    ours = kind(Cs=[0.1, 3], gammas=[0.01, 0.05], scoring=scoring, tol=1e-8)
    grid = {"C": ours.Cs, "gamma": ours.gammas}
    theirs = GridSearchCV(peer.set_params(tol=1e-8), grid, scoring=scoring)
    fitted = {} if weights is None else {"sample_weight": weights}
    found, expected = (it.fit(X, y, **fitted).cv_results_ for it in (ours, theirs))
    assert_allclose(found["mean_test_score"], expected["mean_test_score"], atol=1e-5)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-5)


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        ("neg_log_loss", "a fold's model has none.*predict or decision_function"),
        ("roc_auc_ovr", "predict or decision_function"),
        (lambda model, X, y: -len(model.support_), "predict or decision_function"),
        (lambda model, X, y: model.predict(2 * X).mean(), "other rows"),
        (lambda model, X, y: {"a": 1.0}, "not one number"),
        (["accuracy", "f1_macro"], "one scorer"),
        ("f1", "multiclass"),
        ("acuracy", "not a valid scoring"),
    ],
)
def test_any_other_is_refused_before_a_fit(wine, monkeypatch, scoring, expected):
    monkeypatch.delattr(_native, "cross_validate")
    with pytest.raises(ValueError, match=expected):
        SVCCV(scoring=scoring).fit(*wine)


def test_a_scorer_that_is_undefined_on_one_cell_fails_only_that(diabetes):
    X, counts = diabetes[0], np.floor(np.exp(2 * diabetes[1]))
    search = SVRCV(Cs=[0.01, 1000], gammas=[0.1], scoring="neg_mean_poisson_deviance")
    with pytest.warns(FitFailedWarning, match="1 of 2 cells have no score.*the scorer fails"):
        assert search.fit(X, counts).best_params_["C"] == 0.01


def test_a_score_of_one_need_not_be_the_best():
    def lift(model, X, y):
        return y[model.predict(X) == 1].mean() / y.mean()

    # The first cells predict only the common class, for a lift of exactly 1.
    X, y = make_classification(300, n_features=6, weights=[0.1], class_sep=0.3, random_state=1)
    search = SVCCV(search="quick", scoring=lift).fit(X, y)
    assert 1 in search.cv_results_["mean_test_score"]
    assert len(search.cv_results_["params"]) > 10
