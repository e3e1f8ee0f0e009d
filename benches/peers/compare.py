"""Runs widemargin beside its peers, and prints tables in Markdown."""

import argparse
from pathlib import Path

import cases
import linear_fit
from harness import Widemargin
from suites import (
    binding,
    calibration,
    exports,
    growth,
    hard_fits,
    kernel,
    linear,
    many_classes,
    objectives,
    own_kernels,
    quick,
    reading,
    regressions,
    small,
    tuning,
)

# Each with its cases, and the peers to choose from.
SUITES = {
    "kernel": (
        "RBF training and prediction",
        (*cases.KERNEL_CASES, *cases.WIDE_CASES),
        kernel.PEERS,
    ),
    "hard-fits": (
        "RBF fits that are large, or have a large C",
        cases.HARD_FIT_CASES,
        hard_fits.PEERS,
    ),
    "regressions": (
        "easy RBF fits against the first release",
        (*cases.KERNEL_CASES, *cases.NARROW_KERNEL_CASES, *cases.SMALL_CASES),
        [],
    ),
    "small": ("small fits, and predicting one row", cases.SMALL_CASES, []),
    "many-classes": ("1,000 classes of five rows each", cases.MANY_CLASS_CASES, []),
    "linear": (
        "time against distance from the optimum",
        cases.LINEAR_CASES,
        list(linear_fit.PEERS),
    ),
    "objectives": ("the L1 penalty and linear regression", cases.OBJECTIVE_CASES, []),
    "own-kernels": ("the Laplacian, χ² and Tanimoto kernels", cases.OWN_KERNEL_CASES, []),
    "hard": ("the linear hard margin, which has no peers", cases.HARD_CASES, []),
    "tuning": ("the default grid of `tune`", cases.TUNING_CASES, []),
    "quick": ("the quick search against the whole grid", cases.QUICK_CASES, []),
    "probabilities": ("a fit with probabilities against a plain one", cases.CALIBRATION_CASES, []),
    "reading": ("reading LIBSVM text", cases.READING_CASES, []),
    "python": ("a fit from Python against the same from Rust", cases.KERNEL_CASES, []),
    "onnx": ("our ONNX export against skl2onnx's, in onnxruntime", cases.ONNX_CASES, []),
}


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    suites = parser.add_subparsers(dest="suite", required=True)
    for name, (purpose, own_cases, peers) in SUITES.items():
        suite = suites.add_parser(name, help=purpose)
        suite.add_argument("data", type=Path, help="the folder with the data files")
        suite.add_argument(
            "--fashion", type=Path, default=cases.FASHION_MNIST, help="Fashion-MNIST's folder"
        )
        suite.add_argument("--cases", nargs="+", choices=[case.name for case in own_cases])
        if peers:
            suite.add_argument("--peers", nargs="+", choices=peers, default=peers)
        if name == "hard-fits":
            suite.add_argument("--audit", action="store_true", help="recompute each gap in NumPy")
        elif peers:
            suite.add_argument("--plot", type=Path, help="where to draw an SVG chart")
    suites.add_parser("growth", help="time and memory against the number of generated rows")
    return parser


def main() -> None:
    parser = command_line()
    args = parser.parse_args()
    if args.suite == "growth":
        growth.measure()
        return
    chosen = [case for case in SUITES[args.suite][1] if not args.cases or case.name in args.cases]
    try:
        files = {case: cases.Folders(args.data, args.fashion).files(case) for case in chosen}
    except FileNotFoundError as error:
        parser.error(f"missing data: {error.filename}")

    ours, training = Widemargin(), {case: own.training for case, own in files.items()}
    match args.suite:
        case "kernel":
            kernel.compare(files, args.peers, args.plot)
        case "hard-fits":
            hard_fits.compare(files, args.peers, args.audit)
        case "regressions":
            regressions.compare(files)
        case "small":
            small.compare(training)
        case "many-classes":
            many_classes.compare(training)
        case "linear":
            linear.compare(ours, training, args.peers, args.plot)
        case "objectives":
            objectives.compare(ours, training)
        case "own-kernels":
            own_kernels.compare(ours, training)
        case "hard":
            linear.hard_margins(ours, training)
        case "tuning":
            tuning.compare(ours, training)
        case "quick":
            quick.compare(ours, training)
        case "probabilities":
            calibration.compare(ours, training)
        case "reading":
            reading.compare(training)
        case "python":
            binding.compare(training)
        case "onnx":
            exports.compare(ours, files)


if __name__ == "__main__":
    main()
