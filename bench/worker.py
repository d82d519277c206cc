"""Talks to a child process that holds the GPU, so that a fault or a hang loses one measurement only."""

import contextlib
import json
import select
import subprocess
from pathlib import Path
from typing import Any

from builds import Failure

START_SECONDS = 120


class Worker:
    """The child greets, and then answers each line of JSON with one. It starts again after a failure."""

    def __init__(self, command: list[str | Path], patience: float | None) -> None:
        self.command, self.patience = command, patience
        self.process: subprocess.Popen[str] | None = None
        self.greeting = self._start()

    def ask(self, **request: Any) -> dict[str, Any]:
        if not self.process:
            self._start()
        assert self.process and self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # the missing answer says so
            print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        return self._answer(self.patience)

    def close(self, grace: float = 10) -> None:
        if self.process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.communicate(timeout=grace)
            self.process.kill()
            self.process.wait()
            self.process = None

    def _start(self) -> dict[str, Any]:
        try:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, errors="replace"
            )
        except OSError as error:
            raise Failure(str(error)) from None
        return self._answer(START_SECONDS)

    def _answer(self, seconds: float | None) -> dict[str, Any]:
        assert self.process and self.process.stdout
        answer: dict[str, Any] = {"error": f"hung for {seconds} s"}
        if select.select([self.process.stdout], [], [], seconds)[0]:
            line = self.process.stdout.readline()
            answer = (
                json.loads(line) if line.startswith("{") else {"error": line.strip() or "the worker died"}
            )
        if "error" in answer:
            self.close(grace=0)
            raise Failure(answer["error"])
        return answer
