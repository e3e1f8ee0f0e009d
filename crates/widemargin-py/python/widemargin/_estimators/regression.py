"""Regression with a kernel."""

from dataclasses import dataclass

from .base import Regressor
from .glossary import documented
from .kernel import KERNEL_ATTRIBUTES, KernelEstimator


@documented(KERNEL_ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class SVR(Regressor, KernelEstimator):
    """Support vector regression by ε, in place of `sklearn.svm.SVR`."""

    _kind = "svr"

    epsilon: float = 0.1


@documented(KERNEL_ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(Regressor, KernelEstimator):
    """Support vector regression by ν, in place of `sklearn.svm.NuSVR`."""

    _kind = "nu_svr"

    nu: float = 0.5
