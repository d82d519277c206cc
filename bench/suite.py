"""The benchmark: Wavesmith beside PyTorch, ggml's recorded times and the floor. It writes one CSV file."""

import argparse
import collections
import contextlib
import csv
import dataclasses
import functools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cases
from binding import BUILD, Bundle, Signature
from builds import Builder, Built, Failure
from cases import Case
from floors import Ceilings, expert_bytes, floor_us
from results import FAILED, HEADING, MISSED, Row, judge_cliffs
from worker import Worker, add_device_options, find_device


def signature(built: Built) -> Signature:
    with Bundle(built.bundle) as bundle:
        return bundle.signature(built.kernel)


class Suite:
    def __init__(self, card: str, builder: Builder, worker: Worker, wanted: list[Case]) -> None:
        self.card, self.worker = card, worker
        self.builds = {case: builder.submit(case.spec) for case in dict.fromkeys(wanted)}
        self.peer_times: dict[tuple[object, ...], float] = {}
        self.ceilings: Ceilings = worker.call("ceilings", *cases.CEILING_SIZES)

    def measure(self, section: str, case: Case, tokens: int) -> Row:
        row = Row(self.card, section, case.name, tokens)
        recorded = (bar for bars in cases.BARS.values() for bar in bars if bar[:2] == (case, tokens))
        row.ggml_recorded_us = next((bar.ggml_us for bar in recorded), None)
        try:
            built = self.builds[case].result()
            row.floor_us = floor_us(signature(built), tokens, self.ceilings)
            verdict = self.worker.call("compare", built, built, tokens)
            if not verdict.right:
                raise Failure(verdict.text)
            row.wavesmith_us = self.worker.call("time", built, tokens)
        except Failure as failure:
            row.verdict, row.note = FAILED, str(failure).partition("\n")[0]
        return row

    def add_peer(self, case: Case, row: Row) -> None:
        """Layers of one shape share PyTorch's time, which is for bf16 whatever their format."""
        key = (case.operation, case.shape, row.tokens)
        try:
            row.pytorch_us = self.peer_times[key] = self.peer_times.get(key) or self.worker.call(
                "time_peer", *key
            )
        except Failure as failure:
            row.remark(f"PyTorch: {failure}")

    def bars(self, section: str) -> Iterator[Row]:
        for case in dict.fromkeys(bar.case for bar in cases.BARS[section]):
            bars = [bar for bar in cases.BARS[section] if bar.case == case]
            rows = [self.measure(section, case, bar.tokens) for bar in bars]
            for bar, row in zip(bars, rows, strict=True):
                self.add_peer(case, row)
                row.bar_us = bar.us
                if row.wavesmith_us and cases.BAR_CARD in self.card:
                    row.judge(row.wavesmith_us <= bar.us)
                yield row

    def sweep(self) -> Iterator[Row]:
        for case in cases.SWEPT:
            try:
                edges = {t for t in self.builds[case].result().boundaries() if t <= cases.SWEEP_TOKENS[-1]}
            except Failure:
                yield self.measure("sweep", case, 1)  # reports the failure
                continue
            rows = [self.measure("sweep", case, tokens) for tokens in sorted(edges | {*cases.SWEEP_TOKENS})]
            judge_cliffs(rows)
            for row in rows:
                if row.tokens in cases.PEER_TOKENS:
                    self.add_peer(case, row)
                yield row

    def growth(self) -> Iterator[Row]:
        few, many = (self.measure("growth", cases.HEADLINE, tokens) for tokens in cases.GROWTH_TOKENS)
        if few.wavesmith_us and many.wavesmith_us:
            built = self.builds[cases.HEADLINE].result()
            small, large = (self.worker.call("scratch_size", built, row.tokens) for row in (few, many))
            ratios = (many.wavesmith_us / few.wavesmith_us, large / max(small, 1))
            limit = many.tokens / few.tokens
            note = f"{limit:g}x the tokens: {ratios[0]:.2f}x the time, {ratios[1]:.2f}x the scratch"
            many.judge(max(ratios) <= limit, note)
        yield from (few, many)

    def formats(self) -> Iterator[Row]:
        rates: dict[str, float] = {}
        for kind, share in cases.FORMAT_SHARES.items():
            case = cases.experts(cases.FORMAT_MODEL, kind)
            row = self.measure("formats", case, 1)
            if row.wavesmith_us:
                rates[kind] = expert_bytes(signature(self.builds[case].result()), 1) / row.wavesmith_us
                row.remark(f"{rates[kind] / 1e6:.2f} TB/s")
                if "q8_0" in rates:
                    got = rates[kind] / rates["q8_0"]
                    row.judge(got >= share, f"{got:.0%} of q8_0, needs {share:.0%}")
            yield row


def sections() -> dict[str, tuple[list[Case], Callable[[Suite], Iterator[Row]]]]:
    """What each section builds, and how it runs."""
    return {
        **{
            name: ([bar.case for bar in bars], functools.partial(Suite.bars, section=name))
            for name, bars in cases.BARS.items()
        },
        "sweep": (cases.SWEPT, Suite.sweep),
        "growth": ([cases.HEADLINE], Suite.growth),
        "formats": (cases.FORMAT_CASES, Suite.formats),
    }


def run(suite: Suite, names: list[str], path: Path) -> collections.Counter[str]:
    verdicts: collections.Counter[str] = collections.Counter()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(field.name for field in dataclasses.fields(Row))
        for name in names:
            print(f"# {name}", flush=True)
            for row in sections()[name][1](suite):
                table.writerow(round(v, 3) if isinstance(v, float) else v for v in dataclasses.astuple(row))
                verdicts[row.verdict] += 1
                if name != "sweep" or row.pytorch_us or row.note:  # the file has the sweep's other rows
                    print(row.line(), flush=True)
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(sections())} (default: all)")
    parser.add_argument("-o", "--output", type=Path, default=BUILD / "bench" / "results.csv")
    add_device_options(parser)
    options = parser.parse_args()
    names = options.sections or list(sections())
    if unknown := set(names) - set(sections()):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    start = time.monotonic()
    device = find_device(options.device)
    worker = Worker(device.name, options.patience)
    with contextlib.closing(Builder(device.chip)) as builder, contextlib.closing(worker):
        try:
            suite = Suite(
                device.product, builder, worker, [case for name in names for case in sections()[name][0]]
            )
        except Failure as failure:
            print(f"the benchmark needs a PyTorch that runs on {device.name}: {failure}", file=sys.stderr)
            return 3
        copy, product, launch = suite.ceilings
        print(f"{suite.card}: copy {copy / 1e6:.2f} TB/s, bf16 {product / 1e6:.0f} TFLOP/s,", end=" ")
        print(f"smallest kernel {launch:.2f} us\n* {cases.GGML}. PyTorch's layers are in bf16.")
        print(f"The bars are judged on an {cases.BAR_CARD} alone.\n{HEADING}", flush=True)
        verdicts = run(suite, names, options.output)
    seconds = time.monotonic() - start
    print(f"{verdicts[MISSED]} missed, {verdicts[FAILED]} failed, in {seconds:.0f} s: {options.output}")
    return 1 if verdicts[FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
