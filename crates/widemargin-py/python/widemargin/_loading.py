"""Opens a model file of any kind."""

from . import _native
from ._estimators.base import Path
from ._estimators.classification import SVC, NuSVC
from ._estimators.linear import LinearSVC, LinearSVR
from ._estimators.one_class import OneClassSVM
from ._estimators.regression import SVR, NuSVR

Loaded = SVC | NuSVC | SVR | NuSVR | OneClassSVM | LinearSVC | LinearSVR
KINDS: dict[str, type[Loaded]] = {it._kind: it for it in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)}


def load(path: Path) -> Loaded:
    """Reads a model file, from Python, Rust, the command line or LIBSVM, as a fitted estimator."""
    model = _native.Model.load(path)
    summary = model.summary()
    is_special = summary["multiclass"] == "ovr" or summary["loss"] == "squared_hinge"
    if is_special or summary["has_bias"] is False:
        for linear in (LinearSVC, LinearSVR):
            if linear._can_hold(summary):
                return linear._from_model(model)
    return KINDS[summary["kind"]]._from_model(model)
