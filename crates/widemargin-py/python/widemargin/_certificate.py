"""The proof of how near the optimum a fit is."""

from dataclasses import dataclass, field

from ._summary import Summary


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """Why a fit stopped, and how near the optimum it is, computed in `float64`.

    The optimum lies between the two objectives. Over several machines the objectives and the gap
    are sums, and the other figures are the worst. A figure that cannot be proven is `None`.

    Attributes
    ----------
    stop : str
        `"converged"`, or why not: `"iteration_limit"` or `"stalled"`, for example.
    relative_gap : float or None
        The gap divided by the larger of the two objectives' absolute values.
    kkt_violation : float or None
        How far the optimality conditions are from holding, in units of the decision function.
    primal_objective, dual_objective, gap : float or None
        An upper and a lower bound on the optimum, and their difference.
    machines : tuple of Certificate
        The certificate of each machine, in the order of `intercept_`.
    """

    stop: str
    relative_gap: float | None
    kkt_violation: float | None
    primal_objective: float | None
    dual_objective: float | None
    gap: float | None
    machines: tuple["Certificate", ...] = field(default=(), repr=False)


def certificate_of(summary: Summary) -> Certificate:
    machines = tuple(
        Certificate(
            stop=machine["stop"],
            relative_gap=machine["relative_gap"],
            kkt_violation=machine["kkt_violation"],
            primal_objective=machine["primal_objective"],
            dual_objective=machine["dual_objective"],
            gap=machine["gap"],
        )
        for machine in summary["machines"]
    )

    def total(name: str) -> float | None:
        figures = [getattr(machine, name) for machine in machines]
        return None if None in figures else sum(figures)

    return Certificate(
        stop=summary["stop"],
        relative_gap=summary["relative_gap"],
        kkt_violation=summary["kkt_violation"],
        primal_objective=total("primal_objective"),
        dual_objective=total("dual_objective"),
        gap=total("gap"),
        machines=machines,
    )
