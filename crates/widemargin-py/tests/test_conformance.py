"""scikit-learn's own checks of an estimator."""

import inspect
import pydoc
import re
from typing import get_type_hints

import pandas as pd
import pytest
from sklearn import svm
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import widemargin

NAMESAKES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
SEARCHES = ["SVCCV", "SVRCV", "LinearSVCCV", "LinearSVRCV"]
WEIGHTS = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
SMALL_GRID = {"Cs": [0.5, 8], "gammas": ["scale", 0.1]}
CLASS_WEIGHTS = "check_class_weight_classifiers"


def small_grid(name):
    return {"Cs": SMALL_GRID["Cs"]} if name.startswith("Linear") else SMALL_GRID


def expected_failures(estimator):
    if isinstance(estimator, widemargin.NuSVC):
        return dict.fromkeys([*WEIGHTS, CLASS_WEIGHTS], "nu=0.5 is infeasible under these weights")
    if getattr(estimator, "penalty", None) == "l1":
        return dict.fromkeys(WEIGHTS, "it compares to 1e-7 two fits that stop at tol=1e-4")
    if getattr(estimator, "kernel", "linear") == "linear":
        return {}
    failures = dict.fromkeys(WEIGHTS, "it compares to 1e-7 two fits that stop at tol=1e-3")
    if isinstance(estimator, widemargin.SVCCV) and estimator.Cs is None:
        failures[CLASS_WEIGHTS] = "as in GridSearchCV, the most accurate C undoes the weights"
    return failures


@parametrize_with_checks(
    [getattr(widemargin, name)() for name in NAMESAKES + SEARCHES]
    + [widemargin.SVCCV(**SMALL_GRID)]
    + [widemargin.SVC(kernel=kernel) for kernel in ("linear", "precomputed", "laplacian")]
    + [widemargin.LinearSVC(penalty="l1"), widemargin.SVC(probability=True)],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", WEIGHTS)
@pytest.mark.parametrize("name", NAMESAKES + SEARCHES)
def test_weights_are_copies_at_a_tolerance_as_tight_as_the_check(name, check):
    own = small_grid(name) if name.endswith("CV") else {"nu": 0.2} if name == "NuSVC" else {}
    getattr(estimator_checks, check)(name, getattr(widemargin, name)(tol=1e-11, **own))


@pytest.mark.parametrize("name", NAMESAKES)
def test_scikit_learn_fails_each_check_that_we_do(name):
    excused = expected_failures(getattr(widemargin, name)())
    results = estimator_checks.check_estimator(getattr(svm, name)(), on_fail=None, on_skip=None)
    assert excused.keys() <= {it["check_name"] for it in results if it["status"] == "failed"}


@pytest.mark.parametrize("name", NAMESAKES)
def test_parameters_and_defaults_are_scikit_learns(name):
    expected = getattr(svm, name)().get_params()
    assert getattr(widemargin, name)(**expected).get_params().items() >= expected.items()
    expected |= {"probability": False} if "probability" in expected else {}
    added = {"n_jobs": None} | ({"assume_psd": False} if "kernel" in expected else {})
    assert getattr(widemargin, name)().get_params() == expected | added


def test_the_module_has_all_of_scikit_learns_names():
    assert sorted(widemargin.svm.__all__) == sorted(svm.__all__)
    assert all(getattr(widemargin.svm, it) is getattr(widemargin, it) for it in svm.__all__)


@pytest.mark.parametrize("name", NAMESAKES + SEARCHES)
def test_help_and_source_show_every_parameter_and_attribute(name, wine):
    kind, frame = getattr(widemargin, name), pd.DataFrame(wine[0]).add_prefix("x")
    own = {"kernel": "linear"} if "kernel" in kind().get_params() else {}
    fitted = kind(**own, **({"Cs": [1]} if name in SEARCHES else {})).fit(frame, wine[1])
    public = {it for it in vars(fitted) if not it.startswith("_")}
    assert set(re.findall(r"^(\w+) : ", inspect.getdoc(kind), re.MULTILINE)) == public
    assert "certificate_ : Certificate" in pydoc.render_doc(kind)
    assert f"class {name}(" in inspect.getsource(kind)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("SVC", {"C": -1}),
        ("SVC", {"C": "1"}),
        ("SVC", {"kernel": "gauss"}),
        ("SVC", {"gamma": None}),
        ("SVC", {"class_weight": [1, 2]}),
        ("SVC", {"probability": "yes"}),
        ("SVC", {"random_state": "seed"}),
        ("SVR", {"epsilon": -1}),
        ("SVR", {"n_jobs": 1.5}),
        ("NuSVC", {"nu": 2}),
        ("OneClassSVM", {"tol": 0}),
        ("LinearSVC", {"penalty": "l1", "loss": "hinge"}),
        ("LinearSVR", {"loss": "hinge"}),
        ("SVCCV", {"Cs": 1}),
        ("SVCCV", {"Cs": [-1]}),
        ("SVRCV", {"search": "fast"}),
    ],
)
def test_a_bad_parameter_is_both_a_type_and_a_value_error(name, parameters, wine):
    with pytest.raises(ValueError, match="must|cannot|needs") as caught:
        getattr(widemargin, name)(**parameters).fit(*wine)
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize("name", NAMESAKES + SEARCHES)
def test_column_names_are_checked(name):
    estimator = getattr(widemargin, name)(**(small_grid(name) if name.endswith("CV") else {}))
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize("name", NAMESAKES + SEARCHES)
def test_every_parameter_has_a_type_at_run_time(name):
    kind = getattr(widemargin, name)
    assert get_type_hints(kind.__init__).keys() == {*kind().get_params(), "return"}
