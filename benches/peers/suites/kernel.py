"""RBF fits and predictions in widemargin and its peers, one at a time."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import chart
from audit import relative_gap
from cases import SPARSE, Case, Files
from harness import REPEATS, load, median_ratio, print_header, print_row, print_versions
from runner import NoAnswerError, Runner

RUST_PEERS = ["libsvm-rs", "linfa-svm", "smartcore"]
PEERS = ["oneDAL f32", "oneDAL f64", "LIBSVM", "scikit-learn", *RUST_PEERS]
# A peer that is slower than an earlier one is stopped, but not before this.
LIMIT_SECONDS = 20


@dataclass
class Result:
    """Times in seconds. A string in place of a time says why there is none."""

    fit: float | str = "–"
    predict: float | str = "–"
    # The audited relative gap, which only a case of two classes has.
    gap: float | None = None


@dataclass
class Threads:
    """A fit's seconds on one thread, and what all threads gain in it and in faer's product."""

    seconds_on_one: float
    gain: float
    product_gain: float


@dataclass
class Comparison:
    ours: Result
    model: dict[str, Any]
    peak_mb: float
    # The seconds of a fit with AVX2 forced.
    avx2: float
    threads: Threads
    peers: dict[str, Result]

    def speedups(self, work: str) -> dict[str, float]:
        """How many times as fast widemargin was as each peer that finished."""
        times = {name: getattr(result, work) for name, result in self.peers.items()}
        ours = getattr(self.ours, work)
        return {name: time / ours for name, time in times.items() if isinstance(time, float)}

    def speedup(self, work: str) -> float:
        return min(self.speedups(work).values(), default=math.nan)


def forms(peer: str, case: Case) -> list[str]:
    """The forms of input in which the peer can run the case. Its fastest one is reported."""
    if peer in {"LIBSVM", "libsvm-rs"}:
        return ["sparse"]
    if peer in RUST_PEERS:
        is_unsupported = case.forms == SPARSE or (peer == "linfa-svm" and case.classes > 2)
        return [] if is_unsupported else ["dense"]
    return list(case.forms)


def start(peer: str, form: str, options: list[object]) -> Runner:
    if peer in RUST_PEERS:
        return Runner.in_rust(peer, *options)
    name, _, precision = peer.partition(" ")
    return Runner.in_python("kernel_fit.py", name, f"{form}-{precision or 'f64'}", *options)


def sort_key(time: float | str) -> float:
    return time if isinstance(time, float) else math.inf


def limit(times: Iterable[float | str]) -> float | None:
    fastest = min(map(sort_key, times), default=math.inf)
    return None if fastest == math.inf else max(LIMIT_SECONDS, math.ceil(fastest))


def measure(runner: Runner, case: Case, files: Files, earlier: list[Result]) -> Result:
    result = Result()
    try:
        result.fit = runner.seconds("fit", limit(other.fit for other in earlier))
    except NoAnswerError as reason:
        return Result(str(reason))
    machine = runner.ask("model") if case.is_binary() else None
    try:
        result.predict = runner.seconds("predict", limit(other.predict for other in earlier))
    except NoAnswerError as reason:
        result.predict = str(reason)
    # This comes last, since BLAS's threads go on spinning for a while.
    if machine:
        x, y = load(files.training)
        result.gap = relative_gap(case, x.toarray(), y, machine)
    return result


def run_peers(
    case: Case, files: Files, options: list[object], names: list[str]
) -> dict[str, Result]:
    peers: dict[str, Result] = {}
    for peer in names:
        tries: list[Result] = []
        for form in forms(peer, case):
            with start(peer, form, options) as runner:
                tries.append(measure(runner, case, files, [*peers.values(), *tries]))
            print(case.name, peer, form, tries[-1], file=sys.stderr)
        best = min(tries or [Result()], key=lambda result: sort_key(result.fit))
        predict = min((result.predict for result in tries), key=sort_key, default=best.predict)
        peers[peer] = Result(best.fit, predict, best.gap)
    return peers


def measure_threads(options: list[object]) -> Threads:
    """One thread and all take turns, so that a drift in the machine's speed affects both alike."""
    with (
        Runner.in_rust("widemargin", *options, threads=1) as one,
        Runner.in_rust("widemargin", *options) as every,
    ):
        fits, products = (
            [(one.ask(work), every.ask(work)) for _ in range(REPEATS)]
            for work in ("fit", "product")
        )
    print(f"faer: {1 / median(together for _, together in products):.2e}/s", file=sys.stderr)
    return Threads(median(alone for alone, _ in fits), median_ratio(fits), median_ratio(products))


def run(case: Case, files: Files, peers: list[str]) -> Comparison:
    options = ["--data", files.training, "--test", files.test, *case.settings()]
    with Runner.in_rust("widemargin", *options) as once:
        once.ask("fit")
        peak_mb = once.peak_mb()
    with Runner.in_rust("widemargin", *options, "--simd", "avx2") as forced:
        avx2 = forced.seconds("fit")
    threads = measure_threads(options)
    with Runner.in_rust("widemargin", *options) as ours:
        result, model = measure(ours, case, files, []), ours.ask("model")
    if not model.get("labels_are_exact", True):
        raise RuntimeError(f"the labels of {case.name} are not those of f64")
    print(case.name, "widemargin", result, file=sys.stderr)
    theirs = run_peers(case, files, options, peers)
    return Comparison(result, model, peak_mb, avx2, threads, theirs)


def cell(time: float | str, gap: float | None = None) -> str:
    audit = "" if gap is None else f" ({gap:.0e})" if gap < math.inf else " (infeasible)"
    return time if isinstance(time, str) else f"{time:.3g}{audit}"


def print_times(rows: dict[str, Comparison], peers: list[str], work: str) -> None:
    print_header(work, "widemargin", *peers, "× fastest peer")
    for name, row in rows.items():
        results = [row.ours, *row.peers.values()]
        cells = (cell(getattr(it, work), it.gap if work == "fit" else None) for it in results)
        print_row(name, *cells, f"{row.speedup(work):.1f}")
    print(f"\nGeometric mean: {geometric_mean(row.speedup(work) for row in rows.values()):.1f}")


def print_details(rows: dict[str, Comparison]) -> None:
    columns = ["AVX2", "× fastest peer", "one thread", "gain of two", "faer's gain"]
    print_header("case", "proven gap", "peak MB", *columns)
    for name, row in rows.items():
        seconds = float(row.ours.fit)
        avx2 = [cell(row.avx2), f"{row.speedup('fit') * seconds / row.avx2:.1f}"]
        gains = [f"{row.threads.gain:.2f}", f"{row.threads.product_gain:.2f}"]
        threads = [cell(row.threads.seconds_on_one), *gains]
        print_row(name, f"{row.model['gap']:.0e}", f"{row.peak_mb:.0f}", *avx2, *threads)


def compare(files: dict[Case, Files], peers: list[str], plot: Path | None) -> None:
    print_versions(["libsvm-official", "scikit-learn", "scikit-learn-intelex"])
    rows = {case.name: run(case, own, peers) for case, own in files.items()}
    print_times(rows, peers, "fit")
    print_times(rows, peers, "predict")
    print_details(rows)

    def speedups(work: str, peer: str) -> dict[str, float]:
        return {name: row.speedups(work).get(peer, math.nan) for name, row in rows.items()}

    if plot:
        works = {"Training": "fit", "Batch prediction": "predict"}
        panels = {
            title: {peer: speedups(work, peer) for peer in peers} for title, work in works.items()
        }
        chart.draw_speedups(panels, plot)
