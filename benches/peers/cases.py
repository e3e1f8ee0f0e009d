"""The benchmarks' cases, and their data as LIBSVM text."""

import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# Each row's label, and the rest of its line.
Rows = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Case:
    name: str
    # A file in the data folder, or a number of Fashion-MNIST's images.
    source: str | int
    c: float = 1
    gamma: float | None = None
    # The forms of input to offer a peer.
    forms: tuple[str, ...] = ("dense",)
    edit: Callable[[Rows], Rows] | None = None
    # Makes it a regression.
    epsilon: float | None = None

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


EITHER, SPARSE = ("dense", "sparse"), ("sparse",)
KERNEL_CASES = (
    Case("a9a", "a9a", 32, 2**-7, EITHER),
    Case("w8a", "w8a", 8, 2**-5, EITHER),
    Case("ijcnn1", "ijcnn1.val", 32, 2),
    Case("skin", "skin", 32, 1e-4),
    Case("letter", "letter.scale", 16, 4),
    Case("news20", "news20.unit", 4, 0.5, SPARSE),
    Case("fashion10k", 10_000, 10, 0.01),
    Case("fashion60k", 60_000, 10, 0.01),
    Case("cpusmall", "cpusmall_scale", 64, 1, epsilon=1),
    Case("cadata", "cadata.scale", 4, 2, epsilon=0.1),
)
LINEAR_CASES = (
    Case("a9a", "a9a", 1, forms=EITHER),
    Case("w8a", "w8a", 1, forms=EITHER),
    Case("ijcnn1", "ijcnn1.val", 32),
    Case("fashion20k-parity", 20_000, 1, edit=parity),
    Case("news20-halves", "news20.unit", 1, forms=SPARSE, edit=halves),
)
CALIBRATION_CASES = (
    *KERNEL_CASES,
    *(replace(case, name=f"{case.name}-linear") for case in LINEAR_CASES),
    Case("letter-linear", "letter.scale", 1),
    Case("news20-linear", "news20.unit", 1),
)
TUNING_CASES = (Case("svmguide1", "svmguide1"), Case("svmguide3", "svmguide3"))
HARD_CASES = (
    Case("mushrooms", "mushrooms", np.inf),
    Case("heart_scale", "heart_scale", np.inf),
    Case("a9a", "a9a", np.inf),
    Case("a9a-uncontradicted", "a9a", np.inf, edit=without_contradictions),
)


def data_file(case: Case, data: Path, fashion: Path, scratch: Path) -> Path:
    """The case's file, which is written to `scratch` first if it has to be made."""
    if isinstance(case.source, str) and not case.edit:
        return (data / case.source).resolve(strict=True)
    path = scratch / case.name
    if not path.exists():
        source = case.source
        rows = images(fashion, source) if isinstance(source, int) else lines(data / source)
        partial = path.with_suffix(".partial")
        with partial.open("w") as out:
            out.writelines(f"{y} {x}\n" for y, x in (case.edit(rows) if case.edit else rows))
        partial.rename(path)
    return path


def lines(file: Path) -> Rows:
    for line in file.read_text().splitlines():
        label, _, items = line.strip().partition(" ")
        yield int(label), items


def images(folder: Path, count: int) -> Rows:
    """The first training images, with pixels divided by 255."""

    def payload(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    pixels = payload("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:count]
    labels = payload("train-labels-idx1-ubyte.gz", 8)[:count]
    shades = [f"{level / 255:.7g}" for level in range(256)]
    for label, image in zip(labels.tolist(), pixels.tolist(), strict=True):
        yield label, " ".join(f"{j}:{shades[level]}" for j, level in enumerate(image, 1) if level)
