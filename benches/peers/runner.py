"""A library in a process of its own, with one case loaded. See `timer/main.rs` for the requests."""

import json
import resource
import select
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from harness import PEER_ENVIRONMENT, PROGRAMS, repeat

# A library that wants more would take the machine down with it.
MEMORY_BYTES = 16 << 30


class NoAnswerError(Exception):
    """Its message is what a table shows in place of a time."""


class Runner(AbstractContextManager["Runner"]):
    def __init__(self, command: Sequence[object], threads: int | None = None) -> None:
        pool = {} if threads is None else {"RAYON_NUM_THREADS": str(threads)}
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=PEER_ENVIRONMENT | pool,
            text=True,
        )
        resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        self.answer(None)

    @classmethod
    def in_rust(cls, library: str, *arguments: object, threads: int | None = None) -> "Runner":
        return cls([PROGRAMS / "timer", library, *arguments], threads)

    @classmethod
    def in_python(cls, script: str, *arguments: object) -> "Runner":
        return cls([sys.executable, Path(__file__).with_name(script), *arguments])

    def answer(self, limit: float | None) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], limit)[0]:
            raise NoAnswerError(f"over {limit:g}")
        if not (line := self.process.stdout.readline()):
            raise NoAnswerError("fails")
        return json.loads(line)

    def ask(self, request: str, limit: float | None = None) -> Any:
        print(request, file=self.process.stdin, flush=True)
        return self.answer(limit)

    def seconds(self, request: str, limit: float | None = None) -> float:
        return repeat(lambda: (self.ask(request, limit), None))[0]

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
