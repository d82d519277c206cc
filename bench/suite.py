"""Times rows of bars.csv, or any others, for this tree's build and beside others. See docs/tuning.md."""

import argparse
import contextlib
import sys
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

import plan
from builds import BUILD, Builder, Built, Failure
from measure import Bench
from plan import Job
from results import FAILED, HEADING, HOLDS, MISSED, WRONG, Log
from worker import Worker


def as_built(builds: dict[Job, list[Future[Built]]], bench: Bench) -> Iterator[Job]:
    """Each job once it is compiled, and after those that its rows are held against."""
    waiting = list(builds)
    rows = {job: {job.case.name(tokens) for tokens in job.tokens} for job in waiting}

    def is_ready(job: Job) -> bool:
        needed = job.bases() - rows[job]
        return all(f.done() for f in builds[job]) and not any(needed & rows[other] for other in waiting)

    while waiting:
        compiling = [future for job in waiting for future in builds[job] if not future.done()]
        if job := next(filter(is_ready, waiting), None):
            waiting.remove(job)
            yield job
        else:
            wait(compiling, bench.seconds_left(), FIRST_COMPLETED)


def start_worker(stack: contextlib.ExitStack, options: argparse.Namespace, *command: str | Path) -> Worker:
    return stack.enter_context(contextlib.closing(Worker(list(command), options.patience)))


def run(options: argparse.Namespace, jobs: list[Job], stack: contextlib.ExitStack) -> int:
    start, chip, simulated, gpu, peer = time.monotonic(), options.build_only, False, None, None
    if not chip:
        gpu = start_worker(stack, options, BUILD / "bench/worker", *filter(None, [options.device]))
        chip, simulated = gpu.greeting["chip"], gpu.greeting["name"].startswith("sim:")
        gpu.patience = None if simulated else gpu.patience  # sim compiles as it loads, and is slow
        print(f"# {gpu.greeting['product']} ({chip}){': no measure of a GPU' * simulated}")
    builder = stack.enter_context(contextlib.closing(Builder(chip, options.cache, sources_only=simulated)))
    builds = {job: [builder.submit(job.case.spec(), recipe) for recipe in job.recipes] for job in jobs}
    if gpu and any(job.options.pytorch for job in jobs):
        peer = start_worker(
            stack, options, sys.executable, Path(__file__).with_name("peers.py"), gpu.greeting["name"]
        )
        print("# measured:", ", ".join(f"{name} {value:.3g}" for name, value in peer.greeting.items()))

    options.output.parent.mkdir(parents=True, exist_ok=True)
    log = Log(stack.enter_context(options.output.open("w", newline="")))
    bench, left = Bench(log, gpu, peer, start + options.seconds), len(jobs)
    print(HEADING, flush=True)
    with contextlib.suppress(TimeoutError):
        for job in as_built(builds, bench):
            bench.run(job, builds[job])
            left -= 1
    tally = ", ".join(
        f"{log.verdicts[verdict]} {verdict.lower()}" for verdict in (HOLDS, MISSED, WRONG, FAILED)
    )
    late = f"; out of time with {left} cases left" if left else ""
    print(*bench.summary, f"# {tally}{late}, in {time.monotonic() - start:.0f} s: {options.output}", sep="\n")
    return 1 if left or log.verdicts[WRONG] or log.verdicts[FAILED] else 0


def main() -> int:
    try:
        options, jobs = plan.read(__doc__, sys.argv[1:])
    except (OSError, ValueError) as error:
        print(f"suite.py: {error}", file=sys.stderr)
        return 2
    if options.list:
        for job in jobs:
            print(
                *(job.case.name(tokens) for tokens in sorted(job.tokens)), f"    {job.case.spec()}", sep="\n"
            )
        return 0
    with contextlib.ExitStack() as stack:
        try:
            return run(options, jobs, stack)
        except Failure as failure:
            print(f"suite.py: cannot start timing: {failure}", file=sys.stderr)
            return 3


if __name__ == "__main__":
    sys.exit(main())
