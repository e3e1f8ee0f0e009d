"""Exported graphs, in the real onnxruntime, against the command line and an oracle."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

import widemargin
from widemargin import SVC, SVR, LinearSVC

RELEASED = Path(__file__).parents[2] / "widemargin-model/tests/released"
NO_LABEL = np.iinfo(np.int64).min
LABELS = {"kind", "dives", "age"}
MACHINES = [
    "--label dives",
    "--label dives --type nu-svc --nu 0.7 --probabilities",
    "--label kind",
    "--label kind --probabilities",
    "--label kind --multiclass ovr",
    "--label kind --multiclass ovr --probabilities",
    "--label age --type svr --probabilities",
    "--label age --type nu-svr",
    "--type one-class --nu 0.3 --probabilities",
]
KERNELS = [
    "--scale minmax",
    "--scale maxabs --kernel linear",
    "--scale standard --kernel poly --degree 5 --coef0 1",
    "--scale maxabs --kernel sigmoid --gamma 0.2 --coef0 -0.5",
]


class Graph:
    def __init__(self, data):
        self.proto = onnx.load_from_string(data)
        onnx.checker.check_model(self.proto, full_check=True)
        self.metadata = {it.key: it.value for it in self.proto.metadata_props}
        self.session = onnxruntime.InferenceSession(data)

    def run(self, X):
        def typed(values, kind):
            if kind == "tensor(string)":
                return np.asarray(values.fillna("").astype(str), object)
            return np.asarray(values, np.float32 if kind == "tensor(float)" else np.float64)

        inputs = self.session.get_inputs()
        feed = {it.name: typed(X if len(it.shape) == 2 else X[it.name], it.type) for it in inputs}
        names = [it.name for it in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, feed), strict=True))


def exported(cli, options=""):
    cli(f"export model --format onnx -o model.onnx {options}")
    return Graph(Path("model.onnx").read_bytes())


def predicted(cli, option):
    text = cli(f"predict model new.csv --format csv {option}")
    frame = pd.read_csv(io.StringIO(text))
    return frame.pop("prediction").to_numpy(), frame.to_numpy()


def train(cli, frame, options):
    unused = [name for name in LABELS & set(frame) if f"--label {name}" not in options]
    frame.drop(columns=unused).to_csv("train.csv", index=False)
    cli(f"train train.csv -o model {options}")


def assert_exact(path, X, graph_input=None):
    """Every machine's value is within 1e-12 of the size of its terms."""
    model = widemargin.load(path)._model
    found = Graph(model.to_onnx(False, "machines")).run(X if graph_input is None else graph_input)
    found = found["scores"] if "scores" in found else found["value"][:, np.newaxis]
    expected, size = oracle.decision_values(path, X)
    assert found.shape == expected.shape
    assert_array_less(abs(found - expected), 1e-12 * size + 1e-300)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("machine", MACHINES)
def test_every_machine_and_kernel_on_a_raw_table(cli, birds, machine, kernel):
    train(cli, birds[:160], f"{machine} {kernel} --missing mean")
    new = birds[160:].assign(legs=[2, 3] * 40).reset_index()
    new.loc[1:4, "home"] = ["NORTH", "south", "n/a", "mars"]
    new.to_csv("new.csv", index=False)
    with pytest.warns(UserWarning, match="mars"):
        assert_exact("model", widemargin.load("model")._table.encode(new), new)

    is_regression = "svr" in machine
    labels, scores = predicted(cli, "" if is_regression else "--scores")
    for precision, tolerance in [("f64", 1e-10), ("f32", 1e-4)]:
        found = exported(cli, f"--precision {precision}").run(new)
        if is_regression:
            assert list(found) == ["value"]
            assert_allclose(found["value"], labels, tolerance, tolerance)
            continue
        assert list(found) == ["label", "scores", "probabilities"][: 2 + ("--prob" in machine)]
        assert_array_equal(found["label"], labels)
        assert_allclose(found["scores"], scores, tolerance, tolerance)
        if "probabilities" in found:
            expected = predicted(cli, "--probabilities")[1]
            assert_allclose(found["probabilities"], expected, 0, tolerance)


@pytest.mark.parametrize("kind", ["-s 0", "-s 1 -t 1", "-s 2", "-s 3 -t 0"])
@pytest.mark.parametrize("classes", [[5, -2], [9, 1, 4, 3]])
def test_libsvm_models_keep_their_rule_and_take_wider_rows(cli, kind, classes):
    X, y = make_blobs(300, 4, centers=len(classes), cluster_std=6, random_state=0)
    X, y = X / 10, np.array(classes)[y]
    rows = (f"{label} 1:{a} 2:{b} 3:{c}\n" for label, (a, b, c, _) in zip(y, X[:200], strict=False))
    Path("train").write_text("".join(rows))
    cli(f"svm-train -q -b 1 {kind} train model")
    graph, model = exported(cli), widemargin.load("model")
    assert graph.metadata["rule"] == "libsvm"
    for new in (X[200:, :3], X[200:]):
        found = graph.run(new)
        if "value" in found:
            assert_allclose(found["value"], model.predict(new), 1e-12, 1e-12)
            continue
        assert_array_equal(found["label"], model.predict(new))
        # LIBSVM stops its coupling early.
        tolerance = 0.005 if found["scores"].shape[1] > 2 else 1e-12
        assert_allclose(found["probabilities"], model.predict_proba(new), 0, tolerance)
    with pytest.raises(Exception, match="out of data bounds"):
        graph.run(X[:, :2])


@pytest.mark.parametrize(
    "file", sorted(set(RELEASED.glob("*/*.svm")) - set(RELEASED.glob("*/custom.svm"))), ids=str
)
def test_every_released_model(file):
    seen = json.loads(file.with_suffix(".json").read_text("utf-8"))
    model, X, expected = widemargin.load(file), np.array(seen["x"]), seen["predictions"]
    graph = Graph(widemargin.to_onnx(model))
    if len(graph.session.get_inputs()) > 1:
        columns, features = model._table.columns, iter(X.T)
        parts = [np.array([next(features) for _ in it["means"]]) for it in columns]
        X = {
            it["name"]: pd.Series(it["values"])[part.argmax(0)] if it["values"] else part[0]
            for it, part in zip(columns, parts, strict=True)
        }
    found = graph.run(X)
    if "labels" in expected:
        classes = json.loads(graph.metadata["classes"])
        assert classes == model.classes_.tolist()
        names = {label: str(label).lower() for label in classes}
        assert [names[label] for label in found["label"]] == expected["labels"]
    elif "inliers" in expected:
        assert_array_equal(found["label"] == 1, expected["inliers"])
    else:
        assert_allclose(found["value"], expected["values"], atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gap", [0, 10, 1e3, 1e9])
@pytest.mark.parametrize("width", [1, 6, 1500])
def test_rbf_does_not_cancel_between_far_clusters(tmp_path, seed, gap, width):
    random = np.random.default_rng(seed)
    far = gap * random.normal(size=(3, width)) * (random.random(width) < 0.6) + 1e6
    X = far[random.integers(3, size=200)] + random.normal(size=(200, width))
    SVR(gamma=1 / width).fit(X[:100], random.normal(size=100)).save(tmp_path / "model")
    assert_exact(tmp_path / "model", X)


def test_many_vectors_and_any_number_of_rows(tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3600, 3)), random.integers(3, size=3600)
    model = SVC(gamma=2).fit(X, y)
    assert min(model.n_support_) > 1024
    model.save(tmp_path / "model")
    assert_exact(tmp_path / "model", X[:300])
    graph, labels = Graph(widemargin.to_onnx(model)), model.predict(X)
    for rows in [0, 1, 2, 255, 256, 257, 513, 3600]:
        found = graph.run(X[:rows])
        assert_array_equal(found["label"], labels[:rows], strict=True)
        assert found["scores"].shape == (rows, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_batch_never_holds_its_kernel_matrix(tmp_path):
    random = np.random.default_rng(0)
    model = SVR().fit(random.normal(size=(1000, 2)), random.normal(size=1000))
    (tmp_path / "model.onnx").write_bytes(widemargin.to_onnx(model))
    # The matrix would take 700 MB. Unlike `ru_maxrss`, this peak does not count the parent's.
    script = """
import numpy, onnxruntime
onnxruntime.InferenceSession("model.onnx").run(None, {"features": numpy.ones((100_000, 2))})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) < 200_000


def test_sparse_vectors_and_precomputed_kernels(digits, tmp_path):
    X, y = digits
    for model, rows in [(SVC(), csr_array(X)), (SVC(kernel="precomputed"), rbf_kernel(X))]:
        model.fit(rows, y).save(tmp_path / "model")
        # Now the pixels that no support vector has count too.
        new = np.random.default_rng(0).random((50, rows.shape[1]))
        assert_exact(tmp_path / "model", new)
        assert_array_equal(Graph(widemargin.to_onnx(model)).run(new)["label"], model.predict(new))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_models_without_vectors_or_features(kernel):
    X = np.arange(12.0).reshape(6, 2)
    flat = SVR(kernel=kernel, epsilon=10).fit(X, np.arange(6))
    blind = SVR(kernel=kernel).fit(0 * X, np.arange(6))
    assert len(flat.support_) == 0
    for model in (flat, blind):
        assert_allclose(Graph(widemargin.to_onnx(model)).run(X)["value"], model.predict(X))


@pytest.mark.parametrize("order", ["1 2", "2 1", "1 2 3", "3 1 2", "2 3 1"])
def test_exact_ties_follow_each_rule(cli, order):
    k = len(order.split())
    zeros, counts = " 0" * (k * (k - 1) // 2), " 0" * k
    header = f"svm_type c_svc\nkernel_type linear\nnr_class {k}\ntotal_sv 0\nrho{zeros}\n"
    Path("model").write_text(f"{header}label {order}\nnr_sv{counts}\nSV\n")
    assert exported(cli).run([[1.0]])["label"] == int(order[-1])
    if k == 3:
        native = widemargin.load("model").set_params(break_ties=True)
        assert Graph(widemargin.to_onnx(native)).run([[1.0]])["label"] == 3


def test_a_value_of_zero_under_the_native_rule():
    two = LinearSVC(fit_intercept=False).fit([[-1.0], [1.0]], [False, True])
    assert Graph(widemargin.to_onnx(two)).run([[0.0]])["label"] == 1


def test_a_detector_on_its_boundary_and_at_its_marks(cli):
    header = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\n"
    Path("model").write_text(f"{header}prob_density_marks -4 -3 -2 -1 0 0 1 2 3 4\nSV\n1 1:1\n")
    X, model = np.arange(-5, 5.1, 0.5)[:, np.newaxis], widemargin.load("model")
    found = exported(cli).run(X)
    assert_array_equal(found["label"], np.where(X[:, 0] > 0, 1, -1))
    assert_allclose(found["probabilities"], model.predict_proba(X), 0, 1e-15)


@pytest.mark.parametrize("machine", MACHINES[1:4] + MACHINES[6:])
def test_a_row_that_widemargin_would_refuse_gets_no_prediction(cli, birds, machine):
    train(cli, birds, f"{machine} --missing drop --scale standard")
    birds.loc[5, "bill"] = np.inf
    is_bad = (birds.isna().any(axis=1) | np.isinf(birds["bill"])).to_numpy()
    for name, found in exported(cli).run(birds).items():
        is_blank = found == ("" if found.dtype == object else NO_LABEL)
        is_blank = is_blank if name == "label" else np.isnan(found).reshape(len(birds), -1).all(1)
        assert_array_equal(is_blank, is_bad, name)


def test_inputs_outputs_and_metadata(cli, birds):
    frame = birds.rename(columns={"mass": "scores", "bill": "constant_9", "legs": 'a "b"'})
    train(cli, frame, "--label kind --missing mean --scale standard")
    graph, model = exported(cli), widemargin.load("model")
    assert [(it.name, it.type, it.shape) for it in graph.session.get_inputs()] == [
        ("scores", "tensor(double)", ["rows"]),
        ("home", "tensor(string)", ["rows"]),
        ("constant_9", "tensor(double)", ["rows"]),
        ('a "b"', "tensor(double)", ["rows"]),
        ("ringed", "tensor(string)", ["rows"]),
    ]
    assert list(graph.run(frame)) == ["label", "scores_"]
    assert json.loads(graph.metadata["classes"]) == ["adélie", "king", "little", "royal"]
    certificate = json.loads(graph.metadata["certificate"])
    assert certificate["relative_gap"] == model.certificate_.relative_gap > 0
    assert [it["gap"] for it in certificate["machines"]] == [
        it.gap for it in model.certificate_.machines
    ]
    assert widemargin.to_onnx(model) == Path("model.onnx").read_bytes()

    train(cli, birds[["mass", "bill", "kind"]], "--label kind --missing mean --scale standard")
    graph, X = exported(cli, "--precision F32"), birds[["mass", "bill"]]
    [only] = graph.session.get_inputs()
    assert (only.name, only.type, only.shape) == ("features", "tensor(float)", ["rows", 2])
    assert json.loads(graph.metadata["columns"]) == ["mass", "bill"]
    assert_array_equal(graph.run(X)["label"], widemargin.load("model").predict(X))


def test_what_cannot_be_exported_says_why(wine):
    X, y = wine
    with pytest.raises(ValueError, match="function"):
        widemargin.to_onnx(SVC(kernel=rbf_kernel).fit(X, y))
    with pytest.raises(ValueError, match="float16"):
        widemargin.to_onnx(SVC().fit(X, y), np.float16)
    with pytest.raises(ValueError, match="range of f32"):
        widemargin.to_onnx(SVC().fit(X * 1e40, y), "float32")
    # 3,000 vectors, each with 100 features of its own.
    wide = csr_array((np.full(300_000, 0.1), np.arange(300_000), np.arange(0, 300_001, 100)))
    with pytest.raises(ValueError, match=r"6\.7 GiB, and a file must be under 2 GiB"):
        widemargin.to_onnx(SVC().fit(wide, np.arange(3000) % 2))
