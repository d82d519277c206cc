"""Runs the GPU's work in a child process, so that a fault or a hang loses one measurement and no more."""

import argparse
import multiprocessing
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from binding import Device, WavesmithError
from builds import Failure


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="hip:N or cuda:N (default: the first GPU)")
    parser.add_argument("--patience", type=float, default=30, help="seconds before a case counts as hung")


def find_device(name: str | None) -> Device:
    """The device's description. Without the device, the program ends."""
    try:
        with Device(name) as device:
            return device
    except WavesmithError as error:
        print(f"timing needs a GPU: {error}", file=sys.stderr)
        sys.exit(3)


def _serve(pipe: Connection, device: str) -> None:
    try:
        from session import Session  # only the child needs PyTorch

        session = Session(device)
        pipe.send((True, None))
        while True:
            method, args = pipe.recv()
            pipe.send((True, getattr(session, method)(*args)))
    except EOFError:
        pass
    except Exception as error:  # noqa: BLE001 - the parent reports it, and starts a clean context
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = str(error).strip().partition("\n")[0]
        pipe.send((False, f"{type(error).__name__}: {cause} ({place.name}:{place.lineno})"))


class Worker:
    """`call` runs a method of session.Session. The child starts on the first call, and after each failure."""

    START_SECONDS = 120

    def __init__(self, device: str, patience: float, *, traced: bool = False) -> None:
        # A fork server imports PyTorch once for all restarts. Tracing tools are surer to follow an exec.
        self.context: Any = multiprocessing.get_context("spawn" if traced else "forkserver")
        self.context.set_forkserver_preload(["torch"])
        self.device, self.patience = device, patience
        self.process: Any = None

    def start(self) -> None:
        if self.process:
            return
        self.pipe, theirs = self.context.Pipe()
        self.process = self.context.Process(target=_serve, args=(theirs, self.device), daemon=True)
        self.process.start()
        theirs.close()
        self._answer(self.START_SECONDS)

    def call(self, method: str, *args: Any) -> Any:
        self.start()
        self.pipe.send((method, args))
        return self._answer(self.patience)

    def close(self, grace: float = 10) -> None:
        if self.process:
            self.pipe.close()
            self.process.join(grace)
            self.process.kill()
            self.process.join(10)
            self.process = None

    def _answer(self, seconds: float) -> Any:
        try:
            ok, result = self.pipe.recv() if self.pipe.poll(seconds) else (False, f"hung for {seconds:g} s")
        except (EOFError, ConnectionError):
            ok, result = False, "the worker died"
        if not ok:
            self.close(grace=0)
            raise Failure(result)
        return result
