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
        labels = list(getattr(X, "columns", []))
        if not labels or self._is_encoded(X, labels):
            return None
        cells = (np.asarray(X[label]) for label in self.find(labels))
        return np.hstack([self._encode_column(*it) for it in enumerate(cells)])

    def _is_encoded(self, X: Data, labels: list[Any]) -> bool:
        """Whether the frame has a feature for each value of the text columns."""
        if len(labels) != len(self.feature_names) or not any(it["values"] for it in self.columns):
            return False
        if any(isinstance(label, str) for label in labels):
            return set(labels) == set(self.feature_names)
        return all(np.asarray(X[label]).dtype.kind in "biuf" for label in labels)

    def find(self, labels: list[Any]) -> list[Any]:
        """The label of each of the model's columns, among a frame's."""
        names = [it["name"] for it in self.columns]
        known = set(names)
        has_header = any(isinstance(it, str) for it in labels) or known <= {*map(str, labels)}
        if not has_header and len(labels) == len(names):
            return labels
        alike: dict[str, list[Any]] = {}
        for position, label in enumerate(labels):
            # These are pandas' and widemargin's names for a column that has none.
            is_named = has_header and label != f"Unnamed: {position}"
            heading = label if is_named or label in known else f"column {position + 1}"
            alike.setdefault(normalised(heading), []).append(label)
        return [only_match(name, alike.get(normalised(name), [])) for name in names]

    def _encode_column(self, position: int, cells: NDArray[Any]) -> NDArray[np.float64]:
        column = self.columns[position]
        if column["values"] is None and cells.dtype.kind in "biuf":
            features = cells.astype(np.float64)[:, np.newaxis]
        else:
            features = self._encode_texts(position, as_texts(cells, column))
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
    """A heading without letter case, padding, NumPy's `# ` or Weka's quotes."""
    return str(label).strip().removeprefix("# ").strip().strip("'").lower()


def only_match(name: str, alike: list[Any]) -> Any:
    """The label that is exactly `name` or, failing that, the only one like it."""
    matches = [label for label in alike if label == name] or alike
    if len(matches) != 1:
        found = "several" if matches else "none"
        raise ValueError(f"the model needs the column {name!r}, and the frame has {found}")
    return matches[0]


def as_texts(cells: NDArray[Any], column: ColumnSummary) -> list[str]:
    """The cells as a file had them, before a reader took `07` for 7 or an empty cell for NaN."""
    spellings: dict[float, list[str]] = {}
    for value in column["values"] or []:
        try:
            spellings.setdefault(float(value), []).append(value)
        except ValueError:
            continue

    def as_text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, Real) and not isinstance(cell, bool):
            known = [""] if math.isnan(cell) else spellings.get(float(cell), [])
            if len(known) > 1:
                raise ValueError(
                    f"in the text column {column['name']!r}, the number {cell} could be any of "
                    f"{known}: read that column with dtype=str"
                )
            return known[0] if known else str(cell)
        return "" if str(cell) in ("None", "<NA>", "NaT") else str(cell)

    return [as_text(cell) for cell in cells.tolist()]
