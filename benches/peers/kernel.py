"""RBF fits in widemargin and its peers, one at a time."""

from pathlib import Path
from statistics import geometric_mean

from cases import Case
from harness import Widemargin, print_header, print_row, print_versions, run_peer


def forms(peer: str, case: Case) -> list[str]:
    """The forms of input to try; the faster counts. LIBSVM has only one."""
    return ["sparse"] if peer == "LIBSVM" else list(case.forms)


def peer_seconds(peer: str, case: Case, file: Path) -> float:
    settings = [value for value in (case.c, case.gamma, case.epsilon) if value is not None]
    times = (run_peer("kernel_fit.py", peer, form, file, *settings) for form in forms(peer, case))
    return float(min(times))


def compare(ours: Widemargin, files: dict[Case, Path], peers: list[str]) -> None:
    print_versions(["libsvm-official", "scikit-learn", "scikit-learn-intelex"])
    print_header("case", "widemargin", *peers, "× fastest peer", "proven gap", "peak MB")
    ratios: dict[str, list[float]] = {name: [] for name in ["the fastest peer", *peers]}
    for case, file in files.items():
        seconds, result = ours.converge(file, *case.flags())
        theirs = [peer_seconds(peer, case, file) for peer in peers]
        for name, other in zip(ratios, [min(theirs), *theirs], strict=True):
            ratios[name].append(other / seconds)
        gap = max(machine["relative_gap"] for machine in result["machines"])
        times = [f"{time:.3g}" for time in [seconds, *theirs]]
        lead = min(theirs) / seconds
        print_row(case.name, *times, f"{lead:.1f}", f"{gap:.0e}", f"{result['peak_mb']:.0f}")

    means = (f"{geometric_mean(values):.1f} × {name}" for name, values in ratios.items())
    print("\nGeometric mean:", ", ".join(means))
