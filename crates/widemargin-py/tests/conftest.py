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
