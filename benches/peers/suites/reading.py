"""Reading LIBSVM text, against scikit-learn's loader."""

from functools import partial
from pathlib import Path

from sklearn.datasets import load_svmlight_file

from cases import Case
from harness import print_header, print_row, print_versions, repeat, timed
from runner import Runner


def compare(files: dict[Case, Path]) -> None:
    print_versions(["scikit-learn"])
    print_header("case", "MB", "widemargin", "scikit-learn", "ratio")
    for case, file in files.items():
        with Runner.in_rust("widemargin", "--data", file) as ours:
            own = ours.seconds("read")
        other, _ = repeat(partial(timed, partial(load_svmlight_file, file)))
        size = f"{file.stat().st_size / 1e6:.1f}"
        print_row(case.name, size, f"{own:.3g}", f"{other:.3g}", f"{other / own:.1f}")
