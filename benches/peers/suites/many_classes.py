"""A thousand classes, and so half a million one-vs-one machines: against scikit-learn."""

from pathlib import Path

from cases import Case
from harness import print_header, print_row, print_versions
from runner import Runner


def seconds(runner: Runner) -> list[float]:
    with runner:
        return [runner.seconds("fit"), runner.seconds("predict")]


def compare(files: dict[Case, Path]) -> None:
    print_versions(["scikit-learn"])
    print_header("case", "work", "widemargin", "on one thread", "scikit-learn", "ratio")
    for case, file in files.items():
        options = ["--data", file, *case.settings()]
        ours = seconds(Runner.in_rust("widemargin", *options))
        one_thread = seconds(Runner.in_rust("widemargin", *options, threads=1))
        peer = Runner.in_python(
            "kernel_fit.py", "scikit-learn", "dense-f64", "--test", file, *options
        )
        for work, *times in zip(["fit", "predict"], ours, one_thread, seconds(peer), strict=True):
            ratio = f"{times[2] / times[0]:.1f}"
            print_row(case.name, work, *(f"{time:.3g}" for time in times), ratio)
