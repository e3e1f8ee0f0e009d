"""The same fit from the Python package and from Rust, in turns."""

from pathlib import Path
from statistics import median

from cases import Case
from harness import median_ratio, print_header, print_row
from runner import Runner

# Times drift by more than the difference being measured, so the two alternate many times.
MIN_TURNS, MAX_TURNS = 5, 41
BUDGET_SECONDS = 15


def compare(files: dict[Case, Path]) -> None:
    print_header("case", "Rust", "Python", "ratio")
    for case, file in files.items():
        options = ["--data", file, "--test", file, *case.settings()]
        # The timer holds a file's rows in this form too.
        form = "sparse-f64"
        with (
            Runner.in_rust("widemargin", *options) as rust,
            Runner.in_python("kernel_fit.py", "widemargin", form, *options) as python,
        ):
            turns = [(rust.ask("fit"), python.ask("fit"))]
            count = min(max(MIN_TURNS, round(BUDGET_SECONDS / sum(turns[0]))), MAX_TURNS)
            turns += [(rust.ask("fit"), python.ask("fit")) for _ in range(count - 1)]
        times = (f"{median(own):.3g}" for own in zip(*turns, strict=True))
        ratio = median_ratio((other, own) for own, other in turns)
        print_row(case.name, *times, f"{ratio:.2f}")
