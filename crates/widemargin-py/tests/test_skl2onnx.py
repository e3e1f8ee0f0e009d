"""A release step that converts scikit-learn's machines works unchanged on ours."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import widemargin
from widemargin import SVC, SVCCV, SVR, SVRCV, LinearSVC, NuSVR

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
widemargin.register_converters()


def converted(model, X, is_checked=True, **options):
    """The outputs by their names."""
    graph = to_onnx(model, X[:1], **options)
    if is_checked:
        onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    is_frame = isinstance(X, pd.DataFrame)
    feed = {it.name: X[[it.name]].to_numpy() if is_frame else X for it in session.get_inputs()}
    names = [it.name for it in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "LinearSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_the_outputs_are_those_for_scikit_learn(wine, name, classes):
    X, y = wine[0].astype(np.float32), wine[1] % classes
    y = np.array(["red", "rosé", "white"])[y] if name == "NuSVC" else y
    options = {"fit_intercept": False, "max_iter": 100_000} if name == "LinearSVC" else {}
    ours, theirs = (
        make_pipeline(PCA(5), getattr(it, name)(tol=1e-7, **options)).fit(X, y)
        for it in (widemargin, svm)
    )
    raw = {"raw_scores": True}
    same = {
        svm.SVC: raw | {"zipmap": False},
        svm.NuSVC: raw | {"zipmap": False},
        svm.LinearSVC: raw,
    }
    # skl2onnx declares a wrong shape for its own LinearSVC.
    found, expected = converted(ours, X), converted(theirs, X, is_checked=False, options=same)
    layout = [[(k, v.shape, v.dtype) for k, v in it.items()] for it in (found, expected)]
    assert layout[0] == layout[1]
    *_, values = expected
    assert_allclose(found[values], expected[values], atol=1e-4)
    if "label" in found:
        is_clear = abs(expected[values]).min(axis=1) > 1e-4
        assert_array_equal(found["label"][is_clear], expected["label"][is_clear])


@pytest.mark.parametrize("opset", [13, 17, None])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_float64_rows_give_float64_values(digits, opset, shape):
    X, y = digits
    pipeline = make_pipeline(StandardScaler(), SVC(decision_function_shape=shape)).fit(X, y)
    labels, scores = converted(pipeline, X + 0.01, target_opset=opset).values()
    assert_array_equal(labels, pipeline.predict(X + 0.01))
    assert_allclose(scores, pipeline.decision_function(X + 0.01), atol=1e-10)


def test_a_frame_with_text(birds):
    birds = birds.dropna().astype({"mass": np.float32, "bill": np.float32, "home": object})
    X, y = birds[["mass", "bill", "home"]], birds["kind"]
    encoder = make_column_transformer(
        (StandardScaler(), ["mass", "bill"]), (OneHotEncoder(), ["home"])
    )
    for model, columns in [(make_pipeline(encoder, SVC()), X), (SVC(), X[["mass", "bill"]])]:
        model.fit(columns, y)
        labels = converted(model, columns, options={"zipmap": False})["label"]
        assert_array_equal(labels, model.predict(columns))


@pytest.mark.parametrize(
    "model",
    [
        SVCCV(Cs=[1, 4], gammas=[0.1]),
        SVRCV(Cs=[1, 4], gammas=[0.1]),
        GridSearchCV(SVC(), {"C": [1, 4]}),
        OneVsRestClassifier(SVC()),
        OneVsRestClassifier(LinearSVC()),
        VotingRegressor([("a", SVR()), ("b", NuSVR())]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_searches_and_ensembles(wine, model):
    X, y = wine[0].astype(np.float32), wine[1]
    first, *_ = converted(model.fit(X, y), X).values()
    assert_allclose(first.ravel(), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learn_calibrates_our_scores(wine, classes):
    X, y = wine[0].astype(np.float32), wine[1] % classes
    model = CalibratedClassifierCV(SVC()).fit(X, y)
    found = converted(model, X, options={"zipmap": False})["probabilities"]
    assert_allclose(found, model.predict_proba(X), atol=1e-4)


def test_a_calibrated_file_gives_its_probabilities(cli, birds):
    birds[["bill", "age", "kind"]].to_csv("train.csv", index=False)
    cli("train train.csv --probabilities --scale standard -o model")
    model, X = widemargin.load("model"), birds[["bill", "age"]]
    found = pd.DataFrame(converted(model, X.to_numpy(np.float32))["output_probability"])
    assert_allclose(found[model.classes_], model.predict_proba(X), atol=1e-5)
    # As in `predict`, the columns of a frame are found by their names.
    found = converted(model, birds[["age", "mass", "bill"]], options={"zipmap": False})
    assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-12)


def test_what_cannot_be_converted_says_why(cli, birds, wine):
    with pytest.raises(ValueError, match="target_opset of at least 13"):
        to_onnx(SVC().fit(*wine), wine[0], target_opset=12)
    birds.to_csv("train.csv", index=False)
    cli("train train.csv --label kind --missing mean --scale standard -o model")
    with pytest.raises(ValueError, match="widemargin.to_onnx"):
        to_onnx(widemargin.load("model"), np.zeros((1, 10)))


@pytest.mark.parametrize("kernel", ["laplacian", "chi2", "tanimoto"])
def test_new_kernels_convert_with_their_probabilities(digits, kernel):
    (X, y), options = digits, {SVC: {"zipmap": False}}
    model = SVC(kernel=kernel, probability=True).fit(X[:200], y[:200])
    labels, probabilities = converted(model, X, options=options).values()
    assert_array_equal(labels, model.predict(X))
    # LIBSVM's rule stops its coupling within this of the graph's exact solution.
    assert_allclose(probabilities, model.predict_proba(X), atol=0.005)
    _, scores = converted(model, X, options={SVC: options[SVC] | {"raw_scores": True}}).values()
    assert_allclose(scores, model.decision_function(X), atol=1e-10)


def test_a_linear_regression_converts(diabetes):
    model = widemargin.LinearSVR().fit(*diabetes)
    (values,) = converted(model, diabetes[0]).values()
    assert_allclose(values[:, 0], model.predict(diabetes[0]), atol=1e-12)
