"""Threads, signals and forks."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from widemargin import SVC, SVCCV, OneClassSVM

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def decisions(data):
    return SVC().fit(*data).decision_function(data[0])


def test_the_number_of_threads_changes_no_bit(digits):
    for n_jobs in [1, 3, -1, -100]:
        found = SVC(n_jobs=n_jobs).fit(*digits).decision_function(digits[0])
        assert_array_equal(found, decisions(digits))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_a_fit_can_fit(digits):
    expected = decisions(digits)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for found in pool.map_async(decisions, [digits] * 2).get(timeout=120):
            assert_array_equal(found, expected)


@contextmanager
def ctrl_c_inside_native_code():
    """Another thread sends SIGINT once a native fit, search or prediction has been called."""
    requests, callers = SimpleQueue(), []

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in ("fit", "cross_validate", "are_inliers"):
            callers.append(frame)
            requests.put(True)

    def send():
        while requests.get():
            os.kill(os.getpid(), signal.SIGINT)

    def handle(_, frame):
        if frame in callers:
            raise KeyboardInterrupt
        # The signal came while Python code was still preparing the call, so ask for another.
        requests.put(True)

    sender, previous = threading.Thread(target=send), signal.signal(signal.SIGINT, handle)
    sender.start()
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
        requests.put(False)
        sender.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("estimator", [SVC(C=1e4, gamma=1), SVCCV(Cs=[1e4], gammas=[1])], ids=repr)
def test_ctrl_c_stops_a_fit_that_has_released_the_gil(estimator, wine):
    """The fit would take hours, and the thread that interrupts it needs the GIL."""
    random = np.random.default_rng(0)
    X, y = random.random((300_000, 10)), random.integers(2, size=300_000)
    with pytest.raises(KeyboardInterrupt) as caught, ctrl_c_inside_native_code():
        estimator.fit(X, y)
    # The last frame is the signal's handler.
    assert "_native." in str(caught.traceback[-2].statement)
    assert estimator.fit(*wine).certificate_.stop == "converged"


def test_ctrl_c_stops_a_prediction():
    """The prediction would take a million million kernel values."""
    random = np.random.default_rng(0)
    model = OneClassSVM(kernel="laplacian", nu=1).fit(random.random((40_000, 1)))
    rows = random.random((25_000_000, 1), np.float32)
    with pytest.raises(KeyboardInterrupt) as caught, ctrl_c_inside_native_code():
        model.predict(rows)
    assert "predict(borrow(" in str(caught.traceback[-2].statement)
    assert model.predict(rows[:3]).shape == (3,)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("index", [None, np.int32, np.int64])
def test_a_native_prediction_runs_no_python_code_that_could_swallow_ctrl_c(wine, dtype, index):
    X, events = wine[0].astype(dtype), []
    if index:
        X = csr_array(X)
        X.indptr, X.indices = X.indptr.astype(index), X.indices.astype(index)

    def watch(frame, event, function):
        if event == "call" or getattr(function, "__name__", None) == "are_inliers":
            events.append(event)

    model = OneClassSVM().fit(X)
    sys.setprofile(watch)
    try:
        model.predict(X)
    finally:
        sys.setprofile(None)
    assert events[events.index("c_call") + 1] == "c_return"
