"""Runs the classification cases in widemargin and its peers, one at a time, and prints a table."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

from cases import CASES, FASHION_MNIST, Case, data_file
from fit import PEERS, has_run_enough

# Settings that hold a peer's BLAS back would make the comparison unfair.
PEER_ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
PACKAGES = ("libsvm-official", "scikit-learn", "scikit-learn-intelex")


@dataclass(frozen=True)
class Ours:
    seconds: float
    gap: float
    peak_mb: float


def run_widemargin(binary: Path, case: Case, file: Path, scratch: Path) -> Ours:
    command = [str(binary), "train", str(file), "-o", str(scratch / "model"), "--json"]
    settings = ["--c", str(case.c), "--gamma", str(case.gamma)]
    seconds: list[float] = []
    while not has_run_enough(seconds):
        # GNU time starts the fit from a small process: a child of this one would inherit its peak.
        done = subprocess.run(
            ["time", "-f", "%M", *command, *settings], capture_output=True, text=True, check=True
        )
        result = json.loads(done.stdout)
        seconds.append(result["fit_seconds"])
    gap = max(machine["relative_gap"] for machine in result["machines"])
    return Ours(median(seconds), gap, int(done.stderr.split()[-1]) * 1024 / 1e6)


def forms(peer: str, case: Case) -> list[str]:
    """The forms of input to try; the faster counts. LIBSVM has only one."""
    if peer == "LIBSVM" or case.name == "news20":
        return ["sparse"]
    return ["dense", "sparse"] if case.name in ("a9a", "w8a") else ["dense"]


def run_peer(peer: str, case: Case, file: Path) -> float:
    def seconds(form: str) -> float:
        script = Path(__file__).with_name("fit.py")
        command = [sys.executable, str(script), peer, form, str(file), str(case.c), str(case.gamma)]
        output = subprocess.check_output(command, env=PEER_ENVIRONMENT, text=True)
        return float(median(json.loads(output.splitlines()[-1])))

    return min(map(seconds, forms(peer, case)))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument(
        "--fashion", type=Path, default=FASHION_MNIST, help="Fashion-MNIST's folder"
    )
    parser.add_argument("--cases", nargs="+", choices=[case.name for case in CASES])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()

    cases = [case for case in CASES if not args.cases or case.name in args.cases]
    files = [data_file(case, args.data, args.fashion, args.scratch) for case in cases]
    if missing := [str(file) for file in files if not file.exists()]:
        parser.error(f"missing data: {', '.join(missing)}")

    print(", ".join(f"{name} {version(name)}" for name in PACKAGES), f"on {os.cpu_count()} cores\n")
    header = ["case", "widemargin", *args.peers, "× fastest peer", "proven gap", "peak MB"]
    print_row(*header)
    print_row("---", *["---:"] * (len(header) - 1))
    ratios: dict[str, list[float]] = {name: [] for name in ["the fastest peer", *args.peers]}
    for case, file in zip(cases, files, strict=True):
        ours = run_widemargin(args.binary, case, file, args.scratch)
        theirs = [run_peer(peer, case, file) for peer in args.peers]
        for name, seconds in zip(ratios, [min(theirs), *theirs], strict=True):
            ratios[name].append(seconds / ours.seconds)
        times = [f"{seconds:.3g}" for seconds in [ours.seconds, *theirs]]
        lead = min(theirs) / ours.seconds
        print_row(case.name, *times, f"{lead:.1f}", f"{ours.gap:.0e}", f"{ours.peak_mb:.0f}")

    means = (f"{geometric_mean(values):.1f} × {name}" for name, values in ratios.items())
    print("\nGeometric mean:", ", ".join(means))


if __name__ == "__main__":
    main()
