"""`widemargin tune --quick` against the whole grid, and against one fit by LIBSVM."""

import math
from pathlib import Path
from statistics import geometric_mean

from cases import Case
from harness import Widemargin, print_header, print_row, print_versions
from suites import kernel

# The geometric mean leaves smaller cases out.
MIN_ROWS = 3000


def compare(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_versions(["libsvm-official"])
    columns = ["grid", "quick", "ratio", "fits", "grid's score", "quick score", "errors behind"]
    print_header("case", "rows", "metric", *columns)
    ratios, times = [], {}
    for case, file in files.items():
        slow, grid = ours.measure("tune", file, "search_seconds", *case.search)
        times[case], quick = ours.measure("tune", file, "search_seconds", "--quick", *case.search)
        best, found = grid["best"]["score"], quick["best"]["score"]
        loss = found - best if grid["metric"] == "rmse" else best - found
        # The spread is the folds' own standard deviation, without Bessel's correction.
        error = grid["best"]["spread"] / math.sqrt(grid["folds"] - 1)
        behind = loss / error if error else math.inf * loss if loss else 0
        fits = sum(cell["folds"] for cell in quick["cells"])
        speed = f"{slow:.3g}", f"{times[case]:.3g}", f"{slow / times[case]:.1f}", str(fits)
        scores = f"{best:.4f}", f"{found:.4f}", f"{behind:.2f}"
        print_row(case.name, f"{grid['rows']:,}", grid["metric"], *speed, *scores)
        if grid["rows"] >= MIN_ROWS:
            ratios.append(slow / times[case])
    if ratios:
        print(f"\nFrom {MIN_ROWS:,} rows up, the geometric mean is {geometric_mean(ratios):.1f}.")
    for case in (case for case in files if case.gamma):
        options = ["--data", files[case], "--test", files[case], *case.settings()]
        with kernel.start("LIBSVM", "sparse", options) as runner:
            theirs = runner.seconds("fit")
        share = f"{times[case] / theirs:.2f}"
        print(f"On {case.name} it takes {share} of one LIBSVM fit, which takes {theirs:.3g} s.")
