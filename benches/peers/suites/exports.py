"""RBF prediction in onnxruntime: our export, against skl2onnx's of scikit-learn's model."""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from joblib import Memory
from onnxruntime import InferenceSession, set_default_logger_severity
from skl2onnx import to_onnx
from sklearn.svm import SVC, SVR

from cases import Case, Files
from harness import (
    PROGRAMS,
    REPEATS,
    SCRATCH,
    Widemargin,
    load,
    print_header,
    print_row,
    print_versions,
    timed,
)

BATCH_ROWS = 2000
# Single rows are timed this many at a go.
SINGLE_ROWS = 50

Predictor = Callable[[np.ndarray], Any]


def compare(ours: Widemargin, files: dict[Case, Files]) -> None:
    # skl2onnx declares a wrong shape for the pairs' values, which gives a warning at each call.
    set_default_logger_severity(3)
    print_versions(["onnxruntime", "skl2onnx", "scikit-learn"])
    columns = ["skl2onnx", "f64", "f32", "× f64", "× f32", "one row, × f64", "agreement"]
    print_header("case", "features", "vectors", *columns)
    leads = []
    for case, own in files.items():
        width, test = load(own.training)[0].shape[1], load(own.test)[0]
        batch = test[:: max(1, test.shape[0] // BATCH_ROWS)][:BATCH_ROWS]
        batch.resize(batch.shape[0], width)
        x = batch.toarray()
        vectors = ours.converge(own.training, *case.flags())[1]["support_vectors"]
        theirs = Memory(SCRATCH, verbose=0).cache(peer)(
            own.training, case.c, case.gamma, case.epsilon
        )
        graphs = [(theirs, np.float32), (export("f64"), np.float64), (export("f32"), np.float32)]
        predictors = [predictor(graph, dtype) for graph, dtype in graphs]
        seconds, single = in_turns(predictors, [x]), in_turns(predictors, [*x[:SINGLE_ROWS, None]])
        leads.append([seconds[0] / it for it in seconds[1:]])
        expected, found = (predict(x).ravel() for predict in predictors[:2])
        agreement = np.mean(abs(found - expected) <= 0.01 * expected.std())
        ratios = (f"{it:.1f}" for it in (*leads[-1], single[0] / single[1]))
        times = (f"{it:.3g}" for it in seconds)
        print_row(case.name, str(width), str(vectors), *times, *ratios, f"{agreement:.1%}")
    f64, f32 = map(geometric_mean, zip(*leads, strict=True))
    print(f"\nGeometric means: {f64:.1f} times as fast in f64, and {f32:.1f} in f32.")


def peer(file: Path, c: float, gamma: float, epsilon: float | None) -> bytes:
    x, y = load(file)
    options = {"C": c, "gamma": gamma, "cache_size": 1000}
    # With the pairs' raw values, skl2onnx adds no nodes to rank the classes.
    model = (
        SVR(epsilon=epsilon, **options)
        if epsilon
        else SVC(decision_function_shape="ovo", **options)
    )
    model.fit(x.toarray(), y if epsilon else y.astype(int))
    graph = to_onnx(
        model, x[:1].toarray().astype(np.float32), options=None if epsilon else {"zipmap": False}
    )
    return bytes(graph.SerializeToString())


def export(precision: str) -> bytes:
    model, graph = SCRATCH / "model", SCRATCH / "model.onnx"
    options = ["--format", "onnx", "--precision", precision]
    subprocess.run([PROGRAMS / "widemargin", "export", model, "-o", graph, *options], check=True)
    return graph.read_bytes()


def predictor(graph: bytes, dtype: type) -> Predictor:
    """Asks for every output, and returns the first."""
    session = InferenceSession(graph)
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x.astype(dtype, copy=False)})[0]


def in_turns(predictors: list[Predictor], batches: list[np.ndarray]) -> list[float]:
    """The median seconds of each for all batches."""

    def run(predict: Predictor) -> None:
        for batch in batches:
            predict(batch)

    def seconds(predict: Predictor) -> float:
        # The threads of the graph before spin for a while, and would take a core from this one.
        time.sleep(0.3)
        return timed(partial(run, predict))[0]

    turns = [[seconds(predict) for predict in predictors] for _ in range(REPEATS)]
    return [median(own) for own in zip(*turns, strict=True)]
