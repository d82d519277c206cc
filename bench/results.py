"""The rows of results, as lines for people and as a CSV file. Both are written as they come."""

import collections
import csv
import dataclasses
from dataclasses import dataclass
from typing import TextIO

HOLDS, MISSED, WRONG, FAILED = "holds", "MISSED", "WRONG", "FAILED"
HEADING = f"{'us per call':38}{'time':>8}{'first':>8}{'ratio':>6}{'limit':>8}"
ERROR_LINES, ERROR_WIDTH = 6, 240


@dataclass
class Row:
    card: str
    row: str
    case: str
    tokens: int
    build: str  # empty for this tree's default
    us: float = 0  # 0 is none, in every time
    first_us: float = 0  # of the row's first build, where this is another
    limit_us: float = 0  # the tightest that it is held to
    pytorch_us: float = 0
    ggml_us: float = 0
    floor_us: float = 0
    verdict: str = ""
    difference: str = ""  # of its results from the first build's
    variant: str = ""
    registers: str = ""  # of each launch, like the next two
    spills: str = ""
    steps: str = ""
    note: str = ""
    bundle: str = ""  # its name in the cache

    def line(self, detailed: bool) -> str:
        def cell(us: float) -> str:
            return f"{us:8.{2 if us < 100 else 1 if us < 1000 else 0}f}" if us else f"{'-':>8}"

        ratio = f"{self.us / self.first_us:.2f}" if self.us and self.first_us else "-"
        words = [
            f"{self.row:38}{cell(self.us)}{cell(self.first_us)}{ratio:>6}{cell(self.limit_us)}",
            self.verdict,
            self.difference,
            self.pytorch_us and f"PyTorch {self.pytorch_us:.4g}, floor {self.floor_us:.4g}",
            detailed and self.variant and f"{self.variant} r{self.registers}",
            self.spills,
            self.steps and f"[{self.steps}]",
            self.build,
            "\n    ".join(line[:ERROR_WIDTH] for line in self.note.splitlines()[:ERROR_LINES]),
        ]
        return " ".join(word for word in words if isinstance(word, str) and word)


class Log:
    def __init__(self, file: TextIO) -> None:
        self.file, self.table = file, csv.writer(file)
        self.table.writerow(field.name for field in dataclasses.fields(Row))
        self.verdicts: collections.Counter[str] = collections.Counter()

    def add(self, row: Row, *, shown: bool = True, detailed: bool = False) -> None:
        values = (
            round(value, 3) if isinstance(value, float) else value for value in dataclasses.astuple(row)
        )
        self.table.writerow(value or "" for value in values)
        self.file.flush()
        self.verdicts[row.verdict] += 1
        if shown:
            print(row.line(detailed), flush=True)
