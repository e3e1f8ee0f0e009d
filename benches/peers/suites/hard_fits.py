"""Large and hard RBF fits, against the first release and the fastest other libraries."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

import release
from audit import relative_gap
from cases import Case, Files
from harness import REPEATS, load, median_ratio, print_header, print_row, print_versions
from runner import NoAnswerError, Runner
from suites import kernel

PEERS = [release.COMMIT, "oneDAL f32", "LIBSVM"]
# Every peer but the release is stopped after this.
LIMIT_SECONDS = 60
# Python's default budget.
SMALL_BUDGET_MB = 200


@dataclass
class Measured:
    """Times in seconds. A string in place of a time says why there is none."""

    fit: float
    one_thread: float
    gain_of_two: float
    small_budget: float
    predict: float
    peak_mb: float
    small_peak_mb: float
    proven_gap: float
    audited_gap: float | None
    peers: dict[str, float | str]
    release_predict: float | None = None


def measure_ours(case: Case, files: Files, options: list[object], audits: bool) -> Measured:
    """The three settings take turns, so that a drift in the machine's speed affects all alike."""
    with ExitStack() as stack:
        usual, single, small = runners = [
            stack.enter_context(Runner.in_rust("widemargin", *options, *more, threads=threads))
            for more, threads in [([], None), ([], 1), (["--memory-mb", SMALL_BUDGET_MB], None)]
        ]
        turns = [[runner.ask("fit") for runner in runners]]
        peaks = usual.peak_mb(), small.peak_mb()
        turns += [[runner.ask("fit") for runner in runners] for _ in range(REPEATS - 1)]
        model, predict = usual.ask("model"), usual.seconds("predict")
        if model != single.ask("model"):
            raise RuntimeError(f"the model of {case.name} depends on the number of threads")
    audited = None
    if audits and case.is_binary():
        x, y = load(files.training)
        audited = relative_gap(case, x.toarray(), y, model)
    fit, one_thread, small_budget = (median(times) for times in zip(*turns, strict=True))
    gain = median_ratio((alone, together) for together, alone, _ in turns)
    return Measured(fit, one_thread, gain, small_budget, predict, *peaks, model["gap"], audited, {})


def measure_peer(peer: str, case: Case, options: list[object]) -> float | str:
    with kernel.start(peer, kernel.forms(peer, case)[0], options) as runner:
        try:
            return runner.seconds("fit", LIMIT_SECONDS)
        except NoAnswerError as reason:
            return str(reason)


def run(case: Case, files: Files, peers: list[str], audits: bool) -> Measured:
    options = ["--data", files.training, "--test", files.test, *case.settings()]
    row = measure_ours(case, files, options, audits)
    for peer in peers:
        if peer == release.COMMIT:
            with release.start(*options) as runner:
                row.peers[peer], row.release_predict = map(runner.seconds, ["fit", "predict"])
        else:
            row.peers[peer] = measure_peer(peer, case, options)
    print(case.name, row, file=sys.stderr)
    return row


def ratio(theirs: float | str | None, ours: float) -> str:
    return f"{theirs / ours:.1f}" if isinstance(theirs, float) else "–"


def compare(files: dict[Case, Files], peers: list[str], audits: bool) -> None:
    print_versions(["libsvm-official", "scikit-learn-intelex"])
    rows = {case.name: run(case, own, peers, audits) for case, own in files.items()}
    times_release, small = f"× {release.COMMIT}", f"at {SMALL_BUDGET_MB} MB"

    print_header("fit", "widemargin", *peers, times_release, small, times_release)
    for name, row in rows.items():
        released = row.peers.get(release.COMMIT)
        times = map(kernel.cell, [row.fit, *row.peers.values()])
        at_small = kernel.cell(row.small_budget), ratio(released, row.small_budget)
        print_row(name, *times, ratio(released, row.fit), *at_small)

    columns = ["one thread", "gain of two", "serial share", "peak MB", small]
    print_header("case", *columns, "proven gap", "audited gap")
    for name, row in rows.items():
        # Amdahl's law, for two threads.
        serial = max(0.0, 2 / row.gain_of_two - 1)
        threads = kernel.cell(row.one_thread), f"{row.gain_of_two:.2f}", f"{serial:.0%}"
        audited = "–" if row.audited_gap is None else f"{row.audited_gap:.6e}"
        peaks = f"{row.peak_mb:.0f}", f"{row.small_peak_mb:.0f}"
        print_row(name, *threads, *peaks, f"{row.proven_gap:.6e}", audited)

    print_header("predict", "widemargin", release.COMMIT, times_release)
    for name, row in rows.items():
        times = map(kernel.cell, [row.predict, row.release_predict or "–"])
        print_row(name, *times, ratio(row.release_predict, row.predict))
