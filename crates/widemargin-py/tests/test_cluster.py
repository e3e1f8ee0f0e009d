"""Searches on a real Dask cluster of two worker processes."""

import os

import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_equal
from scipy.sparse import csr_array

from widemargin import SVCCV, _native
from widemargin._search import pieces


@pytest.fixture
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def digits(digits):
    """Four classes in place of ten, for far fewer machines."""
    X, y = digits
    return X, y % 4


def watch(client, folder, fatal_piece=None):
    """Each worker logs the data that it gets and the pieces that it starts. One may then die."""

    def install():
        name, cross_validate, started = os.getpid(), _native.cross_validate, []

        def log(event):
            with open(folder / event, "a") as file:
                print(name, file=file)

        def receive(shared, state):
            log("received")
            vars(shared).update(state)

        def score(*arguments):
            log("started")
            started.append(None)
            if len(started) == fatal_piece:
                try:
                    (folder / "lost").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
            return cross_validate(*arguments)

        pieces.SharedData.__setstate__, _native.cross_validate = receive, score

    # Dask's memory manager may drop an idle worker's copy, which that then fetches from a peer.
    client.amm.stop()
    client.run(install)


def search(X, y, **options):
    found = SVCCV(cache_size=2, **options).fit(X, y)
    return found.cv_results_, found.best_params_, found.decision_function(X)


@pytest.mark.parametrize("form", [lambda X: X, csr_array], ids=["dense", "sparse"])
def test_a_cluster_gives_the_local_result_and_gets_the_data_once(client, digits, tmp_path, form):
    X, y = form(digits[0]), digits[1]
    expected = search(X, y)
    watch(client, tmp_path)
    with joblib.parallel_config(backend="dask"):
        assert_equal(search(X, y), expected)
    started, received = ((tmp_path / it).read_text().split() for it in ("started", "received"))
    assert (len(started), len(set(started))) == (50, 2)
    assert sorted(received) == sorted(set(started))


def test_a_quick_search_gets_the_data_once_for_all_its_rounds(client, digits, tmp_path):
    options = {"search": "quick", "scoring": "f1_weighted"}
    expected = search(*digits, **options)
    watch(client, tmp_path)
    with joblib.parallel_config(backend="dask"):
        assert_equal(search(*digits, **options), expected)
    started, received = ((tmp_path / it).read_text().split() for it in ("started", "received"))
    assert (len(received), set(received)) == (2, set(started))


@pytest.mark.parametrize("fatal_piece", [1, 12], ids=["with the only copy", "in mid-search"])
def test_a_lost_worker_changes_nothing(client, digits, tmp_path, fatal_piece):
    expected = search(*digits)
    watch(client, tmp_path, fatal_piece)
    with joblib.parallel_config(backend="dask"):
        assert_equal(search(*digits), expected)
    assert (tmp_path / "lost").exists()
