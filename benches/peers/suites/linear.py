"""Linear fits in widemargin's solvers and in its peers: time against distance from the optimum."""

from collections.abc import Sequence
from pathlib import Path

import chart
from cases import Case
from chart import Curve
from harness import Widemargin, print_header, print_row, print_versions, run_peer
from linear_fit import MAX_FIT_SECONDS, PEERS
from runner import Runner

# How near a peer must come for its time to count.
NEAR = 1e-4
# The smallest distance from the optimum that the chart shows.
NEAREST = 1e-7
# A fit that has not reached its gap by then is stopped, and plotted where it got to.
LIMIT_SECONDS = 2 * MAX_FIT_SECONDS
EXACT = [("--tolerance", 1, "--gap", 10.0**-digits) for digits in range(1, 8)]
SWEEPS: dict[str, Sequence[Sequence[object]]] = {
    "newton": EXACT,
    "coordinate": EXACT,
    "smo": EXACT,
    "subgradient": [("--epochs", epochs) for epochs in [1, 3, 10, 30, 100, 300, 1000]],
}


def our_curve(ours: Widemargin, case: Case, file: Path, solver: str, optimum: float) -> Curve:
    flags = ["--kernel", "linear", "--c", case.c, "--solver", solver]
    flags += ["--time-limit", LIMIT_SECONDS, "--accept-unfinished"]
    curve: Curve = []
    for setting in SWEEPS[solver]:
        seconds, result = ours.train(file, *flags, *setting)
        if (objective := result["machines"][0]["primal_objective"]) is None:
            break
        curve.append((seconds, objective / optimum - 1))
        if seconds > MAX_FIT_SECONDS or curve[-1][1] < NEAREST:
            break
    return curve


def fit_seconds(case: Case, file: Path, threads: int | None) -> float:
    """Fits again and again in one process, as the peers do."""
    with Runner.in_rust("widemargin", "--data", file, *case.settings(), threads=threads) as ours:
        return ours.seconds("fit")


def peer_curve(peer: str, case: Case, file: Path, optimum: float, goal: float) -> Curve:
    """Over every form of input that suits both. Data that can be dense can also be sparse."""
    takes = PEERS[peer][1]
    forms = takes & set(case.forms) or takes & {"sparse"}
    runs = (run_peer("linear_fit.py", peer, form, file, case.c, optimum, goal) for form in forms)
    return [(seconds, excess) for run in runs for seconds, excess in run]


def seconds_to_come_near(curve: Curve) -> float | None:
    return min((seconds for seconds, excess in curve if excess <= NEAR), default=None)


def cell(curve: Curve) -> str:
    """The seconds to come near or, in brackets, the nearest that it came."""
    if (seconds := seconds_to_come_near(curve)) is not None:
        return f"{seconds:.3g}"
    return f"({min(excess for _, excess in curve):.0e})" if curve else "–"


def compare(ours: Widemargin, files: dict[Case, Path], peers: list[str], plot: Path | None) -> None:
    print_versions(["liblinear-official", "scikit-learn", "rehline"])
    print_header(
        "case", "widemargin", "on one thread", *peers, "× fastest peer", "100 subgradient epochs"
    )
    curves: dict[str, dict[str, Curve]] = {}
    for case, file in files.items():
        flags = ["--kernel", "linear", "--c", case.c]
        # A proven lower bound, so that no distance is understated.
        optimum = ours.converge(file, *flags, "--gap", 1e-9)[1]["machines"][0]["dual_objective"]
        seconds, one_thread = (fit_seconds(case, file, threads) for threads in (None, 1))
        goal = NEAREST if plot else NEAR
        theirs = {peer: peer_curve(peer, case, file, optimum, goal) for peer in peers}
        best = min(filter(None, map(seconds_to_come_near, theirs.values())), default=None)
        _, rough = ours.train(file, *flags, "--solver", "subgradient", "--epochs", 100)
        excess = rough["machines"][0]["primal_objective"] / optimum - 1
        speedup = f"{best / seconds:.1f}" if best else "–"
        print_row(
            case.name,
            f"{seconds:.3g}",
            f"{one_thread:.3g}",
            *map(cell, theirs.values()),
            speedup,
            f"{excess:.2%}",
        )
        if plot:
            solvers = {solver: our_curve(ours, case, file, solver, optimum) for solver in SWEEPS}
            curves[case.name] = solvers | theirs
    if plot:
        chart.draw_curves(curves, set(SWEEPS), NEAREST, plot)


def hard_margins(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_header("case", "outcome", "margin", "seconds")
    for case, file in files.items():
        seconds, result = ours.train(file, "--kernel", "linear", "--hard-margin")
        if result["stop"] == "not_separable":
            margin = f"at most {result['width']:.2g}"
        else:
            margin = f"{result['machines'][0]['margin']:.5f}"
        print_row(case.name, result["stop"].replace("_", " "), margin, f"{seconds:.2g}")
