"""The benchmarks' cases, and their data as LIBSVM text."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from harness import SCRATCH

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# Each row's label, and the rest of its line.
Rows = Iterator[tuple[float, str]]


@dataclass(frozen=True)
class Fashion:
    """The first images of Fashion-MNIST's training or test set."""

    count: int
    part: str = "train"


@dataclass(frozen=True)
class Clusters:
    """Generated rows: a Gaussian cloud for each class."""

    classes: int
    rows: int
    features: int


# Any other source is a file in the data folder.
Source = Fashion | Clusters | str


@dataclass(frozen=True)
class Case:
    name: str
    source: Source
    c: float = 1
    gamma: float | None = None
    # The forms of input to offer a peer.
    forms: tuple[str, ...] = ("dense",)
    edit: Callable[[Rows], Rows] | None = None
    # Makes it a regression.
    epsilon: float | None = None
    classes: int = 2
    # The rows to predict, if not the training rows.
    test: Source | None = None
    # The options of `widemargin tune`.
    search: tuple[str, ...] = ()

    def is_binary(self) -> bool:
        return self.classes == 2 and self.epsilon is None

    def settings(self) -> list[object]:
        """The case as options of a runner."""
        given = {"--c": self.c, "--gamma": self.gamma, "--epsilon": self.epsilon}
        return [f"{name}={value}" for name, value in given.items() if value is not None]

    def flags(self) -> list[object]:
        """The case as options of `widemargin train`."""
        kernel = ["--kernel", "linear"] if self.gamma is None else ["--gamma", self.gamma]
        kind = [] if self.epsilon is None else ["--type", "svr", "--epsilon", self.epsilon]
        return ["--c", self.c, *kernel, *kind]


def parity(rows: Rows) -> Rows:
    return ((1 if label % 2 else -1, items) for label, items in rows)


def halves(rows: Rows) -> Rows:
    return ((1 if label > 10 else -1, items) for label, items in rows)


def without_contradictions(rows: Rows) -> Rows:
    """Drops the rows that occur under both labels, which are −1 and +1."""
    listed = list(rows)
    seen = set(listed)
    return ((label, items) for label, items in listed if (-label, items) not in seen)


def dense(items: str, width: int) -> np.ndarray:
    values = np.zeros(width)
    for item in items.split():
        index, _, value = item.partition(":")
        values[int(index) - 1] = float(value)
    return values


def sparse(values: Iterable[float]) -> str:
    return " ".join(f"{j}:{value:.7g}" for j, value in enumerate(values, 1) if value)


def signs(rows: Rows) -> Rows:
    """The first rows of a9a, with −1 in place of 0."""
    return ((label, sparse(2 * dense(items, 123) - 1)) for label, items in islice(rows, 10_000))


def pooled(rows: Rows) -> Rows:
    """Averages each image over blocks that are 4 pixels high and 2 wide."""
    for label, items in parity(rows):
        yield label, sparse(dense(items, 784).reshape(7, 4, 14, 2).mean(axis=(1, 3)).flat)


def first(count: int) -> Callable[[Rows], Rows]:
    return lambda rows: islice(rows, count)


def every(step: int) -> Callable[[Rows], Rows]:
    return lambda rows: islice(rows, 0, None, step)


EITHER, SPARSE = ("dense", "sparse"), ("sparse",)
FASHION_TEST = Fashion(10_000, "t10k")
KERNEL_CASES = (
    Case("a9a", "a9a", 32, 2**-7, EITHER, test="a9a.t"),
    Case("w8a", "w8a", 8, 2**-5, EITHER, test="w8a.t"),
    Case("ijcnn1", "ijcnn1.val", 32, 2),
    Case("skin", "skin", 32, 1e-4),
    Case("letter", "letter.scale", 16, 4, classes=26, test="letter.scale.t"),
    Case("news20", "news20.unit", 4, 0.5, SPARSE, classes=20),
    Case("fashion10k", Fashion(10_000), 10, 0.01, classes=10, test=FASHION_TEST),
    Case("fashion60k", Fashion(60_000), 10, 0.01, classes=10, test=FASHION_TEST),
    Case("cpusmall", "cpusmall_scale", 64, 1, epsilon=1),
    Case("cadata", "cadata.scale", 4, 2, epsilon=0.1),
)
# Dense rows of about a hundred features or more, as images and embeddings have.
WIDE_CASES = (
    Case("a9a-signs", "a9a", 8, 2**-8, edit=signs),
    Case("fashion-pooled", Fashion(10_000), 10, 0.1, edit=pooled),
    Case("cifar", "cifar-embeddings.csv.gz", 10, 0.006, edit=iter),
)
# A search tries these too. Few tiles can be skipped, and nearly every row is free.
NARROW_KERNEL_CASES = (
    Case("mushrooms-narrow", "mushrooms", 8, 2),
    Case("w8a-narrow", "w8a", 8, 2, edit=first(24_000)),
    Case("letter-narrow", "letter.scale", 16, 32, classes=26, test="letter.scale.t"),
)
HARD_FIT_CASES = (
    Case("covtype", "covtype.train.gz", 32, 32, test="covtype.test.gz"),
    Case("covtype50k", "covtype.train.gz", 32, 32, edit=first(50_000), test="covtype.test.gz"),
    Case("covtype20k-large-c", "covtype.train.gz", 2048, 2, edit=first(20_000)),
    Case("a9a-large-c", "a9a", 8192, 2**-7, test="a9a.t"),
    Case("kin40k", "kin40k.std", 8, 0.25, epsilon=0.05),
)
LINEAR_CASES = (
    Case("a9a", "a9a", 1, forms=EITHER),
    Case("w8a", "w8a", 1, forms=EITHER),
    Case("ijcnn1", "ijcnn1.val", 32),
    Case("fashion20k-parity", Fashion(20_000), 1, edit=parity),
    Case("news20-halves", "news20.unit", 1, forms=SPARSE, edit=halves),
)
OBJECTIVE_CASES = (
    *LINEAR_CASES,
    Case("cpusmall", "cpusmall_scale", 1, epsilon=1),
    Case("cadata", "cadata.scale", 1, epsilon=0.1),
    Case("kin40k", "kin40k.std", 1, epsilon=0.05),
    Case("fashion20k-number", Fashion(20_000), 1, epsilon=0.1),
    # The target is the group's number.
    Case("news20-number", "news20.unit", 1, forms=SPARSE, epsilon=0.1),
)
OWN_KERNEL_CASES = (
    Case("a9a8k", "a9a", 1, forms=EITHER, edit=first(8000)),
    Case("covtype8k", "covtype.train.gz", 10, edit=first(8000)),
    Case("fashion8k", Fashion(8000), 10, classes=10),
    Case("news8k", "news20.unit", 4, forms=SPARSE, edit=lambda rows: halves(islice(rows, 8000))),
)
CALIBRATION_CASES = (
    *KERNEL_CASES,
    *(replace(case, name=f"{case.name}-linear") for case in LINEAR_CASES),
    Case("letter-linear", "letter.scale", 1),
    Case("news20-linear", "news20.unit", 1),
)
SMALL_CASES = (
    Case("heart_scale", "heart_scale", 1, 1 / 13),
    Case("20-rows", "heart_scale", 1, 1 / 13, edit=first(20)),
)
MANY_CLASS_CASES = (
    Case("1000-classes", Clusters(1000, 5000, 20), 1, 0.05, classes=1000),
    Case("1000-classes-wide", Clusters(1000, 5000, 128), 1, 1 / 128, classes=1000),
)
READING_CASES = tuple(case for case in KERNEL_CASES if case.name != "fashion60k")
# The others are too wide to be dense, or take scikit-learn too long to train.
ONNX_CASES = tuple(case for case in KERNEL_CASES if case.name not in ("news20", "fashion60k"))
TUNING_CASES = (
    Case("svmguide1", "svmguide1"),
    Case("svmguide3", "svmguide3"),
    Case("letter2k", "letter.scale", edit=first(2000)),
    Case("covtype3k", "covtype.train.gz", edit=first(3000)),
)
REGRESSION = ("--type", "svr")
QUICK_CASES = (
    Case("heart_scale", "heart_scale"),
    *TUNING_CASES[1::-1],
    Case("mushrooms", "mushrooms"),
    Case("skin6k", "skin", edit=every(40)),
    Case("ijcnn1", "ijcnn1.val", search=("--metric", "binary-f1")),
    Case("w8a10k", "w8a", edit=every(5), search=("--metric", "average-precision")),
    Case("cifar-embeddings", "cifar-embeddings.csv.gz", search=("--metric", "roc-auc")),
    Case("letter3k", "letter.scale", edit=first(3000)),
    Case("fashion3k", Fashion(3000)),
    Case("covtype3k", "covtype.train.gz", edit=first(3000)),
    Case("covtype20k-table", "covtype20k.csv"),
    Case("cpusmall4k", "cpusmall_scale", edit=every(2), search=REGRESSION),
    Case("cadata4k", "cadata.scale", edit=every(5), search=REGRESSION),
    Case("kin4k", "kin40k.std", edit=first(4000), search=REGRESSION),
    # Its C and γ are those of the fit by LIBSVM.
    KERNEL_CASES[0],
)
HARD_CASES = (
    Case("mushrooms", "mushrooms", np.inf),
    Case("heart_scale", "heart_scale", np.inf),
    Case("a9a", "a9a", np.inf),
    Case("a9a-uncontradicted", "a9a", np.inf, edit=without_contradictions),
)


@dataclass(frozen=True)
class Files:
    training: Path
    test: Path


@dataclass(frozen=True)
class Folders:
    data: Path
    fashion: Path

    def files(self, case: Case) -> Files:
        training = self.file(case.name, case.source, case.edit)
        return Files(training, self.file(f"{case.name}.t", case.test) if case.test else training)

    def file(self, name: str, source: Source, edit: Callable[[Rows], Rows] | None = None) -> Path:
        """A file that has to be made is kept under `name`."""
        if isinstance(source, str) and not edit:
            return (self.data / source).resolve(strict=True)
        path = SCRATCH / name
        if not path.exists():
            rows = self.rows(source)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            with partial.open("w") as out:
                out.writelines(f"{y:.15g} {x}\n" for y, x in (edit(rows) if edit else rows))
            partial.rename(path)
        return path

    def rows(self, source: Source) -> Rows:
        if isinstance(source, Clusters):
            return clusters(source)
        if isinstance(source, Fashion):
            return images(self.fashion, source)
        return lines(self.data / source)


def clusters(wanted: Clusters) -> Rows:
    random = np.random.default_rng(0)
    centres = random.normal(size=(wanted.classes, wanted.features))
    for label in random.permutation(wanted.rows) % wanted.classes:
        yield label, sparse(centres[label] + random.normal(0, 0.5, wanted.features))


def lines(file: Path) -> Rows:
    """LIBSVM text, or a table of numbers whose last column is 0 or 1."""
    text = gzip.decompress(file.read_bytes()).decode() if file.suffix == ".gz" else file.read_text()
    if ".csv" in file.suffixes:
        table = np.loadtxt(text.splitlines(), delimiter=",", skiprows=1)
        yield from ((1 if row[-1] else -1, sparse(row[:-1])) for row in table)
        return
    for line in text.splitlines():
        label, _, items = line.strip().partition(" ")
        yield float(label), items


def images(folder: Path, wanted: Fashion) -> Rows:
    """With pixels divided by 255."""

    def payload(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    pixels = payload(f"{wanted.part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)[: wanted.count]
    labels = payload(f"{wanted.part}-labels-idx1-ubyte.gz", 8)[: wanted.count]
    shades = [f"{level / 255:.7g}" for level in range(256)]
    for label, image in zip(labels.tolist(), pixels.tolist(), strict=True):
        yield label, " ".join(f"{j}:{shades[level]}" for j, level in enumerate(image, 1) if level)
