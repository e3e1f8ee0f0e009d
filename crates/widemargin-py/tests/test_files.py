"""Pickles, and the model files that Rust shares."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.metrics.pairwise import rbf_kernel

import widemargin
from widemargin import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

RELEASED = Path(__file__).parents[2] / "widemargin-model/tests/released"
ESTIMATORS = [
    SVC(C=2, gamma=0.1),
    SVC(kernel="poly", degree=2, gamma=0.1, coef0=1.0, break_ties=True),
    NuSVC(nu=0.2, gamma=0.1),
    SVR(epsilon=0.3, gamma=0.1),
    NuSVR(gamma=0.1, tol=1e-4),
    OneClassSVM(nu=0.1, gamma=0.1),
    LinearSVC(fit_intercept=False),
]


def fitted(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def outputs(model, X):
    return [model.predict(X), getattr(model, "decision_function", model.predict)(X)]


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_a_pickle_and_a_file_give_the_same_bits(digits, tmp_path, model):
    X, y = digits
    model.fit(X, y).save(tmp_path / "model.svm")
    noise = np.random.default_rng(0).random((300, 64))
    unpickled, loaded = pickle.loads(pickle.dumps(model)), widemargin.load(tmp_path / "model.svm")
    assert fitted(unpickled).keys() == fitted(model).keys()
    assert fitted(model).keys() - fitted(loaded).keys() <= {"class_weight_", "shape_fit_"}
    for copy in [unpickled, loaded, type(model).load(str(tmp_path / "model.svm"))]:
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert_array_equal(outputs(copy, noise)[0], outputs(model, noise)[0], strict=True)
        assert_array_equal(outputs(copy, noise)[1], outputs(model, noise)[1], strict=True)
        for name, value in fitted(copy).items():
            assert_array_equal(value, getattr(model, name), name)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol(wine, protocol):
    model = SVC().fit(*wine)
    copy = pickle.loads(pickle.dumps(model, protocol))
    assert_array_equal(copy.decision_function(wine[0]), model.decision_function(wine[0]))


def test_a_file_keeps_sparse_vectors_column_names_and_text(digits, tmp_path):
    X, y = digits
    path = tmp_path / "model.svm"
    model = SVC().fit(csr_matrix(X), y)
    model.save(path)
    assert (SVC.load(path).support_vectors_ != model.support_vectors_).nnz == 0

    frame, names = pd.DataFrame(X).add_prefix("pixel"), pd.Series(y).map("no. {}".format)
    SVC(C=100).fit(frame, names).save(path)
    assert_array_equal(SVC.load(path).predict(frame), names)
    with pytest.raises(ValueError, match="same order"):
        SVC.load(path).predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    "file", sorted(set(RELEASED.glob("*/*.svm")) - set(RELEASED.glob("*/custom.svm"))), ids=str
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_every_released_model_predicts_as_in_rust(file, tmp_path):
    seen = json.loads(file.with_suffix(".json").read_text("utf-8"))
    model, expected = widemargin.load(file), seen["predictions"]
    found = model.predict(seen["x"])
    if "labels" in expected:
        assert [str(label).lower() for label in found] == expected["labels"]
    elif "inliers" in expected:
        assert_array_equal(found == 1, expected["inliers"])
    else:
        assert_allclose(found, expected["values"], atol=1e-10)
    model.save(tmp_path / "again.svm")
    assert_array_equal(
        outputs(widemargin.load(tmp_path / "again.svm"), seen["x"])[1], outputs(model, seen["x"])[1]
    )


def test_a_libsvm_model_without_its_last_line_break_warns(tmp_path):
    header = "svm_type epsilon_svr\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\n"
    (tmp_path / "model").write_text(f"{header}SV\n2 1:1.5")
    with pytest.warns(UserWarning, match="cut short"):
        assert widemargin.load(tmp_path / "model").predict([[1.0]]) == [3.0]


def test_what_cannot_be_saved_or_loaded_says_why(wine, tmp_path):
    X, y = wine
    path = tmp_path / "model.svm"
    with pytest.raises(FileNotFoundError, match="model.svm"):
        widemargin.load(path)
    with pytest.raises(ValueError, match="function"):
        SVC(kernel=rbf_kernel).fit(X, y).save(path)
    with pytest.raises(ValueError, match="labels"):
        SVC().fit(X, np.array([0, 1, 2**63], np.uint64)[y]).save(path)
    SVR().fit(X, y).save(path)
    with pytest.raises(ValueError, match="SVC cannot hold"):
        SVC.load(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="not a valid model"):
        widemargin.load(path)
