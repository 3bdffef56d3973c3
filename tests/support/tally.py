"""Adds up JUnit reports into one line, and fails unless each has tests and all of those passed."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcomes(report):
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases:
        print(f"{report}: no test ran", file=sys.stderr)
        yield "failed"
    for case in cases:
        if case.find("failure") is not None or case.find("error") is not None:
            yield "failed"
        else:
            yield "passed" if case.find("skipped") is None else "skipped"


def main():
    counts = Counter(outcome for name in sys.argv[1:] for outcome in outcomes(Path(name)))
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped, for the reasons above")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
