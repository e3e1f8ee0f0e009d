"""Fast, exact support vector machines, as scikit-learn estimators."""

from ._certificate import Certificate
from ._classification import SVC, NuSVC
from ._linear import LinearSVC
from ._loading import load
from ._native import VERSION as __version__
from ._one_class import OneClassSVM
from ._regression import SVR, NuSVR
from ._saving import register_converters, save, to_onnx
from ._search.estimators import SVCCV, SVRCV

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Certificate",
    "LinearSVC",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "__version__",
    "load",
    "register_converters",
    "save",
    "to_onnx",
]

# A pickle records each class's module, so give the public one, which will not move.
for _class in (SVC, SVCCV, SVR, SVRCV, Certificate, LinearSVC, NuSVC, NuSVR, OneClassSVM):
    _class.__module__ = __name__
