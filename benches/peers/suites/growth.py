"""How time and memory grow with the number of rows, on the timer's generated data."""

from harness import BUDGET_SECONDS, print_header, print_row
from runner import Runner

RBF, LINEAR = ["--c", 1, "--gamma", 0.25], ["--c", 1]
# Sixteen features in f32, and a label twice.
BYTES_PER_ROW = 16 * 4 + 12


def fit(rows: int, settings: list[object]) -> tuple[float, list[str], int]:
    """The seconds, the cells that both tables have, and the number of support vectors."""
    with Runner.in_rust("widemargin", "--rows", rows, *settings) as ours:
        first, peak_mb = ours.ask("fit"), ours.peak_mb()
        seconds = ours.seconds("fit") if first < BUDGET_SECONDS else first
        vectors = ours.ask("model")["support_vectors"]
    data_mb = rows * BYTES_PER_ROW / 1e6
    sizes = [f"{data_mb:.3g}", f"{peak_mb:.0f}", f"{peak_mb / data_mb:.2f}"]
    return seconds, [f"{rows:,}", f"{seconds:.3g}", *sizes], vectors


def measure() -> None:
    columns = ["seconds", "data MB", "peak MB", "peak ÷ data"]
    print_header("RBF rows", *columns, "support vectors", "ns ÷ (rows × support vectors)")
    for rows in [10**4, 10**5, 10**6]:
        seconds, cells, vectors = fit(rows, RBF)
        print_row(*cells, f"{vectors:,}", f"{1e9 * seconds / rows / vectors:.2f}")
    print_header("linear rows", *columns, "µs ÷ rows")
    for rows in [10**4, 10**5, 10**6, 10**7]:
        seconds, cells, _ = fit(rows, LINEAR)
        print_row(*cells, f"{1e6 * seconds / rows:.2f}")
