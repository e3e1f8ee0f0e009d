"""What each parameter and fitted attribute means, written once for all the estimators."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)
# A type, and a meaning.
Entry = tuple[str, str]

PARAMETERS: dict[str, Entry] = {
    "C": ("float", "The weight of the loss. A larger value regularises less."),
    "Cs": ("list of float", "The values of C. `None` is 2**-5, 2**-3, ... 2**15."),
    "assume_psd": (
        "bool",
        "Vouches that a precomputed or callable kernel is positive semidefinite. The certificate "
        "then has a gap, which proves nothing if the kernel is not.",
    ),
    "break_ties": ("bool", "Whether `decision_function` settles a tied vote, or the first class."),
    "cache_size": ("float", "The MiB for kernel values. In a search, for each of its pieces."),
    "class_weight": (
        'dict or "balanced"',
        'A factor on C for each class. "balanced" gives all classes the same total weight.',
    ),
    "coef0": ("float", 'The constant of the kernels "poly" and "sigmoid".'),
    "cv": ("int, splitter or iterable", "As for `GridSearchCV`. `None` is five folds."),
    "decision_function_shape": (
        '{"ovr", "ovo"}',
        "Whether `decision_function` has a column for each class, or for each pair of classes.",
    ),
    "degree": ("int", 'The power of the kernel "poly".'),
    "dual": ('"auto" or bool', "`True` is coordinate descent, and `False` Newton's method."),
    "epsilon": ("float", "The largest error that costs nothing."),
    "epsilons": ("list of float", "The values of epsilon. `None` keeps the estimator's default."),
    "fit_intercept": ("bool", "Whether there is an intercept. It is never penalised."),
    "gamma": (
        'float, "scale" or "auto"',
        'The kernel\'s factor. "scale" is 1 / (n_features * X.var()) or, for "laplacian" and '
        '"chi2", 1 / the mean distance of a row from the mean of X. "auto" is 1 / n_features.',
    ),
    "gammas": (
        'list of float, "scale" or "auto"',
        "The values of gamma. `None` is 2**-15, 2**-13, ... 2**3, which suits scaled features, or, "
        'for "laplacian" and "chi2", 4**-5, 4**-4, ... 4**2 times the power of 2 nearest "scale".',
    ),
    "intercept_scaling": ("float", "Must be 1, since the intercept is never penalised."),
    "kernel": (
        "str or callable",
        '"rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "tanimoto", "precomputed", or a '
        "function of two sets of rows that returns their matrix. See also `BlockKernel`.",
    ),
    "loss": (
        "str",
        '"hinge" or "squared_hinge" in classification, and "epsilon_insensitive" or '
        '"squared_epsilon_insensitive" in regression.',
    ),
    "max_iter": ("int", "The most steps of the solver. With a kernel, -1 leaves that to it."),
    "multi_class": ('{"ovr"}', "Each class is trained against the rest."),
    "n_jobs": (
        "int",
        "The number of threads, which changes no result. `None` is one for each core or, in a "
        "worker of joblib or Dask, that worker's share. -1 is all of them, and -2 all but one.",
    ),
    "nu": (
        "float",
        "In (0, 1]: the least share of support vectors, and the greatest share of margin errors.",
    ),
    "penalty": (
        '{"l2", "l1"}',
        'The norm of the weights. "l1" makes many of them zero, and needs the squared hinge.',
    ),
    "probability": (
        "bool",
        "Whether to calibrate `predict_proba`, on five folds. That does not change `predict`. "
        'scikit-learn\'s "deprecated" means `False`.',
    ),
    "random_state": (
        "int or RandomState",
        "Seeds the order of coordinate descent, and a calibration's folds. `None` is a fixed seed.",
    ),
    "scoring": (
        "str or callable",
        "Any of scikit-learn's scorers that rests on `predict` or `decision_function`, by its name "
        "or from `make_scorer`. `None` is accuracy or R².",
    ),
    "search": (
        '{"grid", "quick"}',
        '"quick" climbs the grid instead of filling it, which is many times faster. It may go '
        "three steps past the ends of the default lists.",
    ),
    "search_time": ("float", "About how many seconds the search may take, with its final fit."),
    "shrinking": ("bool", "Whether the solver sets aside the rows that have settled."),
    "tol": ("float", "The largest KKT violation. A fit must also reach a small duality gap."),
    "verbose": ("bool or int", "Whether to show progress, and print the fit's report."),
}

ATTRIBUTES: dict[str, Entry] = {
    "best_estimator_": ("estimator", "The best cell, trained on all rows."),
    "best_index_": ("int", "The best cell's position in `cv_results_`."),
    "best_params_": ("dict", "The best cell. Of equals, the least C, and then the least gamma."),
    "best_score_": ("float", "The best cell's mean score."),
    "certificate_": ("Certificate", "Why the fit stopped, and how near the optimum it is."),
    "class_weight_": ("ndarray", "The factor on C of each class."),
    "classes_": ("ndarray", "The labels that have any weight, in order."),
    "coef_": ("ndarray or sparse matrix", "The weight of each feature, in a linear model."),
    "cv_results_": (
        "dict",
        "As in `GridSearchCV`, without the times. A quick or a timed search lists only the cells "
        "that it tried, with their `n_folds`. A cell without all folds has no mean.",
    ),
    "dual_coef_": ("ndarray or sparse matrix", "The coefficients of the support vectors."),
    "feature_names_in_": ("ndarray", "The names of the columns, if `X` had them."),
    "fit_status_": ("int", "0 if the fit finished, and otherwise 1."),
    "gamma_": ("float or None", "The value of gamma, if the kernel has one."),
    "intercept_": ("ndarray", "The constant of each decision function."),
    "n_features_in_": ("int", "The number of columns of `X`."),
    "n_iter_": ("int or ndarray", "The steps that the solver took."),
    "n_splits_": ("int", "The number of folds."),
    "n_support_": ("ndarray", "The number of support vectors, for each class if there are any."),
    "offset_": ("ndarray", "`score_samples` minus `decision_function`."),
    "probA_": (
        "ndarray",
        "A for each pair of classes, whose first has the probability 1 / (1 + exp(A f + B)) where "
        "f is positive for it. Empty without `probability`.",
    ),
    "probB_": ("ndarray", "B for each pair of classes."),
    "shape_fit_": ("tuple of int", "The shape of `X`."),
    "support_": ("ndarray", "The row numbers of the support vectors."),
    "support_vectors_": ("ndarray or sparse matrix", "Those rows, if the kernel is built in."),
}

EVERY_FIT = "certificate_ feature_names_in_ n_features_in_ n_iter_"


def documented(*attributes: str) -> Callable[[Class], Class]:
    """Appends to a class's docstring all its parameters, and the attributes named here."""

    def entry(name: str, kind: str, meaning: str) -> str:
        return f"{name} : {kind}\n{textwrap.indent(textwrap.fill(meaning, 84), '    ')}"

    def decorate(cls: Class) -> Class:
        lines = [inspect.cleandoc(cls.__doc__ or ""), "\nParameters\n----------"]
        for name, parameter in inspect.signature(cls).parameters.items():
            kind, meaning = PARAMETERS[name]
            lines.append(entry(name, f"{kind}, default={parameter.default!r}", meaning))
        lines.append("\nAttributes\n----------")
        for name in sorted(" ".join([EVERY_FIT, *attributes]).split()):
            lines.append(entry(name, *ATTRIBUTES[name]))
        cls.__doc__ = "\n".join(lines)
        return cls

    return decorate
