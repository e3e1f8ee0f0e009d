"""A model from the command line takes the same table as a data frame."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import widemargin
from widemargin import SVC

TRAIN = "train birds.csv -o model --scale standard"


@pytest.fixture
def table(cli, birds):
    birds.to_csv("birds.csv", index=False)
    return birds


def predicted(cli, option="", file="birds.csv"):
    frame = pd.read_csv(io.StringIO(cli(f"predict model {file} --format csv {option}")))
    return frame.pop("prediction"), frame


@pytest.mark.parametrize(
    "options",
    [
        "--label kind",
        "--label dives --ignore kind,home,ringed",
        "--label kind --kernel linear --multiclass ovr",
        "--type one-class --ignore kind",
    ],
)
def test_labels_and_probabilities_are_those_of_the_command_line(cli, table, options):
    cli(f"{TRAIN} {options} --missing mean --probabilities")
    model = pickle.loads(pickle.dumps(widemargin.load("model")))
    (labels, _), (_, probabilities) = predicted(cli), predicted(cli, "--probabilities")
    for frame in [
        pd.read_csv("birds.csv"),
        pd.read_csv("birds.csv", dtype=str, keep_default_na=False),
        table.convert_dtypes(),
        table.astype({"home": "category"}).iloc[:, ::-1].rename(columns=str.upper),
        table.assign(home=(" " + table["home"].str.swapcase()).fillna("n/a")),
    ]:
        assert_array_equal(model.predict(frame), labels)
        assert_allclose(model.predict_proba(frame), probabilities, atol=1e-12)


def test_encoded_columns_and_columns_without_names_work_too(cli, table):
    cli(f"{TRAIN} --label age --type svr --ignore kind,dives,ringed --missing drop")
    model, raw = widemargin.load("model"), table.dropna()[["mass", "home", "bill", "legs"]]
    expected, encoded = predicted(cli)[0].dropna(), pd.get_dummies(raw)[model.feature_names_in_]
    for frame in [raw, encoded, raw.set_axis(range(4), axis=1)]:
        assert_allclose(model.predict(frame), expected, atol=1e-12)
    for unnamed in [encoded.to_numpy(), encoded.set_axis(range(6), axis=1)]:
        with pytest.warns(UserWarning, match="feature names"):
            assert_allclose(model.predict(unnamed), expected, atol=1e-12)


def test_a_text_column_that_pandas_reads_as_numbers(cli, table):
    codes = table["kind"].map({"adélie": "007", "king": "1.50", "little": "12"})
    table.assign(home=codes).to_csv("birds.csv", index=False)
    cli(f"{TRAIN} --label kind --text home --missing mean")
    frame = pd.read_csv("birds.csv")
    assert frame["home"].dtype == float
    found = widemargin.load("model").decision_function(frame)
    assert_allclose(found, predicted(cli, "--scores")[1], atol=1e-12)


def test_an_unseen_value_warns_and_a_bad_frame_says_why(cli, table):
    cli(f"{TRAIN} --label kind --missing drop")
    model, frame = widemargin.load("model"), table.dropna().reset_index(drop=True)
    frame.assign(home="mars").to_csv("new.csv", index=False)
    with pytest.warns(UserWarning, match=f"'home', {len(frame)} of the rows .* 'mars'"):
        found = model.decision_function(frame.assign(home="mars"))
    assert_allclose(found, predicted(cli, "--scores", "new.csv")[1], atol=1e-12)
    for bad, cause in [
        (table[1:], "'mass' has a missing cell in row 10"),
        (frame.drop(columns="bill"), "needs the column 'bill', and the frame has none"),
        (pd.concat([frame, frame["bill"]], axis=1), "'bill', and the frame has several"),
        (frame.assign(bill="long"), "'bill' is numeric, and has the text 'long'"),
        (frame.assign(bill=np.inf), "infinity"),
        (frame[:0], "0 sample"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(bad)


def test_only_a_calibrated_model_has_probabilities_and_a_refit_forgets_the_table(cli, table, wine):
    cli(f"{TRAIN} --label kind --missing mean")
    assert not hasattr(widemargin.load("model"), "predict_proba")
    assert not hasattr(SVC(), "predict_proba")
    cli(f"{TRAIN} --label kind --missing mean --probabilities")
    frame = pd.DataFrame(wine[0]).add_prefix("x")
    assert widemargin.load("model").probability
    model = widemargin.load("model").set_params(probability=False).fit(frame, wine[1])
    assert not hasattr(model, "predict_proba")
    assert model.score(frame, wine[1]) > 0.9


@pytest.mark.parametrize("header", [[0, 1, 2, 3], ["mass", "", "kind", "age"], False])
def test_headings_that_are_numbers_or_absent(cli, birds, header):
    birds[["bill", "home", "kind", "age"]].to_csv("birds.csv", index=False, header=header)
    label = 2 if header and header[0] == 0 else 3
    cli(f"{TRAIN} --label {label} --missing mean --header {'yes' if header else 'no'}")
    model, expected = widemargin.load("model"), predicted(cli, "--scores")[1]
    assert len(model.classes_) == 4
    frame = pd.read_csv("birds.csv", header=0 if header else None)
    frame = frame.rename(columns=int).iloc[:, ::-1] if label == 2 else frame
    assert_allclose(model.decision_function(frame), expected, atol=1e-12)


def test_texts_that_pandas_has_merged_are_refused(cli, table):
    table.assign(home=np.where(table["ringed"], "1.1", "1.10")).to_csv("birds.csv", index=False)
    cli(f"{TRAIN} --label kind --text home --missing mean")
    with pytest.raises(ValueError, match="'home', the number 1.1 could be .* dtype=str"):
        widemargin.load("model").predict(pd.read_csv("birds.csv"))
