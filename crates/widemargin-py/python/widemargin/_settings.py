"""From scikit-learn's parameters to the settings of the Rust library, which checks their ranges."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import joblib
import numpy as np
from sklearn.utils import check_random_state, check_scalar

MEBIBYTE = 1 << 20
RandomState = int | np.random.RandomState | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    kind: str
    kernel: str
    tolerance: float
    degree: int = 3
    # `None` is "scale", which the library computes.
    gamma: float | None = None
    coef0: float = 0.0
    c: float | None = None
    nu: float | None = None
    epsilon: float | None = None
    memory: int = 1024 * MEBIBYTE
    shrinking: bool = True
    max_iterations: int | None = None
    seed: int = 0
    solver: str = "auto"
    loss: str = "hinge"
    multiclass: str = "ovo"
    has_bias: bool = True
    penalty: str = "l2"
    has_probabilities: bool = False
    assumes_psd: bool = False


class ParameterError(ValueError, TypeError):
    """As in scikit-learn, a parameter with a wrong value or type raises both errors."""


@contextmanager
def parameter_errors() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ParameterError(*error.args) from None


def choice(name: str, value: object, options: Collection[object]) -> Any:
    if not isinstance(value, str | bool | np.bool_) or value not in options:
        allowed = " or ".join(map(repr, options))
        raise ValueError(f"{name} must be {allowed} in widemargin, not {value!r}")
    return value


def flag(name: str, value: object) -> bool:
    return bool(choice(name, value, (True, False)))


def number(name: str, value: object) -> float:
    return float(check_scalar(value, name, Real))


def integer(name: str, value: object, low: int, high: int = sys.maxsize) -> int:
    return int(check_scalar(value, name, Integral, min_val=low, max_val=high))


def gamma(value: object, features: int) -> float | None:
    if isinstance(value, str):
        return None if choice("gamma", value, ("scale", "auto")) == "scale" else 1 / features
    return number("gamma", value)


def memory(cache_size: object) -> int:
    if not (mebibytes := number("cache_size", cache_size)) > 0:
        raise ValueError(f"cache_size must be positive, not {cache_size!r}")
    return int(min(mebibytes * MEBIBYTE, sys.maxsize))


def iteration_limit(max_iter: object) -> int | None:
    return None if (limit := integer("max_iter", max_iter, -1)) == -1 else limit


def seed(random_state: RandomState) -> int:
    return 0 if random_state is None else int(check_random_state(random_state).randint(2**31 - 1))


@parameter_errors()
def threads(n_jobs: int | None) -> int:
    """The number of threads to use in this process, where 0 is one for each core."""
    if n_jobs is None:
        # joblib and Dask give each worker process its share of the cores by this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return int(share) if share.isdecimal() else 0
    if (count := integer("n_jobs", n_jobs, -sys.maxsize, 4096)) == 0:
        raise ValueError("n_jobs must not be 0")
    return count if count > 0 else max(1, int(joblib.cpu_count()) + 1 + count)
