"""The kernels that scikit-learn lacks, against its `SVC` on a matrix that the user computes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from cases import Case
from harness import Widemargin, load, print_header, print_row, print_versions, repeat, timed


def tanimoto(x: Any, gamma: None) -> Any:
    norms, values = row_norms(x, squared=True), safe_sparse_dot(x, x.T, dense_output=True)
    unions = np.add.outer(norms, norms)
    unions -= values
    return np.divide(values, unions, out=np.ones_like(values), where=unions > 0)


def pairwise(metric: str, x: Any, gamma: float) -> Any:
    return pairwise_kernels(x, metric=metric, gamma=gamma, n_jobs=-1)


MATRICES: dict[str, Callable[[Any, Any], Any]] = {
    "laplacian": partial(pairwise, "laplacian"),
    "chi2": partial(pairwise, "chi2"),
    "tanimoto": tanimoto,
}


def fit_peer(kernel: str, x: Any, y: np.ndarray, c: float, gamma: float | None) -> Any:
    return SVC(kernel="precomputed", C=c, cache_size=1024).fit(MATRICES[kernel](x, gamma), y)


def compare(ours: Widemargin, files: dict[Case, Path]) -> None:
    print_versions(["scikit-learn"])
    print_header("case", "kernel", "widemargin", "scikit-learn", "ratio", "support vectors")
    for case, file in files.items():
        x, y = load(file)
        for kernel in MATRICES:
            if kernel == "chi2" and x.min() < 0:
                continue
            seconds, result = ours.converge(file, "--kernel", kernel, "--c", case.c)
            # Its χ² kernel takes only dense rows.
            forms = [form for form in case.forms if kernel != "chi2" or form == "dense"]
            fits = (
                partial(fit_peer, kernel, x.toarray() if form == "dense" else x, y, case.c)
                for form in forms
            )
            runs = [repeat(partial(timed, partial(fit, result["gamma"]))) for fit in fits]
            if runs:
                theirs, model = min(runs, key=lambda run: run[0])
                vectors = f"{result['support_vectors']} and {len(model.support_)}"
                times = f"{seconds:.3g}", f"{theirs:.3g}", f"{theirs / seconds:.1f}"
                print_row(case.name, kernel, *times, vectors)
