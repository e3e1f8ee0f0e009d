"""All the names of `sklearn.svm`."""

from ._estimators.classification import SVC, NuSVC
from ._estimators.linear import LinearSVC, LinearSVR, l1_min_c
from ._estimators.one_class import OneClassSVM
from ._estimators.regression import SVR, NuSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]
