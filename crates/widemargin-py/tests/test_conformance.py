"""scikit-learn's own checks of an estimator."""

from typing import get_type_hints

import pytest
from sklearn import svm
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import widemargin

NAMESAKES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC"]
WEIGHTS = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
SMALL_GRID = {"Cs": [0.5, 8], "gammas": ["scale", 0.1]}
CLASS_WEIGHTS = "check_class_weight_classifiers"


def expected_failures(estimator):
    if isinstance(estimator, widemargin.NuSVC):
        return dict.fromkeys([*WEIGHTS, CLASS_WEIGHTS], "nu=0.5 is infeasible under these weights")
    if getattr(estimator, "kernel", "linear") == "linear":
        return {}
    failures = dict.fromkeys(WEIGHTS, "it compares to 1e-7 two fits that stop at tol=1e-3")
    if isinstance(estimator, widemargin.SVCCV) and estimator.Cs is None:
        failures[CLASS_WEIGHTS] = "as in GridSearchCV, the most accurate C undoes the weights"
    return failures


@parametrize_with_checks(
    [getattr(widemargin, name)() for name in [*NAMESAKES, "SVCCV", "SVRCV"]]
    + [widemargin.SVCCV(**SMALL_GRID)]
    + [widemargin.SVC(kernel=kernel) for kernel in ("linear", "precomputed")],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", WEIGHTS)
@pytest.mark.parametrize("name", [*NAMESAKES, "SVCCV", "SVRCV"])
def test_weights_are_copies_at_a_tolerance_as_tight_as_the_check(name, check):
    own = SMALL_GRID if name.endswith("CV") else {"nu": 0.2} if name == "NuSVC" else {}
    getattr(estimator_checks, check)(name, getattr(widemargin, name)(tol=1e-11, **own))


@pytest.mark.parametrize("name", NAMESAKES)
def test_scikit_learn_fails_each_check_that_we_do(name):
    excused = expected_failures(getattr(widemargin, name)())
    results = estimator_checks.check_estimator(getattr(svm, name)(), on_fail=None, on_skip=None)
    assert excused.keys() <= {it["check_name"] for it in results if it["status"] == "failed"}


@pytest.mark.parametrize("name", NAMESAKES)
def test_parameters_and_defaults_are_scikit_learns(name):
    expected = getattr(svm, name)().get_params()
    expected.pop("probability", None)
    assert getattr(widemargin, name)().get_params() == expected | {"n_jobs": None}


@pytest.mark.parametrize("name", [*NAMESAKES, "SVCCV", "SVRCV"])
def test_column_names_are_checked(name):
    estimator = getattr(widemargin, name)(**(SMALL_GRID if name.endswith("CV") else {}))
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize("name", [*NAMESAKES, "SVCCV", "SVRCV"])
def test_every_parameter_has_a_type_at_run_time(name):
    kind = getattr(widemargin, name)
    assert get_type_hints(kind.__init__).keys() == {*kind().get_params(), "return"}
