import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.preprocessing import scale


def scaled(load):
    X, y = load(return_X_y=True)
    return scale(X), y


@pytest.fixture
def cancer():
    return scaled(datasets.load_breast_cancer)


@pytest.fixture
def wine():
    return scaled(datasets.load_wine)


@pytest.fixture
def digits():
    X, y = datasets.load_digits(return_X_y=True)
    return X[:600] / 16, y[:600]


@pytest.fixture
def diabetes():
    X, y = scaled(datasets.load_diabetes)
    return X, scale(y)


@pytest.fixture(scope="session")
def program():
    """The command line: the one that `WIDEMARGIN_PROGRAM` names, or else a fresh build."""
    if given := os.environ.get("WIDEMARGIN_PROGRAM"):
        return Path(given).resolve()
    root = Path(__file__).parents[3]
    subprocess.run(["cargo", "build", "--target-dir", "target"], cwd=root, check=True)
    return root / "target/debug/widemargin"


@pytest.fixture
def cli(program, tmp_path, monkeypatch):
    """Runs a command in the test's own folder, and returns what it prints."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = subprocess.run([program, *shlex.split(line)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def birds():
    """A raw table, with text, a constant column, missing cells and three kinds of label."""
    random = np.random.default_rng(0)
    kind = random.integers(4, size=240)
    frame = pd.DataFrame(
        {
            "mass": 4000 + 300 * kind + random.normal(0, 300, 240),
            "home": np.array(["north", "South", "île"])[(kind + (random.random(240) < 0.3)) % 3],
            "bill": 40 - 2 * (kind % 2) + random.normal(0, 1.5, 240),
            "legs": 2,
            "ringed": random.random(240) < 0.2 + 0.1 * kind,
            "kind": np.array(["adélie", "king", "little", "royal"])[kind],
            "dives": np.where(kind % 2, 7, -3),
            "age": kind + random.normal(0, 0.5, 240),
        }
    )
    frame.loc[::11, "mass"] = np.nan
    frame.loc[::13, "home"] = None
    return frame
