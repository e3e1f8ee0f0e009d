"""RBF fits and predictions in widemargin and its peers, one at a time."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import chart
from audit import relative_gap
from cases import SPARSE, Case, Files
from harness import load, print_header, print_row, print_versions
from runner import Contestant, UnansweredError

RUST_PEERS = ["libsvm-rs", "linfa-svm", "smartcore"]
PEERS = ["oneDAL f32", "oneDAL f64", "LIBSVM", "scikit-learn", *RUST_PEERS]
# A peer that is slower than an earlier one is stopped, but not before this.
LIMIT_SECONDS = 20


@dataclass
class Result:
    """A text says why there is no time."""

    fit: float | str = "–"
    predict: float | str = "–"
    # Only for two classes.
    gap: float | None = None


@dataclass
class Race:
    ours: Result
    model: dict[str, Any]
    peak_mb: float
    # The seconds of a fit with AVX2 forced, and of one on a single thread.
    avx2: float
    alone: float
    # What all threads gain over one in faer's product.
    product_gain: float
    peers: dict[str, Result]

    def leads(self, work: str) -> dict[str, float]:
        """Over each peer that finished."""
        times = {name: getattr(result, work) for name, result in self.peers.items()}
        ours = getattr(self.ours, work)
        return {name: time / ours for name, time in times.items() if isinstance(time, float)}

    def lead(self, work: str) -> float:
        return min(self.leads(work).values(), default=math.nan)


def forms(peer: str, case: Case) -> list[str]:
    """The forms of input that the peer can do the case in. The faster counts."""
    if peer in {"LIBSVM", "libsvm-rs"}:
        return ["sparse"]
    if peer in RUST_PEERS:
        is_beyond = case.forms == SPARSE or (peer == "linfa-svm" and case.classes > 2)
        return [] if is_beyond else ["dense"]
    return list(case.forms)


def start(peer: str, form: str, options: list[object]) -> Contestant:
    if peer in RUST_PEERS:
        return Contestant.in_rust(peer, *options)
    name, _, precision = peer.partition(" ")
    return Contestant.in_python("kernel_fit.py", name, f"{form}-{precision or 'f64'}", *options)


def order(time: float | str) -> float:
    return time if isinstance(time, float) else math.inf


def limit(times: Iterable[float | str]) -> float | None:
    fastest = min(map(order, times), default=math.inf)
    return None if fastest == math.inf else max(LIMIT_SECONDS, math.ceil(fastest))


def measure(contestant: Contestant, case: Case, files: Files, rivals: list[Result]) -> Result:
    result = Result()
    try:
        result.fit = contestant.seconds("fit", limit(rival.fit for rival in rivals))
    except UnansweredError as reason:
        return Result(str(reason))
    machine = contestant.ask("model") if case.is_binary() else None
    try:
        result.predict = contestant.seconds("predict", limit(rival.predict for rival in rivals))
    except UnansweredError as reason:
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
            with start(peer, form, options) as contestant:
                tries.append(measure(contestant, case, files, [*peers.values(), *tries]))
            print(case.name, peer, form, tries[-1], file=sys.stderr)
        best = min(tries or [Result()], key=lambda result: order(result.fit))
        predict = min((result.predict for result in tries), key=order, default=best.predict)
        peers[peer] = Result(best.fit, predict, best.gap)
    return peers


def run(case: Case, files: Files, peers: list[str]) -> Race:
    options = ["--data", files.training, "--test", files.test, *case.settings()]
    with Contestant.in_rust("widemargin", *options) as once:
        once.ask("fit")
        peak_mb = once.peak_mb()
    with Contestant.in_rust("widemargin", *options, "--simd", "avx2") as forced:
        avx2 = forced.seconds("fit")
    with Contestant.in_rust("widemargin", *options, threads=1) as single:
        alone, product = single.seconds("fit"), single.seconds("product")
    with Contestant.in_rust("widemargin", *options) as ours:
        result, model = measure(ours, case, files, []), ours.ask("model")
        gain = product / ours.seconds("product")
    if not model.get("labels_are_exact", True):
        raise RuntimeError(f"the labels of {case.name} are not those of f64")
    print(case.name, "widemargin", result, f"faer: {gain / product:.2e}/s", file=sys.stderr)
    return Race(result, model, peak_mb, avx2, alone, gain, run_peers(case, files, options, peers))


def cell(time: float | str, gap: float | None = None) -> str:
    audit = "" if gap is None else f" ({gap:.0e})" if gap < math.inf else " (infeasible)"
    return time if isinstance(time, str) else f"{time:.3g}{audit}"


def print_times(races: dict[str, Race], peers: list[str], work: str) -> None:
    print_header(work, "widemargin", *peers, "× fastest peer")
    for name, race in races.items():
        results = [race.ours, *race.peers.values()]
        cells = (cell(getattr(it, work), it.gap if work == "fit" else None) for it in results)
        print_row(name, *cells, f"{race.lead(work):.1f}")
    print(f"\nGeometric mean: {geometric_mean(race.lead(work) for race in races.values()):.1f}")


def print_details(races: dict[str, Race]) -> None:
    columns = ["AVX2", "× fastest peer", "one thread", "gain of two", "faer's gain"]
    print_header("case", "proven gap", "peak MB", *columns)
    for name, race in races.items():
        seconds = float(race.ours.fit)
        avx2 = [cell(race.avx2), f"{race.lead('fit') * seconds / race.avx2:.1f}"]
        threads = [cell(race.alone), f"{race.alone / seconds:.2f}", f"{race.product_gain:.2f}"]
        print_row(name, f"{race.model['gap']:.0e}", f"{race.peak_mb:.0f}", *avx2, *threads)


def compare(files: dict[Case, Files], peers: list[str], plot: Path | None) -> None:
    print_versions(["libsvm-official", "scikit-learn", "scikit-learn-intelex"])
    races = {case.name: run(case, own, peers) for case, own in files.items()}
    print_times(races, peers, "fit")
    print_times(races, peers, "predict")
    print_details(races)

    def leads(work: str, peer: str) -> dict[str, float]:
        return {name: race.leads(work).get(peer, math.nan) for name, race in races.items()}

    if plot:
        works = {"Training": "fit", "Batch prediction": "predict"}
        panels = {
            title: {peer: leads(work, peer) for peer in peers} for title, work in works.items()
        }
        chart.draw_leads(panels, plot)
