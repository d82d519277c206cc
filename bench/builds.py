"""Builds one-kernel specs in the background, on every core."""

import hashlib
import json
import os
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binding import BUILD

Choices = dict[str, dict[str, int]]
BUILD_SECONDS = 180
FOLDER = BUILD / "bench" / "kernels"


class Failure(Exception):
    """One build or one measurement failed, and the others can go on."""


@dataclass(frozen=True)
class Built:
    spec: str
    bundle: Path
    kernel: str
    report: dict[str, Any]  # what `inspect --json` says of the target's build

    def same_code(self, other: "Built") -> bool:
        return self.bundle.read_bytes() == other.bundle.read_bytes()

    def boundaries(self) -> set[int]:
        """The token counts on both sides of each change of variant."""
        starts = {variant["min_tokens"] for variant in self.report["variants"]}
        return {tokens for start in starts if start > 1 for tokens in (start - 1, start)}

    def variant(self, tokens: int) -> dict[str, Any]:
        """The variant that runs on aligned tensors."""
        variants: list[dict[str, Any]] = self.report["variants"]
        return next(v for v in variants if v["min_tokens"] <= tokens <= (v.get("max_tokens") or tokens))

    def entries(self, tokens: int) -> list[dict[str, Any]]:
        by_symbol = {entry["symbol"]: entry for entry in self.report["entries"]}
        return [by_symbol[step["symbol"]] for step in self.variant(tokens)["steps"]]


def wavesmith(*args: str | Path) -> str:
    # Compiles yield to the process that feeds the GPU.
    command = ["nice", BUILD / "wavesmith", *args]
    try:
        done = subprocess.run(
            list(map(str, command)),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=BUILD_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{args[0]} took over {BUILD_SECONDS} s") from error
    if done.returncode:
        raise Failure(done.stderr.strip() or f"{args[0]} ended with status {done.returncode}")
    return done.stdout


class Builder:
    """Builds stay in FOLDER, so a later run compiles only what the templates have changed."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self.builds: dict[str, Future[Built]] = {}

    def submit(self, spec: str, choices: Choices | None = None) -> Future[Built]:
        name = hashlib.sha256(json.dumps([self.target, spec, choices or {}]).encode()).hexdigest()[:16]
        if name not in self.builds:
            self.builds[name] = self.pool.submit(self._build, FOLDER / name, spec, choices or {})
        return self.builds[name]

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)

    def _build(self, folder: Path, spec: str, choices: Choices) -> Built:
        source, bundle = folder / "case.lua", folder / "case.wsb"
        folder.mkdir(parents=True, exist_ok=True)
        source.write_text(spec)
        options: list[str | Path] = ["-o", folder, "--target", self.target, "--bundle-only"]
        if choices:
            pairs = (
                f"{name}.{key}={value}" for name, table in choices.items() for key, value in table.items()
            )
            options += ["--choose", ",".join(pairs)]
        try:
            wavesmith("build", source, *options)
        except Failure as failure:
            raise Failure(str(failure).replace(f"{folder}/", "")) from None
        kernel, *others = json.loads(wavesmith("inspect", bundle, "--json"))["kernels"]
        if others:
            raise Failure("the spec holds more than one kernel")
        report = next(build for build in kernel["builds"] if build["target"] == self.target)
        return Built(spec, bundle, kernel["name"], report)
