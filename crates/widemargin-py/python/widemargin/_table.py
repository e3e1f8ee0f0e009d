"""Turns a raw data frame into features, as the command line does with the same table in a file."""

import math
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._problem import Data
from ._summary import ColumnSummary


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that a model was trained on."""

    model: _native.Model
    columns: list[ColumnSummary]
    feature_names: list[str]
    fills_missing: bool

    def encode(self, X: Data) -> NDArray[np.float64] | None:
        """The features of a frame, or `None` if `X` is not a frame of raw columns."""
        if (labels := self._labels(X)) is None:
            return None
        parts = [self._encode_column(k, np.asarray(X[label])) for k, label in enumerate(labels)]
        return np.hstack(parts)

    def _labels(self, X: Data) -> list[Any] | None:
        """The frame's own label for each of the model's columns."""
        labels = list(getattr(X, "columns", []))
        if not any(isinstance(label, str) for label in labels):
            return labels if labels and len(labels) == len(self.columns) else None
        names = [column["name"] for column in self.columns]
        if names != self.feature_names and set(labels) == set(self.feature_names):
            return None
        alike: dict[str, list[Any]] = {}
        for label in labels:
            alike.setdefault(normalised(label), []).append(label)
        return [only_match(name, alike.get(normalised(name), [])) for name in names]

    def _encode_column(self, position: int, cells: NDArray[Any]) -> NDArray[np.float64]:
        column = self.columns[position]
        if column["values"] is None and cells.dtype.kind in "biuf":
            features = cells.astype(np.float64)[:, np.newaxis]
        else:
            features = self._encode_texts(position, as_texts(cells, column["values"] or []))
        is_missing = np.isnan(features[:, 0])
        if is_missing.any() and not self.fills_missing:
            raise ValueError(
                f"the column {column['name']!r} has a missing cell in row {is_missing.argmax()}, "
                "and the model was not trained with --missing mean: drop or fill such rows"
            )
        features[is_missing] = column["means"]
        return features

    def _encode_texts(self, position: int, texts: list[str]) -> NDArray[np.float64]:
        column, distinct = self.columns[position], {it: k for k, it in enumerate(set(texts))}
        encoded = self.model.encode_cells(position, list(distinct))
        features = encoded.reshape(-1, len(column["means"]))[[distinct[text] for text in texts]]
        if column["values"] is not None and len(unseen := np.flatnonzero(~features.any(axis=1))):
            warnings.warn(
                f"in the column {column['name']!r}, {len(unseen)} of the rows have a value that "
                f"training never saw, such as {texts[unseen[0]]!r}, which counts as none of them",
                stacklevel=2,
            )
        return features


def normalised(label: Any) -> str:
    return str(label).strip().removeprefix("# ").strip().strip("'").lower()


def only_match(name: str, alike: list[Any]) -> Any:
    """The label that is `name` or, failing that, differs only in letter case and spaces."""
    matches = [label for label in alike if label == name] or alike
    if len(matches) != 1:
        found = "several" if matches else "none"
        raise ValueError(f"the model needs the column {name!r}, and the frame has {found}")
    return matches[0]


def as_texts(cells: NDArray[Any], values: list[str]) -> list[str]:
    """The cells as a file had them, before a reader took `07` for 7 or an empty cell for NaN."""
    spellings: dict[float, list[str]] = {}
    for value in values:
        try:
            spellings.setdefault(float(value), []).append(value)
        except ValueError:
            continue

    def as_text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, Real) and not isinstance(cell, bool):
            known = [""] if math.isnan(cell) else spellings.get(float(cell), [])
            return known[0] if len(known) == 1 else str(cell)
        return "" if str(cell) in ("None", "<NA>", "NaT") else str(cell)

    return [as_text(cell) for cell in cells.tolist()]
