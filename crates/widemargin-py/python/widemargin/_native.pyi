from os import PathLike
from typing import TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._pieces import Fold, Piece
from ._problem import Problem, Rows
from ._settings import Settings

__all__ = ["USUAL_C", "USUAL_GAMMA", "VERSION", "Model", "check", "cross_validate", "fit"]

VERSION: str
USUAL_C: list[float]
USUAL_GAMMA: list[float]

_Csr = tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]

@type_check_only
class MachineFacts(TypedDict):
    bias: float
    iterations: int
    stop: str
    primal_objective: float | None
    dual_objective: float | None
    gap: float | None
    relative_gap: float | None
    kkt_violation: float | None

@type_check_only
class Facts(TypedDict):
    kind: str
    kernel: str
    gamma: float | None
    degree: int | None
    coef0: float | None
    c: float | None
    nu: float | None
    epsilon: float | None
    tolerance: float
    loss: str | None
    has_bias: bool | None
    multiclass: str | None
    breaks_ties: bool
    classes: list[bool | int | str]
    features: int
    feature_names: list[str] | None
    stop: str
    relative_gap: float | None
    kkt_violation: float | None
    report: str
    complaint: str | None
    machines: list[MachineFacts]

@final
class Model:
    def __new__(cls, bytes: bytes) -> Model: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def breaking_ties(self, breaks_ties: bool) -> Model: ...
    def classify(self, x: Rows, threads: int) -> NDArray[np.uintp]: ...
    def scores(self, x: Rows, threads: int) -> NDArray[np.float64]: ...
    def decision_values(self, x: Rows, threads: int) -> NDArray[np.float64]: ...
    def are_inliers(self, x: Rows, threads: int) -> NDArray[np.bool_]: ...
    def facts(self) -> Facts: ...
    def support_rows(self) -> NDArray[np.uintp]: ...
    def support_vectors(self) -> _Csr | None: ...
    def coefficients(self) -> _Csr: ...
    def weights(self) -> _Csr: ...

def check(settings: Settings) -> None: ...
def fit(settings: Settings, problem: Problem, threads: int) -> Model: ...
def cross_validate(
    piece: Piece, problem: Problem, folds: list[Fold], threads: int
) -> list[tuple[float, float | None, list[float | None], str | None]]: ...
