"""Adds up pytest's JUnit reports into one closing line. Exits with 1 unless tests ran and none failed."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def outcomes(report: Path) -> list[str]:
    if not report.exists():
        print(f"{report}: this run ended without results", file=sys.stderr)
        return ["failed"]
    return [outcome(case) for case in ElementTree.parse(report).iter("testcase")]


def main() -> int:
    counts = Counter(result for report in sys.argv[1:] for result in outcomes(Path(report)))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
