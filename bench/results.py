"""The rows of the benchmark's CSV file, and the rules that judge them."""

from dataclasses import dataclass
from typing import NamedTuple

from cases import CLIFF

HOLDS, MISSED, FAILED = "holds", "MISSED", "FAILED"


class Verdict(NamedTuple):
    """Whether a call's outputs agree with another's, and by how much they differ."""

    right: bool
    text: str


@dataclass
class Row:
    card: str
    section: str
    case: str
    tokens: int
    wavesmith_us: float | None = None
    pytorch_us: float | None = None
    ggml_recorded_us: float | None = None
    floor_us: float | None = None
    bar_us: float | None = None
    verdict: str = ""
    note: str = ""

    def judge(self, holds: bool, note: str = "") -> None:
        self.verdict = HOLDS if holds else MISSED
        self.remark(note)

    def remark(self, note: str) -> None:
        self.note = "; ".join(filter(None, (self.note, note)))

    def line(self) -> str:
        times = (self.wavesmith_us, self.pytorch_us, self.ggml_recorded_us, self.floor_us, self.bar_us)
        cells = "".join(f"{us:9.{2 if us < 100 else 0}f}" if us else f"{'-':>9}" for us in times)
        return f"{self.case[-26:]:26}{self.tokens:6}{cells} {self.verdict} {self.note}".rstrip()


HEADING = f"{'us per call':26}{'tokens':>6}{'ours':>9}{'PyTorch':>9}{'ggml*':>9}{'floor':>9}{'bar':>9}"


def judge_cliffs(rows: list[Row]) -> None:
    """Holds each of one case's rows against the fastest one with more tokens."""
    times = {row.tokens: row.wavesmith_us for row in rows if row.wavesmith_us}
    for row in rows:
        if row.wavesmith_us:
            us, tokens = min((us, tokens) for tokens, us in times.items() if tokens >= row.tokens)
            ratio = row.wavesmith_us / us
            row.judge(ratio <= CLIFF, f"{ratio - 1:.0%} slower than {tokens} tokens" if ratio > CLIFF else "")
