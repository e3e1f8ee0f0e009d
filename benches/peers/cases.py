"""The benchmark's classification cases, and their data as LIBSVM text."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Case:
    """An RBF fit. `images` is how many of Fashion-MNIST's to take, in place of a file."""

    name: str
    file: str
    c: float
    gamma: float
    images: int = 0


CASES = (
    Case("a9a", "a9a", 32, 2**-7),
    Case("w8a", "w8a", 8, 2**-5),
    Case("ijcnn1", "ijcnn1.val", 32, 2),
    Case("skin", "skin", 32, 1e-4),
    Case("letter", "letter.scale", 16, 4),
    Case("news20", "news20.unit", 4, 0.5),
    Case("fashion10k", "fashion10k", 10, 0.01, images=10_000),
    Case("fashion60k", "fashion60k", 10, 0.01, images=60_000),
)


def data_file(case: Case, data: Path, fashion: Path, scratch: Path) -> Path:
    """The case's file, which is written to `scratch` first if it is made of images."""
    if not case.images:
        return data / case.file
    path = scratch / case.file
    if not path.exists():
        write_images(fashion, case.images, path)
    return path


def write_images(folder: Path, count: int, path: Path) -> None:
    """Writes the first training images, with pixels divided by 255."""

    def payload(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    images = payload("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:count]
    labels = payload("train-labels-idx1-ubyte.gz", 8)[:count]
    shades = [f"{level / 255:.7g}" for level in range(256)]
    partial = path.with_suffix(".partial")
    with partial.open("w") as out:
        for label, image in zip(labels, images.tolist(), strict=True):
            items = " ".join(f"{j}:{shades[level]}" for j, level in enumerate(image, 1) if level)
            out.write(f"{label} {items}\n")
    partial.rename(path)
