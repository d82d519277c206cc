"""Sets the times in a CSV file of suite.py beside those that `wavesmith inspect --card` models for its bundles."""

import argparse
import csv
import json
import statistics
import subprocess
from pathlib import Path

from builds import BUILD, PROGRAM


def modelled_us(bundle: Path, card: str, tokens: list[str]) -> list[float]:
    command = [PROGRAM, "inspect", bundle, "--card", card, "--tokens", ",".join(tokens), "--json"]
    (kernel,) = json.loads(subprocess.check_output(list(map(str, command))))["model"]["kernels"]
    return [call["us"] for call in kernel["calls"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("card", help="the name that `inspect --card` has for the card that was timed")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench/bundles", help="the run's bundles")
    options = parser.parse_args()
    by_bundle: dict[str, list[dict[str, str]]] = {}
    with options.results.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["us"]:
                by_bundle.setdefault(row["bundle"], []).append(row)
    errors = []
    print(f"{'us per call':38}{'measured':>10}{'modelled':>10}{'ratio':>7}")
    for bundle, rows in by_bundle.items():
        times = modelled_us(options.cache / bundle, options.card, [row["tokens"] for row in rows])
        for row, us in zip(rows, times, strict=True):
            ratio = us / float(row["us"])
            errors.append(abs(ratio - 1))
            print(f"{row['row']:38}{float(row['us']):10.1f}{us:10.1f}{ratio:7.2f} {row['build']}".rstrip())
    print(
        f"{len(errors)} rows: the median error is {statistics.median(errors):.0%}, and the worst {max(errors):.0%}"
    )


if __name__ == "__main__":
    main()
