"""The table of rows in bars.csv, and the rules that judge a time."""

import csv
import fnmatch
from pathlib import Path
from typing import NamedTuple

BAR_CARD = "H200"
# No row may be this much slower than the older build, and no call than one with more tokens.
REGRESSION, CLIFF = 1.03, 1.10


class Bar(NamedTuple):
    section: str = ""
    bar_us: float = 0  # these three were set or measured on an H200; 0 is none
    release_us: float = 0  # of the last release
    ggml_us: float = 0  # of ggml d99724f2's CUDA back end
    factor: float = 0  # the row may take this many times as long as the row `base`, in the same run
    base: str = ""


def _read() -> dict[str, Bar]:
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        _, *records = csv.reader(file)
    return {
        row: Bar(section, float(bar or 0), float(release or 0), float(ggml or 0), float(factor or 0), base)
        for row, section, bar, release, ggml, factor, base in records
    }


TABLE = _read()
SECTIONS = list(dict.fromkeys(bar.section for bar in TABLE.values()))


def matching(pattern: str) -> list[str]:
    """The rows of a section, or those whose names or first words match."""
    return [
        row
        for row, bar in TABLE.items()
        if pattern == bar.section
        or fnmatch.fnmatchcase(row, pattern)
        or fnmatch.fnmatchcase(row, f"{pattern} *")
    ]


def limits(row: str, card: str, older_us: float, base_us: float) -> dict[str, float]:
    """Each time that the row is held to, by its reason. `older_us` and `base_us` are this run's, or 0."""
    bar, on_card = TABLE.get(row, Bar()), BAR_CARD in card
    found = {
        "its bar": bar.bar_us * on_card,
        "the older build's": REGRESSION * older_us,
        "the release's": 0 if older_us else REGRESSION * bar.release_us * on_card,
        f"{bar.factor:g} x {bar.base}": bar.factor * base_us,
    }
    return {reason: us for reason, us in found.items() if us}


def cliffs(times: dict[int, float]) -> dict[int, str]:
    """Holds the time at each token count against the fastest one with more tokens."""
    found = {}
    for tokens, us in times.items():
        least, larger = min((other_us, other) for other, other_us in times.items() if other >= tokens)
        if us > CLIFF * least:
            found[tokens] = f"{us / least - 1:.0%} slower than {larger} tokens"
    return found
