"""Times kernels under many choices of their tunables. docs/tuning.md describes the plan and the output."""

import argparse
import contextlib
import sys
import time
from concurrent.futures import Future
from pathlib import Path

import plans
from builds import Builder, Built, Choices, Failure
from worker import Worker, add_device_options, find_device

ERROR_LINES = 6
PROFILER_TRIES = 2


def describe(choices: Choices) -> str:
    tables = (f"{name}({','.join(f'{k}={v}' for k, v in table.items())})" for name, table in choices.items())
    return " ".join(tables) or "default"


def resources(built: Built, tokens: int) -> str:
    entries = built.entries(tokens)
    text = f"{built.variant(tokens)['name']} r{'/'.join(str(entry['vgprs']) for entry in entries)}"
    for label, key in (("SPILL", "spills"), ("STACK", "private_bytes")):
        if any(entry[key] for entry in entries):
            text += f" {label}{'/'.join(str(entry[key]) for entry in entries)}"
    return text


class Gpu:
    """Checks and times builds. The first that runs at a token count is the reference for the later ones."""

    def __init__(self, device: str, patience: float, once: bool) -> None:
        self.once = once
        self.worker = Worker(device, patience * (10 if once else 1), traced=once)
        # The profiler slows the process that it has run in, so it gets one of its own.
        self.profiler = Worker(device, patience)
        self.profiler_tries = PROFILER_TRIES
        self.references: dict[tuple[str, int], Built] = {}

    def close(self) -> None:
        self.worker.close()
        self.profiler.close()

    def measure(self, built: Built, tokens: int) -> tuple[float, str]:
        """The time, which is 0 under `once`, and the difference from the reference."""
        reference = self.references.get((built.spec, tokens), built)
        verdict = self.worker.call("compare", built, reference, tokens, self.once)
        if not verdict.right:
            raise Failure(f"WRONG: {verdict.text}")
        self.references[built.spec, tokens] = reference
        us = 0 if self.once else self.worker.call("time", built, tokens)
        return us, "ref" if reference is built else verdict.text

    def steps(self, built: Built, tokens: int) -> str:
        if self.once or not self.profiler_tries:
            return ""
        try:
            times = self.profiler.call("steps", built, tokens)
        except Failure as failure:
            self.profiler_tries -= 1
            return f"[no steps: {failure}]"
        named = (f"{name.removeprefix(built.kernel + '_')}={us:.2f}" for name, us in times.items())
        return f"[{' '.join(named)}]"


class Explorer:
    """Without a GPU it gives each candidate's resources alone."""

    def __init__(self, gpu: Gpu | None, deadline: float) -> None:
        self.gpu, self.deadline = gpu, deadline
        self.failures = 0
        self.summary: list[str] = []

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def fail(self, what: str, failure: Failure) -> None:
        self.failures += 1
        lines = [line[:200] for line in str(failure).splitlines()[:ERROR_LINES]]
        print(f"  FAILED {what}:", "\n    ".join(lines), flush=True)

    def row(self, item: plans.Item, built: Built, choices: Choices, tokens: int) -> float:
        self.seconds_left()
        try:
            us, difference = self.gpu.measure(built, tokens) if self.gpu else (0, "")
            steps = self.gpu.steps(built, tokens) if self.gpu and item.steps else ""
            cells = (difference, resources(built, tokens), steps, describe(choices))
        except Failure as failure:
            self.fail(f"at {tokens} tokens, {describe(choices)}", failure)
            return 0
        print(f"{tokens:>5} {f'{us:.2f}' if us else '-':>8}", *filter(None, cells), flush=True)
        return us

    def explore(self, item: plans.Item, builds: list[Future[Built]]) -> None:
        print("#", item.title, flush=True)
        default: Built | None = None
        times: dict[int, dict[str, float]] = {tokens: {} for tokens in item.tokens}
        try:
            for choices, future in zip(item.candidates, builds, strict=True):
                try:
                    built = future.result(self.seconds_left())
                    if default and built.same_code(default):
                        print(f"  same code as the default: {describe(choices)}", flush=True)
                        continue
                except Failure as failure:
                    self.fail(f"to build {describe(choices)}", failure)
                    continue
                default = default if choices else built
                for tokens in item.tokens:
                    if us := self.row(item, built, choices, tokens):
                        times[tokens][describe(choices)] = us
        finally:
            self.summarise(item, times)

    def summarise(self, item: plans.Item, times: dict[int, dict[str, float]]) -> None:
        for tokens, by_name in times.items():
            if len(by_name) > 1:
                best, us = min(by_name.items(), key=lambda pair: pair[1])
                default = f" (default {by_name['default']:.2f})" if "default" in by_name else ""
                self.summary.append(f"best for {item.title[:50]} at {tokens}: {us:.2f}{default} {best}")


def parse_arguments() -> tuple[argparse.Namespace, list[plans.Item]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("--seconds", type=float, default=240, help="start no case after this (default: 240)")
    parser.add_argument("--once", action="store_true", help="one launch a case, for a profiler or checker")
    parser.add_argument("--build-only", metavar="CHIP", help="use no GPU: compile, and list the registers")
    add_device_options(parser)
    options = parser.parse_args()
    try:
        return options, plans.read(options.plan)
    except (OSError, ValueError) as error:
        parser.error(f"{options.plan}: {error}")


def main() -> int:
    options, plan = parse_arguments()
    start, chip, gpu = time.monotonic(), options.build_only, None
    with contextlib.ExitStack() as stack:
        if not chip:
            device = find_device(options.device)
            chip = device.chip
            gpu = stack.enter_context(contextlib.closing(Gpu(device.name, options.patience, options.once)))
            print(f"# {device.product}")
        builder = stack.enter_context(contextlib.closing(Builder(chip)))
        builds = [[builder.submit(item.spec, choices) for choices in item.candidates] for item in plan]
        explorer = Explorer(gpu, start + options.seconds)
        print("# tokens, us, difference from ref, variant, registers, [steps], choices", flush=True)
        try:
            if gpu:
                gpu.worker.start()
            for item, its_builds in zip(plan, builds, strict=True):
                explorer.explore(item, its_builds)
        except TimeoutError:
            print("# out of time")
        except Failure as failure:
            explorer.fail("to start", failure)
        ending = f"# {explorer.failures} failed, in {time.monotonic() - start:.0f} s"
        print(*explorer.summary, ending, sep="\n", flush=True)
    return 1 if explorer.failures else 0


if __name__ == "__main__":
    sys.exit(main())
