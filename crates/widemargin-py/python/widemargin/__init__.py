"""Fast, exact support vector machines, as scikit-learn estimators."""

from . import svm
from ._certificate import Certificate
from ._estimators.block_kernel import BlockKernel
from ._loading import load
from ._native import VERSION as __version__
from ._saving import register_converters, save, to_onnx
from ._search.estimators import SVCCV, SVRCV, LinearSVCCV, LinearSVRCV
from .svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, l1_min_c

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "BlockKernel",
    "Certificate",
    "LinearSVC",
    "LinearSVCCV",
    "LinearSVR",
    "LinearSVRCV",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "__version__",
    "l1_min_c",
    "load",
    "register_converters",
    "save",
    "svm",
    "to_onnx",
]
