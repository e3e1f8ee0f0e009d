"""Judges a two-class RBF machine in f64, with none of widemargin's code."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from cases import Case

VALUES_AT_ONCE = 1 << 20


def relative_gap(case: Case, x: np.ndarray, labels: np.ndarray, machine: dict[str, Any]) -> float:
    """(primal − dual) / primal of f = Σ u·K(row, ·) + bias, whichever class that calls positive."""
    rows, u = np.array(machine["rows"]), np.array(machine["u"])
    y = np.where(labels == labels[rows[u.argmax()]], 1.0, -1.0)
    vectors, parts = x[rows], np.array_split(x, 1 + len(x) * len(rows) // VALUES_AT_ONCE)
    products = np.concatenate([rbf_kernel(part, vectors, case.gamma) @ u for part in parts])
    half_square = u @ products[rows] / 2
    primal = half_square + case.c * np.maximum(0, 1 - y * (products + machine["bias"])).sum()
    return float(1 - (np.abs(u).sum() - half_square) / primal)
