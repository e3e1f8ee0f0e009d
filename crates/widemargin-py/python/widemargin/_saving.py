"""Writes an estimator, or a pipeline that scales for one, as a single model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._estimators.base import Estimator, Path
from ._estimators.linear import LinearSVC, LinearSVR
from ._loading import KINDS
from ._search.base import Search
from ._search.estimators import SVCCV, SVRCV, LinearSVCCV, LinearSVRCV

SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler)


def save(model: Estimator | Search | Pipeline, path: Path) -> None:
    """Writes a model file, which `load`, the Rust library and the command line read.

    `model` is a fitted estimator or search of this package, or a `Pipeline` of one
    `StandardScaler`, `MinMaxScaler` or `MaxAbsScaler` and such an estimator. The saved model takes
    unscaled rows. Any other step raises a `ValueError`.
    """
    as_one_model(model).save(path)


def to_onnx(model: Estimator | Search | Pipeline, dtype: DTypeLike = np.float64) -> bytes:
    """The bytes of an ONNX file, as `widemargin export` writes it, for anything that `save` takes.

    The graph takes, computes and gives `dtype`, which is `float64` or `float32`.
    """
    if np.dtype(dtype) not in (np.float64, np.float32):
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}")
    return as_one_model(model).to_onnx(np.dtype(dtype) == np.float32, "rule")


def register_converters() -> None:
    """Lets `skl2onnx.to_onnx` convert this package's estimators, alone or in a `Pipeline`.

    With two classes, `decision_function` is the second column of scores. For scikit-learn's own
    machines that is so only with the option `raw_scores=True`.
    """
    # Imported here, since skl2onnx is optional.
    from ._skl2onnx import register

    for kind in (*KINDS.values(), LinearSVC, LinearSVR, SVCCV, SVRCV, LinearSVCCV, LinearSVRCV):
        register(kind)


def as_one_model(model: Any) -> _native.Model:
    *transforms, (name, last) = list(steps("model", model)) or [("model", model)]
    estimator = last._best() if isinstance(last, Search) else last
    if not isinstance(estimator, Estimator):
        hint = "; pass its best_estimator_" if hasattr(last, "best_estimator_") else ""
        raise ValueError(f"{describe(name, last)} is not one of widemargin's estimators{hint}")
    # A subclass of a scaler may transform in any way.
    for position, (name, step) in enumerate(transforms):
        if position > 0 or type(step) not in SCALERS:
            raise ValueError(
                f"a model file cannot hold {describe(name, step)}, but only one StandardScaler, "
                "MinMaxScaler or MaxAbsScaler; pickle the pipeline, or convert it with skl2onnx"
            )
        if getattr(step, "clip", False):
            raise ValueError(f"a model file cannot hold clip=True in {describe(name, step)}")
    return with_scaler(estimator, transforms[0][1]) if transforms else estimator._model_to_save()


def steps(name: str, model: Any) -> Iterator[tuple[str, Any]]:
    """Each step that does something, with its name, also in nested pipelines."""
    if type(model) is Pipeline:
        for step in model.steps:
            yield from steps(*step)
    elif model is not None and model != "passthrough":
        yield name, model


def describe(name: str, step: Any) -> str:
    kind = f"{type(step).__module__.split('._')[0]}.{type(step).__name__}"
    return kind if name == "model" else f"the step {name!r} ({kind})"


def with_scaler(estimator: Estimator, scaler: Any) -> _native.Model:
    model = estimator._model_to_save()
    check_is_fitted(scaler)
    scale, centres, units = scaling(scaler)
    if len(units) != (features := model.summary()["features"]):
        raise ValueError(f"the scaler has {len(units)} features, and the estimator {features}")
    # The estimator saw only scaled rows, so the names are the scaler's, and the means are undone.
    columns, label = None, None
    if hasattr(scaler, "feature_names_in_") and hasattr(estimator, "_means"):
        means, label = estimator._means * units + centres, estimator._label
        columns = list(zip(scaler.feature_names_in_, means.tolist(), strict=True))
    scaled = model.with_scaling(scale, centres.tolist(), units.tolist(), columns, label)
    return scaled if is_like_ours(scaler) else scaled.with_foreign_scaler(repr(scaler))


def is_like_ours(scaler: Any) -> bool:
    """Whether our scaling of the same kind would map the same rows alike."""
    is_standard = getattr(scaler, "with_mean", True) and getattr(scaler, "with_std", True)
    return is_standard and tuple(getattr(scaler, "feature_range", (-1, 1))) == (-1, 1)


def scaling(scaler: Any) -> tuple[str, NDArray[np.float64], NDArray[np.float64]]:
    """The kind of scaling, and the centres and units of `(x - centre) / unit`."""
    zeros = np.zeros(scaler.n_features_in_)
    if isinstance(scaler, MinMaxScaler):
        units = 1 / scaler.scale_.astype(np.float64)
        return "min_max", scaler.data_min_ - scaler.feature_range[0] * units, units
    units = zeros + (scaler.scale_ if getattr(scaler, "with_std", True) else 1)
    if getattr(scaler, "with_mean", False):
        return "standard", zeros + scaler.mean_, units
    # This is the kind that keeps sparse rows sparse.
    return "max_abs", zeros, units
