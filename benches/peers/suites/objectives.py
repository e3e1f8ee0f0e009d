"""The L1 penalty and linear regression: our time to a proven 1e-5, and a peer's to come near."""

from pathlib import Path

from cases import Case
from harness import Widemargin, print_header, print_row, print_versions, run_peer
from objective_fit import OBJECTIVES, PEERS

from .linear import NEAR, cell, seconds_to_come_near


def compare(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_versions(["liblinear-official", "scikit-learn"])
    print_header("case", "objective", "widemargin", "with its defaults", *PEERS, "× fastest peer")
    for case, file in files.items():
        for objective in ["l1"] if case.epsilon is None else ["svr", "squared-svr"]:
            flags = [*case.flags(), *OBJECTIVES[objective][0]]
            # With this tolerance, only the gap ends the fit.
            seconds, result = ours.converge(file, *flags, "--tolerance", 1)
            by_default, _ = ours.converge(file, *flags)
            if result["machines"][0]["relative_gap"] > 1e-5:
                raise RuntimeError(f"{case.name} has not reached its gap")
            # An upper bound, so that no peer's distance is overstated.
            optimum = result["machines"][0]["primal_objective"]
            task = file, objective, case.c, case.epsilon or 0, optimum, NEAR
            forms = {"LIBLINEAR": ["sparse"], "scikit-learn": case.forms}
            curves = [
                [
                    it
                    for form in forms[peer]
                    for it in run_peer("objective_fit.py", peer, form, *task)
                ]
                for peer in PEERS
            ]
            best = min(filter(None, map(seconds_to_come_near, curves)), default=None)
            times = f"{seconds:.3g}", f"{by_default:.3g}", *map(cell, curves)
            print_row(case.name, objective, *times, f"{best / seconds:.1f}" if best else "–")
