"""The same fit from the Python package and from Rust, in turns."""

from pathlib import Path
from statistics import median

from cases import Case
from harness import print_header, print_row
from runner import Contestant

# Times drift by more than the difference, so there are many turns.
FEWEST_TURNS, MOST_TURNS = 5, 41
PATIENCE_SECONDS = 15


def compare(files: dict[Case, Path]) -> None:
    print_header("case", "Rust", "Python", "ratio")
    for case, file in files.items():
        options = ["--data", file, "--test", file, *case.settings()]
        # The timer holds a file's rows in this form too.
        form = "sparse-f64"
        with (
            Contestant.in_rust("widemargin", *options) as rust,
            Contestant.in_python("kernel_fit.py", "widemargin", form, *options) as python,
        ):
            turns = [(rust.ask("fit"), python.ask("fit"))]
            count = min(max(FEWEST_TURNS, round(PATIENCE_SECONDS / sum(turns[0]))), MOST_TURNS)
            turns += [(rust.ask("fit"), python.ask("fit")) for _ in range(count - 1)]
        times = (f"{median(own):.3g}" for own in zip(*turns, strict=True))
        print_row(case.name, *times, f"{median(other / own for own, other in turns):.2f}")
