"""Runs the benchmarks. Each is a file bench_NAME.py beside this one, with a run(bench)."""

import argparse
import importlib
import os
import platform
import re
from pathlib import Path

from harness import Sandbox
from measure import Bench

# What `quick` runs, once each: a name and its scale.
QUICK = {"engine": 0.04, "cells": 0.1, "memory": 0.1, "shell": 0.1, "batch": 0.1, "import": 0.1}


def describe_machine(folder):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    filesystem = folder.sh("findmnt -n -o FSTYPE -T .").split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, Linux {platform.release()}, {filesystem}"
    )


def main():
    names = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", epilog="TMPDIR chooses the disk that is measured."
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"quick, or of: {', '.join(names)} (all)"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size (1)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender (3)")
    arguments = parser.parse_args()
    if arguments.names == ["quick"]:
        arguments.names, arguments.rounds, scales = list(QUICK), 1, QUICK
    else:
        scales = {}
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(names)}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--scale and --rounds must be above 0")

    for number, name in enumerate(arguments.names or names):
        sandbox = Sandbox()
        try:
            if number == 0:
                print(f"{describe_machine(sandbox)}. Medians of {arguments.rounds} rounds.")
            print(f"\n## {name}", flush=True)
            bench = Bench(sandbox, arguments.scale * scales.get(name, 1), arguments.rounds)
            importlib.import_module(f"bench_{name}").run(bench)
        finally:
            sandbox.close()


if __name__ == "__main__":
    main()
