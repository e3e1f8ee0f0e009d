"""Fits so small, and single predictions, that overhead decides: against libsvm-rs."""

from pathlib import Path
from statistics import median

from cases import Case
from harness import print_header, print_row
from runner import Runner

TURNS = 15


def compare(files: dict[Case, Path]) -> None:
    print_header("case", "work", "widemargin, µs", "libsvm-rs, µs", "ratio")
    for case, file in files.items():
        options = ["--data", file, *case.settings()]
        with (
            Runner.in_rust("widemargin", *options) as ours,
            Runner.in_rust("libsvm-rs", *options) as peer,
        ):
            for request, work in [("fit", "a fit"), ("predict-one", "predicting one row")]:
                turns = [(ours.ask(request), peer.ask(request)) for _ in range(TURNS)]
                own, other = (1e6 * median(times) for times in zip(*turns, strict=True))
                print_row(case.name, work, f"{own:.3g}", f"{other:.3g}", f"{other / own:.1f}")
