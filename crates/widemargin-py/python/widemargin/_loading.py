"""Opens a model file of any kind."""

from . import _native
from ._classification import SVC, NuSVC
from ._estimator import Path
from ._linear import LinearSVC
from ._one_class import OneClassSVM
from ._regression import SVR, NuSVR

Loaded = SVC | NuSVC | SVR | NuSVR | OneClassSVM | LinearSVC
KINDS: dict[str, type[Loaded]] = {it._kind: it for it in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)}


def load(path: Path) -> Loaded:
    """Reads a model file, from Python, Rust, the command line or LIBSVM, as a fitted estimator."""
    model = _native.Model.load(path)
    summary = model.summary()
    needs_linear_svc = summary["multiclass"] == "ovr" or summary["loss"] == "squared_hinge"
    is_linear = LinearSVC._can_hold(summary) and (needs_linear_svc or summary["has_bias"] is False)
    return (LinearSVC if is_linear else KINDS[summary["kind"]])._from_model(model)
