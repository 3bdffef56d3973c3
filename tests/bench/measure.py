"""What a benchmark is given: somewhere to work, its sizes, and a fair way to compare."""

import os
import statistics
import time
from collections import defaultdict

from harness import ROWFS

TIMEOUT = 3600


class Bench:
    def __init__(self, sandbox, scale, rounds):
        self.sandbox = sandbox  # see tests/mount/harness.py
        self.scale = scale
        self.rounds = rounds

    def size(self, full):
        return max(1, round(full * self.scale))

    def program(self, name):
        return ROWFS.parent / "tests/bench" / name

    def seconds(self, script, out=None, where=None):
        """Times a script in a mount, or else the sandbox, and checks that it prints `out`."""
        started = time.perf_counter()
        (where or self.sandbox).sh(script, out, timeout=TIMEOUT)
        return time.perf_counter() - started

    def compare(self, title, contenders):
        """Prints a table of medians, with their ranges, and the first one's ratio to each other.

        A contender is a function that checks its own results and returns {measure: figure}. They
        take turns, and each round another goes first, so that drift falls on all alike.
        """
        names = list(contenders)
        figures = defaultdict(lambda: defaultdict(list))
        for number in range(self.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                for measure, figure in contenders[name]().items():
                    figures[measure][name].append(figure)

        rows = [["", *names, *(f"{names[0]} / {peer}" for peer in names[1:])]]
        rows.append(["---"] * len(rows[0]))
        for measure, runs in figures.items():
            ratios = (ratio(runs[names[0]], runs[peer]) for peer in names[1:])
            rows.append([measure, *(summary(runs[name]) for name in names), *ratios])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print(f"\n{title}\n")
        for row in rows:
            print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)


def rounded(figure):
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def summary(runs):
    if not runs:
        return ""
    return f"{rounded(statistics.median(runs))} ({rounded(min(runs))} to {rounded(max(runs))})"


def ratio(ours, theirs):
    if not ours or not theirs or statistics.median(theirs) == 0:
        return ""
    return f"{statistics.median(ours) / statistics.median(theirs):.2f}"


def evict(folder):
    """Drops a tree's file contents from the page cache. The kernel keeps its names and inodes."""
    os.sync()
    for parent, _, names in os.walk(folder):
        for name in names:
            descriptor = os.open(os.path.join(parent, name), os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)
