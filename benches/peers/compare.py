"""Runs widemargin beside its peers, and prints tables in Markdown."""

import argparse
from pathlib import Path

import calibration
import kernel
import kernel_fit
import linear
import linear_fit
import tuning
from cases import (
    CALIBRATION_CASES,
    FASHION_MNIST,
    HARD_CASES,
    KERNEL_CASES,
    LINEAR_CASES,
    TUNING_CASES,
    data_file,
)
from harness import Widemargin

SUITES = {
    "kernel": ("RBF training", KERNEL_CASES, list(kernel_fit.PEERS)),
    "linear": ("time against distance from the optimum", LINEAR_CASES, list(linear_fit.PEERS)),
    "hard": ("the linear hard margin, which has no peers", HARD_CASES, []),
    "tuning": ("the default grid of `tune`", TUNING_CASES, []),
    "probabilities": ("a fit with probabilities against a plain one", CALIBRATION_CASES, []),
}


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    suites = parser.add_subparsers(dest="suite", required=True)
    for name, (purpose, cases, peers) in SUITES.items():
        suite = suites.add_parser(name, help=purpose)
        suite.add_argument("data", type=Path, help="the folder with the data files")
        suite.add_argument(
            "--fashion", type=Path, default=FASHION_MNIST, help="Fashion-MNIST's folder"
        )
        suite.add_argument("--cases", nargs="+", choices=[case.name for case in cases])
        if peers:
            suite.add_argument("--peers", nargs="+", choices=peers, default=peers)
    suites.choices["linear"].add_argument("--plot", type=Path, help="where to draw an SVG chart")
    return parser


def main() -> None:
    parser = command_line()
    args = parser.parse_args()
    cases = [case for case in SUITES[args.suite][1] if not args.cases or case.name in args.cases]
    try:
        files = {case: data_file(case, args.data, args.fashion, args.scratch) for case in cases}
    except FileNotFoundError as error:
        parser.error(f"missing data: {error.filename}")

    ours = Widemargin(args.binary, args.scratch)
    if args.suite == "kernel":
        kernel.compare(ours, files, args.peers)
    elif args.suite == "linear":
        linear.compare(ours, files, args.peers, args.plot)
    elif args.suite == "tuning":
        tuning.compare(ours, files)
    elif args.suite == "probabilities":
        calibration.compare(ours, files)
    else:
        linear.hard_margins(ours, files)


if __name__ == "__main__":
    main()
