"""A model's settings and the outcome of its fit, as `summary.rs` returns them."""

from typing import TypedDict


class ColumnSummary(TypedDict):
    name: str
    values: list[str] | None
    means: list[float]


class MachineSummary(TypedDict):
    bias: float
    iterations: int
    stop: str
    primal_objective: float | None
    dual_objective: float | None
    gap: float | None
    relative_gap: float | None
    kkt_violation: float | None


class Summary(TypedDict):
    kind: str
    kernel: str
    gamma: float | None
    degree: int | None
    coef0: float | None
    is_psd: bool
    c: float | None
    nu: float | None
    epsilon: float | None
    tolerance: float
    loss: str | None
    penalty: str | None
    has_bias: bool | None
    multiclass: str | None
    breaks_ties: bool
    has_probabilities: bool
    classes: list[bool | int | str]
    features: int
    feature_names: list[str] | None
    columns: list[ColumnSummary] | None
    fills_missing: bool
    stop: str
    is_finished: bool
    relative_gap: float | None
    kkt_violation: float | None
    report: str
    may_be_cut_short: bool
    warning: str | None
    machines: list[MachineSummary]
