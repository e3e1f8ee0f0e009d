"""Decision values straight from a model file's specification, in extended precision."""

import json
import struct
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

TYPES = {"F64": "<f8", "U64": "<u8", "U32": "<u4", "U8": "u1"}


def read(path):
    data = Path(path).read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header, body = json.loads(data[8 : 8 + length]), data[8 + length :]
    description = json.loads(header.pop("__metadata__")["widemargin"])
    tensors = {
        name: np.frombuffer(body[slice(*it["data_offsets"])], TYPES[it["dtype"]])
        for name, it in header.items()
    }
    return description, tensors


def matrix(tensors, name, width):
    if f"{name}.offsets" not in tensors:
        return tensors[f"{name}.values"].reshape(-1, width).astype(np.longdouble)
    values, indices, offsets = (tensors[f"{name}.{it}"] for it in ("values", "indices", "offsets"))
    parts = values, indices.astype(int), offsets.astype(int)
    return csr_array(parts, (len(offsets) - 1, width)).toarray().astype(np.longdouble)


def decision_values(path, x):
    """Each machine's f(x), and |b| + Σ|uK|, the size that its rounding errors are relative to."""
    description, tensors = read(path)
    kernel, width, bias = description["kernel"], x.shape[1], tensors["machines.bias"]
    if description["scale"]:
        listed, given = tensors["scaling.columns"], x
        x = x.copy() if description.get("keeps_unlisted") else np.zeros_like(x)
        x[:, listed] = (given[:, listed] - tensors["scaling.centres"]) / tensors["scaling.units"]
    x = x.astype(np.longdouble)
    if "weights.values" in tensors:
        u, k = matrix(tensors, "weights", width), x
    else:
        u = matrix(tensors, "coefficients", len(tensors["support.rows"]))
        k = kernel_values(kernel, x, tensors)
    return (k @ u.T + bias).astype(float), (abs(k) @ abs(u).T + abs(bias)).astype(float)


def kernel_values(kernel, x, tensors):
    if kernel["family"] == "precomputed":
        return x[:, tensors["support.rows"]]
    z = matrix(tensors, "support", x.shape[1])
    match kernel["family"]:
        case "linear":
            return x @ z.T
        case "poly":
            return (kernel["gamma"] * x @ z.T + kernel["coef0"]) ** kernel["degree"]
        case "sigmoid":
            return np.tanh(kernel["gamma"] * x @ z.T + kernel["coef0"])
        case "rbf":
            return np.array([np.exp(-kernel["gamma"] * ((row - z) ** 2).sum(1)) for row in x])
        case "laplacian":
            return np.array([np.exp(-kernel["gamma"] * abs(row - z).sum(1)) for row in x])
        case "chi2":
            terms = [(row - z) ** 2 / np.where(row + z == 0, 1, row + z) for row in x]
            return np.exp(-kernel["gamma"] * np.sum(terms, axis=2))
        case "tanimoto":
            union = (x * x).sum(1)[:, None] + (z * z).sum(1) - x @ z.T
            return np.where(union == 0, 1, x @ z.T / np.where(union == 0, 1, union))
    raise ValueError(f"the oracle lacks the kernel {kernel['family']}")
