"""The default grid in `widemargin tune`, and in scikit-learn's GridSearchCV."""

from pathlib import Path

from cases import Case
from harness import Widemargin, print_header, print_row, print_versions, run_peer


def compare(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_versions(["scikit-learn"])
    print_header("case", "widemargin", "GridSearchCV", "ratio", "our best", "its best", "peak MB")
    for case, file in files.items():
        seconds, result = ours.measure("tune", file, "search_seconds")
        if any(cell["failure"] for cell in result["cells"]):
            raise RuntimeError(f"a cell of {case.name} has failed")
        theirs, score = run_peer("tuning_fit.py", file)
        times = [f"{seconds:.3g}", f"{theirs:.3g}", f"{theirs / seconds:.1f}"]
        scores = [f"{value:.2%}" for value in (result["best"]["score"], score)]
        print_row(case.name, *times, *scores, f"{result['peak_mb']:.0f}")
