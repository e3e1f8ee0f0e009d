"""`probability=True`, by scikit-learn's rules."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import widemargin
from widemargin import SVC, SVCCV, NuSVC


def overlapping(classes):
    """Rows of unequal classes, for many of which the most probable class loses the vote."""
    weights = [0.7, 0.3] if classes == 2 else [0.5, 0.3, 0.1, 0.1]
    options = {"n_informative": 4, "class_sep": 0.4, "weights": weights, "random_state": 0}
    return make_classification(400, 6, n_classes=classes, **options)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize(("kind", "own"), [(SVC, {}), (NuSVC, {"nu": 0.3})])
def test_probabilities_change_no_prediction(kind, own, break_ties, classes):
    X, y = overlapping(classes)
    plain, calibrated = (
        kind(probability=it, break_ties=break_ties, **own).fit(X[:200], y[:200])
        for it in (False, True)
    )
    assert_array_equal(calibrated.predict(X), plain.predict(X))
    assert_array_equal(calibrated.decision_function(X), plain.decision_function(X))
    probabilities = calibrated.predict_proba(X)
    assert (probabilities.argmax(axis=1) != plain.predict(X)).any()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(np.exp(calibrated.predict_log_proba(X)), probabilities)
    assert calibrated.probA_.shape == calibrated.probB_.shape == plain.intercept_.shape


def test_a_and_b_are_libsvms_sigmoid():
    X, y = overlapping(2)
    model = SVC(probability=True).fit(X, y)
    first = 1 / (1 + np.exp(model.probA_ * -model.decision_function(X) + model.probB_))
    assert_allclose(model.predict_proba(X)[:, 0], first, atol=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_they_are_as_good_as_scikit_learns():
    X, y = overlapping(4)
    ours, theirs = (
        it(probability=True, random_state=0).fit(X[:300], y[:300]) for it in (SVC, svm.SVC)
    )
    assert log_loss(y[300:], ours.predict_proba(X[300:])) < 0.03 + log_loss(
        y[300:], theirs.predict_proba(X[300:])
    )
    assert np.corrcoef(ours.probB_, theirs.probB_)[0, 1] > 0.9


@pytest.mark.parametrize("flag", [False, "deprecated"])
def test_without_the_flag_there_are_none(flag, wine):
    model = SVC(probability=flag).fit(*wine)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "predict_log_proba")
    assert model.probA_.shape == model.probB_.shape == (0,)
    with pytest.raises(NotFittedError, match="without probability=True"):
        model.set_params(probability=True).predict_proba(wine[0])


def test_soft_voting_sees_them_before_the_fit(wine):
    members = [("c", SVC(probability=True)), ("nu", NuSVC(probability=True))]
    assert VotingClassifier(members, voting="soft").fit(*wine).score(*wine) > 0.98


@pytest.mark.parametrize("classes", [2, 4])
def test_a_saved_model_predicts_the_same_everywhere(classes, cli):
    X, y = overlapping(classes)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.to_csv("rows.csv", index=False)
    model = SVC(probability=True).fit(frame, y)
    model.save("model.svm")
    for copy in widemargin.load("model.svm"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(frame), model.predict(frame))
        assert_array_equal(copy.predict_proba(frame), model.predict_proba(frame))
        assert_array_equal(copy.decision_function(frame), model.decision_function(frame))
    assert cli("predict model.svm rows.csv").split() == list(map(str, model.predict(frame)))
    session = onnxruntime.InferenceSession(widemargin.to_onnx(model))
    labels, probabilities = session.run(
        ["label", "probabilities"], {session.get_inputs()[0].name: X}
    )
    assert_array_equal(labels, model.predict(frame))
    # LIBSVM's rule stops its coupling within this of the graph's exact solution.
    assert_allclose(probabilities, model.predict_proba(frame), atol=0.005)


def test_saving_says_that_it_drops_break_ties(tmp_path):
    X, y = overlapping(4)
    with pytest.warns(UserWarning, match="drops break_ties"):
        SVC(probability=True, break_ties=True).fit(X, y).save(tmp_path / "model.svm")
    assert_array_equal(
        widemargin.load(tmp_path / "model.svm").predict(X), SVC().fit(X, y).predict(X)
    )


def test_weights_that_sum_to_one_give_the_same_probabilities(cancer):
    X, y = cancer
    plain = SVC(probability=True).fit(X, y)
    weighted = SVC(C=len(y), probability=True).fit(X, y, np.full(len(y), 1 / len(y)))
    assert_allclose(weighted.predict_proba(X), plain.predict_proba(X), atol=0.01)


def test_a_search_calibrates_its_final_fit(wine):
    search = SVCCV(Cs=[1], gammas=[0.1], probability=True).fit(*wine)
    expected = SVC(gamma=0.1, probability=True).fit(*wine).predict_log_proba(wine[0])
    assert_array_equal(search.predict_log_proba(wine[0]), expected)
    assert not hasattr(SVCCV(), "predict_proba")
