"""What the comparisons share: how often to repeat a fit, how to start one, and how to print."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from joblib import Memory
from sklearn.datasets import load_svmlight_file

T = TypeVar("T")

TARGET = Path(__file__).resolve().parents[2] / "target"
PROGRAMS, SCRATCH = TARGET / "release", TARGET / "compare"

# A fit is repeated until it has run this often or this long.
REPEATS = 5
BUDGET_SECONDS = 4.0
# Settings that hold a peer's BLAS back would make the comparison unfair.
PEER_ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}


def repeat(fit: Callable[[], tuple[float, T]]) -> tuple[float, T]:
    """The median seconds of a fit that times itself, and its last result."""
    seconds: list[float] = []
    while len(seconds) < REPEATS and sum(seconds) < BUDGET_SECONDS:
        elapsed, result = fit()
        seconds.append(elapsed)
    return median(seconds), result


def median_ratio(turns: Iterable[tuple[float, float]]) -> float:
    """Of the first time to the second. Two times from one turn share the machine's drift."""
    return median(first / second for first, second in turns)


def timed(fit: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = fit()
    return time.perf_counter() - start, result


def load(file: Path | str) -> tuple[Any, Any]:
    """A CSR matrix with the 32-bit indices that the peers need, and its labels."""
    x, y = Memory(SCRATCH, verbose=0).cache(load_svmlight_file)(file)
    x.indices, x.indptr = x.indices.astype("int32"), x.indptr.astype("int32")
    return x, y


class Widemargin:
    """Runs and times the `widemargin` command."""

    def train(self, file: Path, *flags: object) -> tuple[float, dict[str, Any]]:
        return self.measure("train", file, "fit_seconds", *flags)

    def measure(
        self, verb: str, file: Path, key: str, *flags: object
    ) -> tuple[float, dict[str, Any]]:
        """The median seconds under `key`, and the JSON with `peak_mb`. A failed fit counts too."""
        command = [PROGRAMS / "widemargin", verb, file, "-o", SCRATCH / "model", "--json", *flags]

        def fit() -> tuple[float, dict[str, Any]]:
            # A child of this process would inherit its peak memory; one of GNU time does not.
            arguments = ["time", "-f", "%M", *map(str, command)]
            done = subprocess.run(arguments, capture_output=True, text=True, check=False)
            if not done.stdout:
                raise RuntimeError(done.stderr)
            result = json.loads(done.stdout)
            result["peak_mb"] = int(done.stderr.split()[-1]) * 1024 / 1e6
            return result[key], result

        return repeat(fit)

    def converge(self, file: Path, *flags: object) -> tuple[float, dict[str, Any]]:
        seconds, result = self.train(file, *flags)
        if result["stop"] != "converged":
            raise RuntimeError(f"{file.name} ended with {result['stop']}")
        return seconds, result


def run_peer(script: str, *arguments: object) -> Any:
    """Runs a script beside this one in a process of its own, and reads its last line as JSON."""
    command = [sys.executable, str(Path(__file__).with_name(script)), *map(str, arguments)]
    output = subprocess.check_output(command, env=PEER_ENVIRONMENT, text=True)
    return json.loads(output.splitlines()[-1])


def print_versions(packages: Iterable[str]) -> None:
    print(", ".join(f"{name} {version(name)}" for name in packages), f"on {os.cpu_count()} cores")


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
