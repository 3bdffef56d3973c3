"""What one cell costs through open, read or write, and close, beside a file on the same disk."""

import shutil

from measure import TIMEOUT, evict

CELLS_PER_ROW = 4


def run(bench):
    rows = bench.size(10_000)

    def phases(table, make_cold):
        def phase(action, generation):
            script = f'"$CELLS" {action} "$TABLE" {rows} {CELLS_PER_ROW} {generation}'
            env = {"CELLS": str(bench.program("cells")), "TABLE": str(table)}
            return float(bench.sandbox.sh(script, env=env, timeout=TIMEOUT))

        table.mkdir()
        figures = {"create": phase("create", 1), "overwrite": phase("overwrite", 2)}
        phase("read", 2)
        figures["read, warm"] = phase("read", 2)
        make_cold()
        figures["read, cold"] = phase("read", 2)
        return figures

    def on_rowfs():
        fs = bench.sandbox.mount()

        def make_cold():
            fs.sh("echo flush > t/.ctl")
            fs.stop()
            evict(fs.data)
            fs.start()

        figures = phases(fs / "t", make_cold)
        fs.stop()
        shutil.rmtree(fs.data)
        return figures

    def natively():
        table = bench.sandbox.scratch / "t"
        figures = phases(table, lambda: evict(table))
        shutil.rmtree(table)
        return figures

    bench.compare(
        f"Microseconds per 100-byte cell: {rows * CELLS_PER_ROW:,} cells in {rows:,} rows, "
        "one client.",
        {"rowfs": on_rowfs, "native": natively},
    )
