"""Judges a two-class RBF machine in f64, with none of widemargin's code."""

import math
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from cases import Case

VALUES_AT_ONCE = 1 << 20
# How far coefficients in f32 may miss their constraints, relatively.
ROUNDING = 1e-5


def relative_gap(case: Case, x: np.ndarray, labels: np.ndarray, machine: dict[str, Any]) -> float:
    """(primal − dual) / primal of f = Σ u·K(row, ·) + bias, whichever class that calls positive.

    It is infinite if u breaks the constraints, since the dual then bounds nothing.
    """
    rows, u = np.array(machine["rows"]), np.array(machine["u"])
    y = np.where(labels == labels[0], 1.0, -1.0)
    y *= np.sign(y[rows] @ u)
    alpha, slack = y[rows] * u, ROUNDING * case.c
    if (
        alpha.min() < -slack
        or alpha.max() > case.c + slack
        or abs(u.sum()) > ROUNDING * alpha.sum()
    ):
        return math.inf
    vectors, parts = x[rows], np.array_split(x, 1 + len(x) * len(rows) // VALUES_AT_ONCE)
    products = np.concatenate([rbf_kernel(part, vectors, case.gamma) @ u for part in parts])
    half_square = u @ products[rows] / 2
    primal = half_square + case.c * np.maximum(0, 1 - y * (products + machine["bias"])).sum()
    return float(1 - (alpha.sum() - half_square) / primal)
