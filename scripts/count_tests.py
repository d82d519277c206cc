"""Adds up pytest's JUnit reports into one closing line. Exits with 1 unless tests ran and none failed.

Set-up installs every tool that the tests need. So a skip counts as a failure, unless its reason is below.
"""

import os
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# What no set-up can change about a machine or a checkout.
GOOD_REASONS = re.compile(
    "no GPU|needs a GPU|needs WAVESMITH_TEST_DEVICE"
    "|^this (machine|system) has|^this hipRTC may know|cannot be hidden|cannot hide"
    "|not a git checkout|no shared data beside the checkout"
)
# Debian 12 has no package of it, so set-up can install it only where there is micromamba. CI must have it.
OPTIONAL = "no hipRTC under"


def outcome(case: ElementTree.Element) -> str:
    if {child.tag for child in case} & {"failure", "error"}:
        return "failed"
    skip = case.find("skipped")
    if skip is None:
        return "passed"
    reason = skip.get("message", "")
    if GOOD_REASONS.search(reason) or (reason.startswith(OPTIONAL) and not os.environ.get("CI")):
        return "skipped"
    print(
        f"{case.get('classname')}::{case.get('name')} should have run after set-up: {reason}", file=sys.stderr
    )
    return "failed"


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
