"""Builds the first release from the repository's history, to be a peer."""

import subprocess
from functools import cache
from pathlib import Path

from harness import SCRATCH, TARGET
from runner import Runner

COMMIT = "71fd338"


@cache
def timer() -> Path:
    folder = SCRATCH / COMMIT
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=TARGET.parent)
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    build = "cargo build --quiet --release --locked -p widemargin-benches --target-dir target"
    subprocess.run(build.split(), cwd=folder, check=True)
    return folder / "target/release/timer"


def start(*options: object) -> Runner:
    return Runner([timer(), "widemargin", *options])
