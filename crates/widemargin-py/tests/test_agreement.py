"""The same answers as scikit-learn's classes, on its bundled data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix, issparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin

# LIBSVM keeps its kernel values in float32, which limits how near the two can come.
NEAR = 1e-4
DEPRECATED = {"probA_", "probB_"}
KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": "auto"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0},
]


def both(name, X, y, sample_weight=None, **parameters):
    return [
        getattr(module, name)(tol=1e-8, **parameters).fit(X, y, sample_weight)
        for module in (widemargin, svm)
    ]


def assert_near(found, expected, near=NEAR, name=""):
    assert type(found) is type(expected), name
    assert np.shape(found) == np.shape(expected), name
    if issparse(expected):
        found, expected = found.toarray(), expected.toarray()
    size = max(1, np.abs(expected).max(initial=0))
    assert_allclose(found, expected, rtol=0, atol=near * size, err_msg=name)


def assert_same_fit(ours, theirs, X):
    fitted = {name for name in dir(theirs) if name.endswith("_") and name[0] != "_"}
    for name in fitted - DEPRECATED:
        if name == "n_iter_":
            assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
        elif hasattr(theirs, name):
            # The decision function is far better determined than its coefficients are.
            near = 30 * NEAR if name == "dual_coef_" else NEAR
            assert_near(getattr(ours, name), getattr(theirs, name), near, name)
        else:
            assert not hasattr(ours, name)
    for method in ["decision_function", "score_samples"]:
        if hasattr(theirs, method):
            assert_near(getattr(ours, method)(X), getattr(theirs, method)(X), name=method)
    assert_near(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("SVC", "cancer"),
        ("SVC", "wine"),
        ("SVC", "digits"),
        ("NuSVC", "cancer"),
        ("NuSVC", "wine"),
        ("SVR", "diabetes"),
        ("NuSVR", "diabetes"),
        ("OneClassSVM", "digits"),
    ],
)
def test_fitted_attributes_and_decisions(request, name, data, form, kernel):
    X, y = request.getfixturevalue(data)
    assert_same_fit(*both(name, form(X[::2]), y[::2], **kernel), form(X[1::2]))


@pytest.mark.parametrize(
    "parameters",
    [
        {"decision_function_shape": "ovo"},
        {"class_weight": "balanced"},
        {"class_weight": {0: 0.2, 2: 3}},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": laplacian_kernel},
        {"shrinking": False, "cache_size": 0.1},
    ],
    ids=str,
)
def test_options(wine, parameters):
    X, y = wine
    ours, theirs = both("SVC", X[::2], y[::2], **parameters)
    if callable(parameters.get("kernel")):
        assert_near(ours.decision_function(X), theirs.decision_function(X))
    else:
        assert_same_fit(ours, theirs, X[1::2])


def test_a_precomputed_kernel(wine):
    X, y = wine
    ours, theirs = both("SVC", rbf_kernel(X[::2]), y[::2], kernel="precomputed")
    assert_same_fit(ours, theirs, rbf_kernel(X[1::2], X[::2]))


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_sample_weights(cancer, name):
    X, y = cancer
    weights = 0.5 + np.arange(285) % 3
    assert_same_fit(*both(name, X[::2], y[::2], weights, gamma=0.03), X[1::2])


def test_tied_votes(digits):
    X, y = digits
    noise = np.random.default_rng(0).random((500, 64))
    labels = []
    for break_ties in [False, True]:
        ours, theirs = both("SVC", X, y, break_ties=break_ties)
        labels.append(ours.predict(noise))
        assert_array_equal(labels[-1], theirs.predict(noise))
    assert (labels[0] != labels[1]).any()


@pytest.mark.parametrize("data", ["cancer", "wine"])
@pytest.mark.parametrize("dual", ["auto", True, False])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_without_an_intercept(request, data, loss, dual):
    X, y = request.getfixturevalue(data)
    settings = {"loss": loss, "fit_intercept": False, "tol": 1e-8, "max_iter": 10**6}
    ours = widemargin.LinearSVC(dual=dual, **settings).fit(X, y)
    assert_same_fit(ours, svm.LinearSVC(**settings).fit(X, y), X)


def test_the_linear_intercept_is_not_penalised():
    model = widemargin.LinearSVC(loss="hinge").fit([[100], [102]], [0, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1, -101], rtol=1e-4)


def test_weights_count_as_copies_and_rows_keep_their_numbers(wine):
    X, y = wine
    weights = np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, copied = (widemargin.SVC(class_weight="balanced", tol=1e-9) for _ in range(2))
    weighted.fit(X, y, weights)
    copied.fit(X[rows], y[rows])
    assert_near(weighted.decision_function(X), copied.decision_function(X), 1e-7)
    assert_near(weighted.class_weight_, copied.class_weight_, 1e-12)
    assert set(weighted.support_) == set(rows[copied.support_])


def test_a_class_without_weight_is_left_out(wine):
    X, y = wine
    model = widemargin.SVC().fit(X, np.array(["a", "b", "c"])[y], y != 1)
    assert (model.classes_.tolist(), len(model.class_weight_)) == (["a", "c"], 2)
    assert set(model.predict(X)) == {"a", "c"}


def test_the_certificate_has_the_objectives_of_the_fitted_attributes(cancer):
    X, y = cancer
    model = widemargin.SVC(C=3, gamma=0.1).fit(X, y)
    u, kernel = model.dual_coef_[0], rbf_kernel(X, model.support_vectors_, 0.1)
    half_square = u @ kernel[model.support_] @ u / 2
    losses = np.maximum(0, 1 - (2 * y - 1) * (kernel @ u + model.intercept_))
    certificate = model.certificate_
    assert_allclose(certificate.dual_objective, np.abs(u).sum() - half_square, rtol=1e-10)
    assert_allclose(certificate.primal_objective, half_square + 3 * losses.sum(), rtol=1e-10)
    assert (certificate.stop, len(certificate.machines)) == ("converged", 1)
    assert certificate.kkt_violation <= 1e-3


def test_an_infinite_c_is_the_hard_margin():
    X, y = load_iris(return_X_y=True)
    hard = widemargin.SVC(C=float("inf"), kernel="linear", tol=1e-8).fit(X, y == 0)
    assert_near(hard.coef_, svm.SVC(C=1e6, kernel="linear", tol=1e-8).fit(X, y == 0).coef_)
    with pytest.raises(ValueError, match="not separable"):
        hard.fit(X, y == 1)


def test_inside_other_estimators():
    X, y = load_iris(return_X_y=True)
    outcomes = []
    for module in (widemargin, svm):
        pipeline = make_pipeline(StandardScaler(), module.SVC(tol=1e-8))
        search = GridSearchCV(pipeline, {"svc__C": [0.1, 10], "svc__gamma": [0.01, 1]}).fit(X, y)
        calibrated = CalibratedClassifierCV(pipeline, ensemble=False).fit(X, y)
        outcomes.append((search.cv_results_["mean_test_score"], calibrated.predict_proba(X)))
    for found, expected in zip(*outcomes, strict=True):
        assert_near(found, expected)


@pytest.mark.parametrize("data", ["cancer", "wine"])
def test_an_empty_row_ties_as_in_linear_svc(request, data):
    X, y = request.getfixturevalue(data)
    ours, theirs = (it.LinearSVC(fit_intercept=False).fit(X, y) for it in (widemargin, svm))
    assert_array_equal(ours.predict(0 * X[:1]), theirs.predict(0 * X[:1]))


@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_value_of_exactly_zero_votes_as_in_scikit_learn(classes, break_ties):
    """Far from one row of each class, every kernel value and so every pair's value is zero."""
    X, y, far = 100 * np.eye(classes), np.arange(classes), np.full((1, classes), -1e3)
    ours, theirs = (it.SVC(gamma=1, break_ties=break_ties).fit(X, y) for it in (widemargin, svm))
    assert not theirs.intercept_.any()
    assert ours.predict(far) == theirs.predict(far)
    assert_array_equal(ours.decision_function(far), theirs.decision_function(far))


def test_class_weights_do_not_change_a_hard_margin(wine):
    plain, weighted = (widemargin.SVC(C=np.inf, class_weight=it) for it in (None, "balanced"))
    assert_allclose(weighted.fit(*wine).dual_coef_, plain.fit(*wine).dual_coef_)


def test_a_fitted_model_shows_its_gamma(wine):
    ours, theirs = (it.SVC().fit(3 * wine[0], wine[1]) for it in (widemargin, svm))
    assert ours.gamma_ == ours._gamma == pytest.approx(theirs._gamma)
