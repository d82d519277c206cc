"""Checks, times and judges the builds of a job."""

import functools
import time
from concurrent.futures import Future
from typing import Any

import bars
from builds import PROGRAM, Built, Failure, Recipe, fingerprint
from plan import POWERS_OF_TWO, SWEEP_TOKENS, Job
from results import FAILED, HOLDS, MISSED, WRONG, Log, Row
from worker import Worker

OWN = Recipe()


def _joined(numbers: list[int]) -> str:
    return "/".join(map(str, numbers))


def _add_resources(row: Row, built: Built) -> None:
    row.bundle, row.variant = built.bundle.name, built.variant(row.tokens)["name"]
    row.registers = _joined(built.each_launch(row.tokens, "vgprs"))
    lost = {
        "SPILL": built.each_launch(row.tokens, "spills"),
        "STACK": built.each_launch(row.tokens, "private_bytes"),
    }
    row.spills = " ".join(label + _joined(each) for label, each in lost.items() if any(each))


def _difference(answer: dict[str, Any]) -> str:
    if answer["worst"] is None:
        return "not finite"
    text = f"off {answer['worst']:.0e}" if answer["worst"] else "equal"
    return text + (f", {answer['rerouted']} rerouted" if answer["rerouted"] else "")


class Bench:
    """Without a GPU it gives each build's resources alone."""

    def __init__(self, log: Log, gpu: Worker | None, peer: Worker | None, deadline: float) -> None:
        self.log, self.gpu, self.peer, self.deadline = log, gpu, peer, deadline
        self.card: str = gpu.greeting["product"] if gpu else ""
        self.own_us: dict[str, float] = {}  # by row, of this tree's default build
        self.peer_us = functools.cache(self._time_peer)
        self.summary: list[str] = []

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def run(self, job: Job, futures: list[Future[Built]]) -> None:
        builds = self._usable(job, futures)
        tokens = set(job.tokens if builds else ())
        if job.options.sweep:
            tokens |= {t for built in builds.values() for t in built.boundaries() if t <= SWEEP_TOKENS[-1]}
        rows = [row for count in sorted(tokens) for row in self._compare(job, builds, count)]
        for recipe in builds if job.options.sweep else ():
            times = {row.tokens: row.us for row in rows if row.build == recipe.label and row.us}
            for count, note in bars.cliffs(times).items():
                self.log.add(self._row(job, count, recipe, verdict=MISSED, note=note))

    def _row(self, job: Job, tokens: int, recipe: Recipe, **fields: Any) -> Row:
        return Row(self.card, job.case.name(tokens), job.case.name(), tokens, recipe.label, **fields)

    def _usable(self, job: Job, futures: list[Future[Built]]) -> dict[Recipe, Built]:
        """Those that were built, less the candidates that repeat another's code."""
        builds: dict[Recipe, Built] = {}
        for recipe, future in zip(job.recipes, futures, strict=True):
            try:
                built = future.result()
            except Failure as failure:
                # An older program lacks newer formats and fields, which is no fault.
                verdict = FAILED if recipe.program == PROGRAM else ""
                note = str(failure) if verdict else str(failure).partition("\n")[0]
                self.log.add(self._row(job, 0, recipe, verdict=verdict, note=f"not built: {note}"))
                continue
            repeats = any(fingerprint(built.bundle) == fingerprint(other.bundle) for other in builds.values())
            if built.warnings:
                self.log.add(self._row(job, 0, recipe, note=built.warnings))
            if repeats and recipe.choose:
                self.log.add(self._row(job, 0, recipe, note="has the code of an earlier build"))
            else:
                builds[recipe] = built
        return builds

    def _compare(self, job: Job, builds: dict[Recipe, Built], tokens: int) -> list[Row]:
        """The first build that runs is the reference for the later ones."""
        rows: dict[Recipe, Row] = {}
        first: Recipe | None = None
        detailed = bool(job.options.steps or job.options.choose or not self.gpu)
        for recipe, built in builds.items():
            self.seconds_left()
            row = rows[recipe] = self._row(job, tokens, recipe, first_us=rows[first].us if first else 0)
            _add_resources(row, built)
            try:
                answer = self._measure(job, row, built, builds[first or recipe])
            except Failure as failure:
                row.verdict, row.note = FAILED, str(failure)
            else:
                if recipe == OWN and row.us:
                    self._judge(row, row.first_us)
                    self._add_peer(job, row, answer)
            if not first and row.verdict not in (FAILED, WRONG):
                first = recipe
            in_next_line = recipe == first and recipe.program != PROGRAM and not detailed
            self.log.add(row, shown=not in_next_line, detailed=detailed)
        right = [
            row
            for recipe, row in rows.items()
            if recipe.program == PROGRAM and row.us and row.verdict != WRONG
        ]
        if job.options.choose and right:
            best = min(right, key=lambda row: row.us)
            self.summary.append(f"best for {best.row}: {best.us:.2f} {best.build or 'the default'}")
        return list(rows.values())

    def _measure(self, job: Job, row: Row, built: Built, reference: Built) -> dict[str, Any]:
        if not self.gpu:
            return {}
        timed = not job.options.once
        answer = self.gpu.ask(
            bundle=built.bundle,
            reference=reference.bundle,
            tokens=row.tokens,
            time=timed,
            steps=timed and job.options.steps,
        )
        row.us = answer.get("us", 0)
        steps = answer.get("steps", [])
        row.steps = " ".join(f"{symbol.removeprefix(built.kernel + '_')}={us:.2f}" for symbol, us in steps)
        row.verdict = "" if answer["agrees"] else WRONG
        row.difference = "" if built is reference and answer["agrees"] else _difference(answer)
        if built is not reference and fingerprint(built.bundle) == fingerprint(reference.bundle):
            row.difference = "same code"
        return answer

    def _judge(self, row: Row, older_us: float) -> None:
        self.own_us[row.row] = row.us
        bar = bars.TABLE.get(row.row, bars.Bar())
        row.ggml_us = bar.ggml_us if bars.BAR_CARD in self.card else 0
        limits = bars.limits(row.row, self.card, older_us, self.own_us.get(bar.base, 0))
        if row.difference == "same code":
            limits.pop("the older build's", None)
        if limits and not row.verdict:
            missed = [reason for reason, us in limits.items() if row.us > us]
            row.limit_us, row.verdict = min(limits.values()), MISSED if missed else HOLDS
            row.note = ", ".join(missed) and f"({', '.join(missed)})"

    def _time_peer(self, kind: str, shape: tuple[int, ...], tokens: int) -> float:
        assert self.peer
        return float(self.peer.ask(kind=kind, shape=shape, tokens=tokens)["us"])

    def _add_peer(self, job: Job, row: Row, work: dict[str, Any]) -> None:
        """Rows of one shape share PyTorch's time, which is for bf16 whatever their format."""
        if not self.peer or not job.options.pytorch:
            return
        card = self.peer.greeting
        moving, multiplying = (
            work["bytes"] / card["bytes_per_us"],
            work["operations"] / card["operations_per_us"],
        )
        row.floor_us = max(moving, multiplying, card["launch_us"])
        if job.case.kind != "file" and (not job.options.sweep or row.tokens in POWERS_OF_TWO):
            try:
                row.pytorch_us = self.peer_us(job.case.kind, job.case.shape, row.tokens)
            except Failure as failure:
                row.note += f" PyTorch: {failure}"
