"""Builds one-kernel specs in the background, on every core."""

import contextlib
import functools
import hashlib
import json
import os
import signal
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / os.environ.get("WAVESMITH_BUILD", "build")
PROGRAM = BUILD / "wavesmith"


class Failure(Exception):
    """One build or one measurement failed, and the others can go on."""


@functools.cache
def fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Recipe:
    """One way to build a spec."""

    program: Path = PROGRAM
    like: str = ""
    choose: str = ""

    @property
    def label(self) -> str:
        words = (
            self.program != PROGRAM and str(self.program),
            self.like and f"like {self.like}",
            self.choose,
        )
        return " ".join(word for word in words if word)


@dataclass(frozen=True)
class Built:
    bundle: Path
    kernel: str
    report: dict[str, Any]  # what `inspect --json` says of the target's build
    warnings: str

    def boundaries(self) -> set[int]:
        """The token counts on both sides of each change of variant."""
        starts = {variant["min_tokens"] for variant in self.report["variants"]}
        return {tokens for start in starts if start > 1 for tokens in (start - 1, start)}

    def variant(self, tokens: int) -> dict[str, Any]:
        """The variant that runs on aligned tensors."""
        variants: list[dict[str, Any]] = self.report["variants"]
        return next(v for v in variants if v["min_tokens"] <= tokens <= (v.get("max_tokens") or tokens))

    def each_launch(self, tokens: int, key: str) -> list[int]:
        by_symbol = {entry["symbol"]: entry for entry in self.report["entries"]}
        return [by_symbol[step["symbol"]][key] or 0 for step in self.variant(tokens)["steps"]]


class Builder:
    """Bundles stay in `cache`, named by all that they depend on, so a later run compiles only the new."""

    def __init__(self, target: str, cache: Path, *, sources_only: bool = False) -> None:
        self.cache = cache.resolve()
        self.cache.mkdir(parents=True, exist_ok=True)
        self.target = target
        self.options = ["--target", target, "--bundle-only", *["--sources-only"] * sources_only]
        self.pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self.builds: dict[str, Future[Built]] = {}
        self.running: set[int] = set()

    def submit(self, spec: str, recipe: Recipe) -> Future[Built]:
        options = self.options + ["--like", recipe.like] * bool(recipe.like)
        options += ["--choose", recipe.choose] * bool(recipe.choose)
        name = hashlib.sha256(json.dumps([fingerprint(recipe.program), spec, options]).encode()).hexdigest()[
            :16
        ]
        if name not in self.builds:
            bundle = self.cache / f"{name}.wsb"
            self.builds[name] = self.pool.submit(self._build, bundle, recipe.program, spec, options)
        return self.builds[name]

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)
        for group in list(self.running):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGTERM)
        self.pool.shutdown()

    def _run(self, *command: str | Path, folder: str | None = None) -> tuple[str, str]:
        # Compiles yield to the process that feeds the GPU.
        with subprocess.Popen(
            ["nice", *command],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            process_group=0,
        ) as process:
            self.running.add(process.pid)
            output, errors = process.communicate()
            self.running.remove(process.pid)
        if process.returncode:
            raise Failure(errors.strip() or f"{command[1]} ended with status {process.returncode}")
        return output, errors.strip()

    def _build(self, bundle: Path, program: Path, spec: str, options: list[str]) -> Built:
        warnings = bundle.with_suffix(".txt")
        if not (bundle.exists() and warnings.exists()):
            with tempfile.TemporaryDirectory(dir=self.cache) as folder:
                Path(folder, "case.lua").write_text(spec)
                _, errors = self._run(
                    program.resolve(), "build", "case.lua", "-o", "out", *options, folder=folder
                )
                Path(folder, "out/case.wsb").replace(bundle)
                warnings.write_text(errors)
        kernel, *others = json.loads(self._run(PROGRAM, "inspect", bundle, "--json")[0])["kernels"]
        if others:
            raise Failure("the spec holds more than one kernel")
        report = next(build for build in kernel["builds"] if build["target"] == self.target)
        return Built(bundle, kernel["name"], report, warnings.read_text())
