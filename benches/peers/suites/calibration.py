"""What probabilities cost, in plain fits."""

from pathlib import Path

from cases import Case
from harness import Widemargin, print_header, print_row


def compare(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_header("case", "plain", "with probabilities", "ratio")
    for case, file in files.items():
        plain, _ = ours.converge(file, *case.flags())
        calibrated, _ = ours.converge(file, *case.flags(), "--probabilities")
        print_row(case.name, f"{plain:.3g}", f"{calibrated:.3g}", f"{calibrated / plain:.1f}")
