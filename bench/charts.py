"""Draws the benchmark's CSV file: for each case, time against tokens beside the peers and the floor."""

import argparse
import csv
import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

Rows = list[dict[str, str]]

# Column, label, colour and line. ggml has a few recorded points, which no line joins.
SERIES = (
    ("pytorch_us", "PyTorch", "#e08214", "s-"),
    ("ggml_us", "ggml (recorded on an H200)", "#7b3294", "D"),
    ("us", "Wavesmith", "#0571b0", ".-"),
    ("floor_us", "floor", "#777777", "--"),
)


def by_case(rows: Rows) -> dict[str, Rows]:
    """This tree's default build, for the cases that have several token counts."""
    groups: dict[str, dict[int, dict[str, str]]] = {}
    for row in rows:
        if row["us"] and not row["build"]:
            groups.setdefault(row["case"], {})[int(row["tokens"])] = row
    return {name: [group[t] for t in sorted(group)] for name, group in groups.items() if len(group) > 2}


def draw(name: str, rows: Rows, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    is_layer = not name.startswith(("router", "gemm"))
    for column, label, colour, line in SERIES:
        if points := [(int(row["tokens"]), float(row[column])) for row in rows if row[column]]:
            suffix = " (bf16)" if is_layer and column == "pytorch_us" else ""
            axes.plot(*zip(*points, strict=True), line, color=colour, label=label + suffix, markersize=4)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.set(title=f"{name} on {rows[0]['card']}", xlabel="tokens", ylabel="µs per call (lower is better)")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    # Text stays text, and ids and dates stay fixed, so the file is small and the same on every run.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "wavesmith"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="the charts' folder (default: the CSV file's)")
    options = parser.parse_args()
    folder = options.output or options.results.parent
    folder.mkdir(parents=True, exist_ok=True)
    with options.results.open(newline="", encoding="utf-8-sig") as file:
        groups = by_case(list(csv.DictReader(file)))
    for name, rows in groups.items():
        path = folder / (re.sub(r"[^a-z0-9_]+", "-", name.lower()) + ".svg")
        draw(name, rows, path)
        print(path)


if __name__ == "__main__":
    main()
