"""Whether the easy RBF fits have become slower than in the first release."""

from statistics import median

import release
from cases import Case, Files
from harness import BUDGET_SECONDS, REPEATS, print_header, print_row
from runner import Runner


def compare(files: dict[Case, Files]) -> None:
    print_header("case", "work", "widemargin", release.COMMIT, f"× {release.COMMIT}")
    for case, own in files.items():
        options = ["--data", own.training, "--test", own.test, *case.settings()]
        with Runner.in_rust("widemargin", *options) as ours, release.start(*options) as theirs:
            for work in ["fit", "predict"]:
                # They take turns, so that a drift in the machine's speed affects both alike.
                turns: list[tuple[float, float]] = []
                while len(turns) < 4 * REPEATS and (
                    len(turns) < 3 or sum(map(sum, turns)) < 2 * BUDGET_SECONDS
                ):
                    turns.append((ours.ask(work), theirs.ask(work)))
                now, then = (f"{median(times):.3g}" for times in zip(*turns, strict=True))
                print_row(case.name, work, now, then, f"{median(b / a for a, b in turns):.2f}")
