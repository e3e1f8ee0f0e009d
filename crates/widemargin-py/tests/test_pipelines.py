"""A pipeline is saved with its scaler, or not at all."""

import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

import widemargin
from widemargin import SVC, SVCCV, SVR, LinearSVC, OneClassSVM

SCALERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    StandardScaler(with_mean=False, with_std=False),
    MinMaxScaler(),
    MinMaxScaler((-2, 5)),
    MaxAbsScaler(),
]


def reloaded(pipeline, folder):
    widemargin.save(pipeline, folder / "model")
    return widemargin.load(folder / "model")


@pytest.mark.parametrize("estimator", [SVC(), LinearSVC(), SVR(), OneClassSVM()], ids=repr)
@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
def test_the_file_takes_unscaled_rows(digits, tmp_path, scaler, estimator):
    X, y = 3 * digits[0][:200] + 1, digits[1][:200]
    pipeline = make_pipeline(scaler, estimator).fit(X, y)
    # The pixels that were constant vary here.
    new = X + np.random.default_rng(0).normal(0, 0.1, X.shape)
    method = "predict" if isinstance(estimator, SVR) else "decision_function"
    found, expected = (getattr(it, method)(new) for it in (reloaded(pipeline, tmp_path), pipeline))
    assert_allclose(found, expected, atol=1e-11)


def test_the_command_line_reads_it_by_the_names_and_means_of_the_frame(cli, tmp_path):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    for output in ["default", "pandas"]:
        pipeline = make_pipeline(MinMaxScaler(), SVC(C=10)).set_output(transform=output).fit(X, y)
        assert reloaded(pipeline, tmp_path).score(X, y) == pipeline.score(X, y) > 0.98
        new = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
        pd.concat([y, new.iloc[:, ::-1]], axis=1).to_csv("new.csv", index=False)
        found = np.loadtxt(cli("predict model new.csv --missing mean --scores").splitlines())
        assert_allclose(found[:, 2], pipeline.decision_function(new.fillna(X.mean())), atol=1e-10)
        cli("evaluate model new.csv --missing mean")


def test_sparse_rows_searches_and_steps_that_do_nothing(digits, tmp_path):
    X, y = csr_array(digits[0]), digits[1]
    inner = Pipeline([("none", None), ("scale", StandardScaler(with_mean=False))])
    pipeline = make_pipeline(inner, "passthrough", SVCCV(Cs=[1, 8], gammas=[0.01])).fit(X, y)
    assert_array_equal(reloaded(pipeline, tmp_path).predict(X), pipeline.predict(X))
    widemargin.save(pipeline[-1], tmp_path / "model")
    pipeline[-1].save(tmp_path / "alone")
    assert (tmp_path / "model").read_bytes() == (tmp_path / "alone").read_bytes()


@pytest.mark.parametrize("scaler", [*SCALERS, MinMaxScaler((-1, 1))], ids=repr)
def test_training_again_warns_unless_it_scales_alike(program, tmp_path, scaler):
    frame = load_breast_cancer(as_frame=True).frame
    frame.to_csv(tmp_path / "train.csv", index=False)
    X, y = frame.drop(columns="target"), frame["target"]
    first = reloaded(make_pipeline(scaler, SVC()).fit(X, y), tmp_path)
    command = [program, "train", "train.csv", "--like", "model", "-o", "again"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    again = widemargin.load(tmp_path / "again")
    is_alike = np.allclose(again.decision_function(X), first.decision_function(X), atol=5e-3)
    assert is_alike != (f"was scaled by {scaler}" in said)


def test_a_fit_keeps_nothing_as_wide_as_sparse_rows():
    X = csr_array(([1.0, 1.0], [0, 2**20], [0, 1, 2]))
    assert len(pickle.dumps(SVC().fit(X, [0, 1]))) < 10_000


class Shifted(StandardScaler):
    def transform(self, X):
        return super().transform(X) + 1


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([StandardScaler(), PCA(3), SVC()], r"'pca' \(sklearn.decomposition.PCA\)"),
        ([StandardScaler(), MaxAbsScaler(), SVC()], "'maxabsscaler'"),
        ([Shifted(), SVC()], "'shifted'"),
        ([MinMaxScaler(clip=True), SVC()], "clip=True in the step 'minmaxscaler'"),
        ([MaxAbsScaler(clip=True), SVC()], "clip=True"),
        ([StandardScaler(), svm.SVC()], r"sklearn.svm.SVC\) is not one of widemargin's"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_by_name(wine, tmp_path, steps, cause):
    with pytest.raises(ValueError, match=cause):
        widemargin.save(make_pipeline(*steps).fit(*wine), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_parts_that_do_not_belong_together_are_refused(wine, tmp_path):
    X, y = wine
    with pytest.raises(NotFittedError):
        reloaded(make_pipeline(StandardScaler(), SVC()), tmp_path)
    scaler, model = StandardScaler().fit(X), SVC().fit(X[:, :3], y)
    with pytest.raises(ValueError, match="13 features, and the estimator 3"):
        reloaded(make_pipeline(scaler, model), tmp_path)
    scaled = reloaded(make_pipeline(scaler, SVC()).fit(X, y), tmp_path)
    with pytest.raises(ValueError, match="already scales"):
        reloaded(make_pipeline(scaler, scaled), tmp_path)
