"""The Python examples in the project's pages run, and so do the commands for deployment."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "crates/widemargin-py/README.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    # The cluster's example needs a scheduler, and has tests of its own.
    exec("\n".join(example for example in examples if "Client(" not in example), {})


def test_deployment(program, birds, wine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    birds[["kind", "home", "mass", "bill"]].to_csv("birds.csv", index=False)
    X, y = 100 * wine[0] + 7, wine[1] % 2
    dump_svmlight_file(X[::2], y[::2], "data.train", zero_based=False)
    dump_svmlight_file(X[1::2], y[1::2], "data.test", zero_based=False)
    page, names = (ROOT / "docs/deploy.md").read_text("utf-8"), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, names)
        # That script needs another compiler target, and is its own test.
        elif "examples/wasm/run" not in code:
            subprocess.run(["bash", "-ec", code], check=True)
    assert np.mean(np.loadtxt("predictions") == y[1::2]) > 0.9
